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
    vectors: [Coded; 4],
    /// A bit for each wide vector, and its low bits.
    wide: Row,
    overflows: [[Overflow; 4]; LANES],
}

/// One vector of each lane, ready to be written.
#[derive(Debug, Default)]
struct Coded {
    /// The code words of its size and shape.
    words: Row,
    word_bits: Row,
    /// The raw bits of x and y, those of z, and the count of the first and of all.
    xy: Row,
    z: Row,
    xy_bits: Row,
    raw_bits: Row,
    mark: Row,
}

impl Coded {
    #[inline(always)]
    fn words(&self, lane: usize) -> Bits {
        bits(self.words[lane], self.word_bits[lane])
    }

    #[inline(always)]
    fn raw(&self, lane: usize) -> Bits {
        (join(bits(self.xy[lane], self.xy_bits[lane]), bits(self.z[lane], 0)).0, self.raw_bits[lane] as u32)
    }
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
                self.find_words(codes);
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

    /// One loop for each vector, as the compiler vectorises short loops more widely.
    #[inline(always)]
    fn find_symbols(&mut self, model: &Model) {
        self.find_vectors::<0>(model);
        self.find_vectors::<1>(model);
        self.find_vectors::<2>(model);
        self.find_vectors::<3>(model);
        for lane in 0..LANES {
            let (scheme, marks) = self.scheme(lane, model);
            self.words[8][lane] = scheme.moment(&marks).place((self.batch.moment[lane] + 4) as u32) as i32;
            self.hints[lane] = scheme.hint(model, self.batch.flags(lane), &marks) as i32;
            self.marks[lane] = (marks[0] | marks[1] << 8 | marks[2] << 16 | marks[3] << 24) as i32;
        }
    }

    #[inline(always)]
    fn scheme(&self, lane: usize, model: &Model) -> (Scheme, [u32; 4]) {
        let mark = |vector: usize| self.vectors[vector].mark[lane] as u32;
        let scheme =
            Scheme::new(model, self.batch.flags(lane), self.batch.mode[lane] as u32, self.marks[lane] as u32);
        (scheme, [mark(0), mark(1), mark(2), mark(3)])
    }

    #[inline(always)]
    fn find_vectors<const VECTOR: usize>(&mut self, model: &Model) {
        for lane in 0..LANES {
            let (scheme, marks) = self.scheme(lane, model);
            self.find_vector(lane, VECTOR, &scheme, &marks);
        }
    }

    #[inline(always)]
    fn find_vector(&mut self, lane: usize, vector: usize, scheme: &Scheme, marks: &[u32; 4]) {
        let sent = -i32::from(scheme.sends(vector));
        self.wide[lane] &= sent | !(1 << vector);
        let split = Split::new(self.batch.residuals[vector].get(lane).map(|axis| axis & sent));
        let (expected, size) =
            (scheme.expect(vector, marks), (split.size + (self.wide[lane] >> vector & 1)) as u32);
        self.words[2 * vector][lane] = expected.size().place(size) as i32;
        self.words[2 * vector + 1][lane] = expected.shape(size).place(split.shape as u32) as i32;
        let coded = &mut self.vectors[vector];
        (coded.xy[lane], coded.z[lane], coded.mark[lane]) = (split.xy.0, split.z.0, split.mark());
        (coded.xy_bits[lane], coded.raw_bits[lane]) = (split.xy.1, split.xy.1 + split.z.1);
    }

    /// Looks the code words up, and joins each size's to its shape's.
    #[inline(always)]
    fn find_words(&mut self, codes: &Codes) {
        self.words
            .as_flattened_mut()
            .iter_mut()
            .for_each(|word| *word = codes.packed_word(*word as u32).into());
        for (coded, [sizes, shapes]) in self.vectors.iter_mut().zip(self.words.as_chunks().0) {
            for (lane, (size, shape)) in sizes.iter().zip(shapes).enumerate() {
                coded.words[lane] = size >> 4 | (shape >> 4) << (size & 15);
                coded.word_bits[lane] = (size & 15) + (shape & 15);
            }
        }
    }

    /// Writes a lane after the code word `first`, and returns the new state's marks.
    #[inline(always)]
    pub(super) fn write(&self, lane: usize, writer: &mut BitWriter, first: Bits) -> [u8; 4] {
        let [a, b, c, d] = &self.vectors;
        let moment = bits(self.words[8][lane] >> 4, self.words[8][lane] & 15);
        let words = join(
            join(join(first, a.words(lane)), join(b.words(lane), c.words(lane))),
            join(d.words(lane), moment),
        );
        let (velocities, pose) = (join(a.raw(lane), b.raw(lane)), join(c.raw(lane), d.raw(lane)));
        if words.1.max(velocities.1).max(pose.1) <= 56 && self.wide[lane] == 0 {
            writer.aside(
                #[inline(always)]
                |writer| {
                    writer.put(words.0, words.1);
                    writer.put(velocities.0, velocities.1);
                    writer.put(pose.0, pose.1);
                },
            );
        } else {
            self.write_piecemeal(lane, writer, first, moment);
        }
        self.marks[lane].to_le_bytes()
    }

    #[inline(never)]
    fn write_piecemeal(&self, lane: usize, writer: &mut BitWriter, first: Bits, moment: Bits) {
        let words = self.vectors.iter().map(|coded| coded.words(lane));
        let raws = self.vectors.iter().map(|coded| coded.raw(lane));
        [first]
            .into_iter()
            .chain(words)
            .chain([moment])
            .chain(raws)
            .for_each(|(bits, count)| writer.put(bits, count));
        let wide = (0..4).filter(|vector| self.wide[lane] >> vector & 1 == 1);
        wide.for_each(|vector| self.overflows[lane][vector].write(writer));
    }
}

/// Some bits, and how many they are.
type Bits = (u64, u32);

#[inline(always)]
fn bits(bits: i32, count: i32) -> Bits {
    ((bits as u32).into(), count as u32)
}

/// Of more than 64 bits, only the count is right.
#[inline(always)]
fn join(first: Bits, second: Bits) -> Bits {
    (first.0 | second.0.wrapping_shl(first.1), first.1 + second.1)
}
