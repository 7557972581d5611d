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
    /// The places of the code words, and then the words: a size and a shape for each vector, and the moment.
    words: [Row; 9],
    /// All words end to end, and all raw bits, each with its length. Only their first 64 bits are here.
    joined: [([u64; LANES], Row); 2],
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
    pub(super) fn plan(&mut self, model: &Model, physics: &Physics, codes: &Codes) {
        accelerated(
            #[inline(always)]
            || {
                self.batch.encode(model, physics);
                self.narrow();
                self.find_symbols(model);
                self.join(codes);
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
            self.words[8][lane] = scheme.moment(&marks).place((self.batch.moment[lane] + 4) as u32) as i32;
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
        self.words[2 * vector][lane] = expected.size().place(size) as i32;
        self.words[2 * vector + 1][lane] = expected.shape(size).place(split.shape as u32) as i32;
        let raw = &mut self.raws[vector];
        (raw.xy[lane], raw.z[lane]) = (split.xy.0, split.z.0);
        (raw.xy_bits[lane], raw.bits[lane]) = (split.xy.1, split.xy.1 + split.z.1);
        split.mark() as u32
    }

    #[inline(always)]
    fn join(&mut self, codes: &Codes) {
        self.words
            .as_flattened_mut()
            .iter_mut()
            .for_each(|word| *word = codes.packed_word(*word as u32).into());
        for lane in 0..LANES {
            let pair = |at: usize| {
                let (first, second) = (self.words[at][lane], self.words[at + 1][lane]);
                (
                    u64::from((first >> 4 | (second >> 4) << (first & 15)) as u32),
                    ((first & 15) + (second & 15)) as u32,
                )
            };
            let words = join(join(join(pair(0), pair(2)), join(pair(4), pair(6))), self.word(lane, 8));
            let raws =
                join(join(self.raw(lane, 0), self.raw(lane, 1)), join(self.raw(lane, 2), self.raw(lane, 3)));
            (self.joined[0].0[lane], self.joined[0].1[lane]) = (words.0, words.1 as i32);
            // A lane with wide vectors is made to look too long for the quick way.
            (self.joined[1].0[lane], self.joined[1].1[lane]) =
                (raws.0, raws.1 as i32 + (self.wide[lane] << 6));
        }
    }

    #[inline(always)]
    fn word(&self, lane: usize, at: usize) -> Bits {
        (u64::from(self.words[at][lane] as u32 >> 4), self.words[at][lane] as u32 & 15)
    }

    #[inline(always)]
    fn raw(&self, lane: usize, vector: usize) -> Bits {
        let Raw { xy, z, xy_bits, bits } = &self.raws[vector];
        (
            join((u64::from(xy[lane] as u32), xy_bits[lane] as u32), (u64::from(z[lane] as u32), 0)).0,
            bits[lane] as u32,
        )
    }

    /// Writes a lane after the code word `first`, and returns the new state's marks.
    #[inline(always)]
    pub(super) fn write(&self, lane: usize, writer: &mut BitWriter, first: Bits) -> [u8; 4] {
        let joined = |at: usize| (self.joined[at].0[lane], self.joined[at].1[lane] as u32);
        let (words, raws) = (join(first, joined(0)), joined(1));
        if words.1.max(raws.1) <= 56 {
            writer.put(words.0, words.1);
            writer.put(raws.0, raws.1);
        } else {
            writer.aside(|writer| self.write_piecemeal(lane, writer, first));
        }
        self.marks[lane].to_le_bytes()
    }

    #[inline(never)]
    fn write_piecemeal(&self, lane: usize, writer: &mut BitWriter, first: Bits) {
        writer.put(first.0, first.1);
        (0..9).map(|at| self.word(lane, at)).for_each(|(word, length)| writer.put(word, length));
        (0..4).map(|vector| self.raw(lane, vector)).for_each(|(raw, length)| writer.put(raw, length));
        let wide = (0..4).filter(|vector| self.wide[lane] >> vector & 1 == 1);
        wide.for_each(|vector| self.overflows[lane][vector].write(writer));
    }
}

/// Some bits, and how many they are.
type Bits = (u64, u32);

#[inline(always)]
fn join(first: Bits, second: Bits) -> Bits {
    (first.0 | second.0.wrapping_shl(first.1), first.1 + second.1)
}
