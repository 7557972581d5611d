//! Turns a batch of states into symbols and raw bits, lane by lane.

use super::scheme::{MAX_CORRECTION, Scheme};
use crate::binary::cpu::accelerated;
use crate::binary::entropy::{BitWriter, Codes, Overflow, Split, WIDE, bit_length};
use crate::binary::model::{Batch, LANES, Memo, Model, Physics, Quantised, Row};

#[derive(Debug, Default)]
pub(crate) struct MotionWriter {
    pub(super) batch: Batch,
    /// The marks of each baseline, and then of each new state.
    marks: Row,
    pub(super) corrections: Row,
    pub(super) hints: Row,
    /// Where the code words are: a size and a shape for each vector, and the moment.
    places: [Row; 9],
    raws: [Raw; 4],
    /// A bit for each wide vector, and its low bits.
    wide: Row,
    overflows: [[Overflow; 4]; LANES],
}

/// The raw bits of x and y, those of z, and the count of the first and of all.
#[derive(Debug, Default)]
struct Raw {
    xy: Row,
    z: Row,
    xy_bits: Row,
    bits: Row,
}

impl MotionWriter {
    /// `elapsed` is the time between the baseline and the state.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        lane: usize,
        (model, physics): (&Model, &Physics),
        (from, memo): (&Quantised, &Memo),
        mut elapsed: i32,
        state: &Quantised,
    ) {
        if physics.step != 0 {
            let best = model
                .steps_between(physics, from, state)
                .map_or(0, |steps| steps - physics.steps_in(elapsed));
            self.corrections[lane] = best.clamp(-MAX_CORRECTION, MAX_CORRECTION);
            elapsed = physics.corrected(elapsed, self.corrections[lane]);
        }
        self.batch.start(lane, from, memo, elapsed, state.flags);
        self.batch.aim(lane, state);
        self.marks[lane] = i32::from_le_bytes(memo.marks);
    }

    #[inline(never)]
    pub(super) fn plan(&mut self, model: &Model, physics: &Physics) {
        accelerated(
            #[inline(always)]
            || {
                self.batch.encode(model, physics);
                self.narrow();
                self.find_symbols(model);
            },
        );
    }

    /// Takes the low bits off the rare vectors that are too wide for a size.
    #[inline(always)]
    fn narrow(&mut self) {
        let axes = self.batch.residuals.iter().flat_map(|rows| rows.0.as_flattened());
        let all = axes.fold(0, |all, axis| all | axis.wrapping_abs());
        self.wide = [0; LANES];
        if all < 0 || bit_length(all) >= WIDE {
            self.narrow_each();
        }
    }

    #[cold]
    fn narrow_each(&mut self) {
        for (vector, residuals) in self.batch.residuals.iter_mut().enumerate() {
            for lane in 0..LANES {
                if let Some((high, overflow)) = Overflow::split(residuals.get(lane)) {
                    residuals.set(lane, high);
                    self.overflows[lane][vector] = overflow;
                    self.wide[lane] |= 1 << vector;
                }
            }
        }
    }

    #[inline(always)]
    fn find_symbols(&mut self, model: &Model) {
        for lane in 0..LANES {
            let flags = self.batch.flags(lane);
            let scheme = Scheme::new(model, flags, self.batch.mode[lane] as u32, self.marks[lane] as u32);
            let mut marks = [0; 4];
            marks[0] = self.find_vector(lane, 0, &scheme, &marks);
            marks[1] = self.find_vector(lane, 1, &scheme, &marks);
            marks[2] = self.find_vector(lane, 2, &scheme, &marks);
            marks[3] = self.find_vector(lane, 3, &scheme, &marks);
            self.places[8][lane] = scheme.moment(&marks).place((self.batch.moment[lane] + 4) as u32) as i32;
            self.hints[lane] = scheme.hint(model, flags, &marks) as i32;
            self.marks[lane] = (marks[0] | marks[1] << 8 | marks[2] << 16 | marks[3] << 24) as i32;
        }
    }

    /// Returns the vector's mark.
    #[inline(always)]
    fn find_vector(&mut self, lane: usize, vector: usize, scheme: &Scheme, marks: &[u32; 4]) -> u32 {
        let sent = -i32::from(scheme.sends(vector));
        self.wide[lane] &= sent | !(1 << vector);
        let split = Split::new(self.batch.residuals[vector].get(lane).map(|axis| axis & sent));
        let (expected, size) =
            (scheme.expect(vector, marks), (split.size + (self.wide[lane] >> vector & 1)) as u32);
        self.places[2 * vector][lane] = expected.size().place(size) as i32;
        self.places[2 * vector + 1][lane] = expected.shape(size).place(split.shape as u32) as i32;
        let raw = &mut self.raws[vector];
        (raw.xy[lane], raw.z[lane]) = (split.xy.0, split.z.0);
        (raw.xy_bits[lane], raw.bits[lane]) = (split.xy.1, split.xy.1 + split.z.1);
        split.mark() as u32
    }

    /// Writes a lane after the code word `first`, and returns the new state's marks.
    #[inline(always)]
    pub(super) fn write(
        &self,
        lane: usize,
        writer: &mut BitWriter,
        codes: &Codes,
        first: (u64, u32),
    ) -> [u8; 4] {
        let join = |(a, a_bits): (u64, u32), (b, b_bits): (u64, u32)| (a | b << a_bits, a_bits + b_bits);
        let word = |at: usize| codes.word(self.places[at][lane] as u32);
        let raw = |vector: usize| {
            let Raw { xy, z, xy_bits, bits } = &self.raws[vector];
            (u64::from(xy[lane] as u32) | u64::from(z[lane] as u32) << xy_bits[lane], bits[lane] as u32)
        };
        // Two groups mostly fit one write, and what does not is rare enough to be well predicted.
        let mut put = |a: (u64, u32), b: (u64, u32)| {
            if a.1 + b.1 <= 56 {
                return writer.put(a.0 | b.0 << a.1, a.1 + b.1);
            }
            writer.put(a.0, a.1);
            writer.put(b.0, b.1);
        };
        put(join(first, join(word(0), word(1))), join(word(2), word(3)));
        put(join(join(word(4), word(5)), word(6)), join(word(7), word(8)));
        put(raw(0), raw(1));
        put(raw(2), raw(3));
        if self.wide[lane] != 0 {
            let wide = (0..4).filter(|vector| self.wide[lane] >> vector & 1 == 1);
            writer.aside(|writer| wide.for_each(|vector| self.overflows[lane][vector].write(writer)));
        }
        self.marks[lane].to_le_bytes()
    }
}
