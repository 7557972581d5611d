//! Turns a batch of states into symbols and raw bits, lane by lane.

use super::scheme::{MAX_CORRECTION, Scheme};
use crate::format::binary::{Physics, steps_between};
use crate::format::bits::BitWriter;
use crate::format::cpu::accelerated;
use crate::format::quantise::{Flags, Quantised};
use crate::format::v1::entropy::{Codes, MAX_CODE_BITS, Overflow, Split, WIDE, bit_length};
use crate::format::v1::model::{Batch, LANES, Memo, Model, Row};

#[derive(Debug, Default)]
pub(crate) struct MotionWriter {
    pub(super) batch: Batch,
    /// The marks of each baseline, and then of each new state.
    pub(super) marks: Row,
    pub(super) corrections: Row,
    pub(super) hints: Row,
    /// The places of the code words, and then the words: a size and a shape for each vector, and the moment.
    words: [Row; 9],
    vectors: [Coded; 4],
    /// The code words, the raw bits of the velocities and those of the pose, each joined into one number.
    pieces: [[u64; LANES]; 3],
    /// The length of each piece, a byte each; negative if some piece is too long or a vector is wide.
    lengths: Row,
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

/// From a lane's flags, its mode and its baseline's marks.
trait MakeScheme: Fn(Flags, u32, u32) -> Scheme + Copy {}

impl<F: Fn(Flags, u32, u32) -> Scheme + Copy> MakeScheme for F {}

/// The state that a lane's update is coded against.
pub(super) struct LaneBaseline<'a> {
    pub from: &'a Quantised,
    pub memo: &'a Memo,
    /// The time from the baseline to the new state.
    pub elapsed: i32,
}

impl MotionWriter {
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        lane: usize,
        model: &Model,
        physics: &Physics,
        LaneBaseline { from, memo, mut elapsed }: LaneBaseline,
        state: &Quantised,
    ) {
        if physics.step != 0 {
            let best = steps_between(model, physics, from, state)
                .map_or(0, |steps| steps - physics.steps_in(elapsed));
            self.corrections[lane] = best.clamp(-MAX_CORRECTION, MAX_CORRECTION);
            elapsed = physics.corrected(elapsed, self.corrections[lane]);
        }
        self.batch.start(lane, from, memo, elapsed, state.flags);
        self.batch.aim(lane, state);
        self.marks[lane] = memo.marks() as i32;
    }

    #[inline(never)]
    pub(super) fn plan(&mut self, model: &Model, physics: &Physics, codes: &Codes) {
        accelerated(
            #[inline(always)]
            || {
                self.batch.encode(model, physics);
                self.narrow();
                // Most batches have only bodies with both velocities, and then most choices of code fall away.
                if Scheme::is_usual(model) && !self.batch.has_movers() {
                    self.find_symbols(
                        model,
                        #[inline(always)]
                        |_, mode, before| Scheme::usual(mode, before),
                    );
                } else {
                    self.find_symbols(
                        model,
                        #[inline(always)]
                        |flags, mode, before| Scheme::new(model, flags, mode, before),
                    );
                }
                self.find_words(codes);
                self.join_pieces();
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
    fn find_symbols(&mut self, model: &Model, scheme: impl MakeScheme) {
        self.find_vectors::<0>(scheme);
        self.find_vectors::<1>(scheme);
        self.find_vectors::<2>(scheme);
        self.find_vectors::<3>(scheme);
        for lane in self.batch.lanes() {
            let (scheme, marks) = self.scheme(lane, scheme);
            self.words[8][lane] = scheme.moment(&marks).place((self.batch.moment[lane] + 4) as u32) as i32;
            self.hints[lane] = scheme.hint(model, self.batch.flags(lane), &marks) as i32;
            self.marks[lane] = (marks[0] | marks[1] << 8 | marks[2] << 16 | marks[3] << 24) as i32;
        }
    }

    #[inline(always)]
    fn scheme(&self, lane: usize, scheme: impl MakeScheme) -> (Scheme, [u32; 4]) {
        let mark = |vector: usize| self.vectors[vector].mark[lane] as u32;
        let scheme = scheme(self.batch.flags(lane), self.batch.mode[lane] as u32, self.marks[lane] as u32);
        (scheme, [mark(0), mark(1), mark(2), mark(3)])
    }

    #[inline(always)]
    fn find_vectors<const VECTOR: usize>(&mut self, scheme: impl MakeScheme) {
        for lane in self.batch.lanes() {
            let (scheme, marks) = self.scheme(lane, scheme);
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
        let lanes = self.batch.lanes();
        for row in &mut self.words {
            row[lanes.clone()].iter_mut().for_each(|word| *word = codes.packed_word(*word as u32).into());
        }
        for (coded, [sizes, shapes]) in self.vectors.iter_mut().zip(self.words.as_chunks().0) {
            for lane in lanes.clone() {
                let (size, shape) = (sizes[lane], shapes[lane]);
                coded.words[lane] = size >> 4 | (shape >> 4) << (size & 15);
                coded.word_bits[lane] = (size & 15) + (shape & 15);
            }
        }
    }

    #[inline(always)]
    fn moment(&self, lane: usize) -> Bits {
        bits(self.words[8][lane] >> 4, self.words[8][lane] & 15)
    }

    #[inline(always)]
    fn join_pieces(&mut self) {
        let [a, b, c, d] = &self.vectors;
        for lane in self.batch.lanes() {
            let words = join(join(a.words(lane), b.words(lane)), join(c.words(lane), d.words(lane)));
            self.pieces[0][lane] = join(words, self.moment(lane)).0;
            self.pieces[1][lane] = join(a.raw(lane), b.raw(lane)).0;
            self.pieces[2][lane] = join(c.raw(lane), d.raw(lane)).0;
        }
        for lane in self.batch.lanes() {
            let words = a.word_bits[lane] + b.word_bits[lane] + c.word_bits[lane] + d.word_bits[lane];
            let words = words + self.moment(lane).1 as i32;
            let (velocities, pose) =
                (a.raw_bits[lane] + b.raw_bits[lane], c.raw_bits[lane] + d.raw_bits[lane]);
            let longest = (words + MAX_CODE_BITS as i32).max(velocities).max(pose);
            let is_unfit = (longest > BitWriter::MAX_BITS as i32) | (self.wide[lane] != 0);
            self.lengths[lane] = words | velocities << 8 | pose << 16 | -i32::from(is_unfit);
        }
    }

    /// Whether [`Self::write_joined`] can write the lane, as it can nearly all.
    #[inline(always)]
    pub(super) fn is_joined(&self, lane: usize) -> bool {
        self.lengths[lane] >= 0
    }

    #[inline(always)]
    pub(super) fn write_joined(&self, lane: usize, writer: &mut BitWriter, first: Bits) {
        let [words, velocities, pose, _] = self.lengths[lane].to_le_bytes().map(u32::from);
        let words = join(first, (self.pieces[0][lane], words));
        writer.put(words.0, words.1);
        writer.put(self.pieces[1][lane], velocities);
        writer.put(self.pieces[2][lane], pose);
    }

    /// Writes a lane after the code word `first`.
    #[inline(always)]
    pub(super) fn write(&self, lane: usize, writer: &mut BitWriter, first: Bits) {
        if self.is_joined(lane) {
            writer.aside(
                #[inline(always)]
                |writer| self.write_joined(lane, writer, first),
            );
        } else {
            self.write_piecemeal(lane, writer, first);
        }
    }

    #[inline(never)]
    fn write_piecemeal(&self, lane: usize, writer: &mut BitWriter, first: Bits) {
        let words = self.vectors.iter().map(|coded| coded.words(lane));
        let raws = self.vectors.iter().map(|coded| coded.raw(lane));
        [first]
            .into_iter()
            .chain(words)
            .chain([self.moment(lane)])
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

/// If the result has more than 64 bits, only its count is right.
#[inline(always)]
fn join(first: Bits, second: Bits) -> Bits {
    (first.0 | second.0.wrapping_shl(first.1), first.1 + second.1)
}
