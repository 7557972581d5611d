//! Reads symbols and raw bits into the lanes of a batch, and turns the batch into states.

use super::Meter;
use super::lone::Parts;
use super::scheme::Scheme;
use crate::binary::PacketError;
use crate::binary::cpu::accelerated;
use crate::binary::entropy::{BitReader, Codes, Layout, Overflow};
use crate::binary::model::{Batch, LANES, Model, Physics, Row};

const LABELS: [&str; 4] = ["linear velocity", "angular velocity", "position", "rotation"];

#[derive(Debug, Default)]
pub(super) struct MotionReader {
    pub batch: Batch,
    pub parts: [Parts; LANES],
    pub marks: [[u8; 4]; LANES],
    layouts: [Row; 4],
    /// The stream from each vector's raw bits on, as [`Layout::join`] takes it.
    raws: [[Row; 2]; 4],
    /// The lane, the vector and the low bits of each wide residual.
    overflows: Vec<(usize, usize, Overflow)>,
}

impl MotionReader {
    /// Reads what follows a lane's mode and correction, and returns its marks.
    #[inline(always)]
    pub fn read(
        &mut self,
        lane: usize,
        reader: &mut BitReader,
        codes: &Codes,
        scheme: Scheme,
        meter: &mut impl Meter,
    ) -> Result<[u32; 4], PacketError> {
        let (mut marks, mut total) = ([0; 4], 0u32);
        // One look at the stream holds four code words.
        macro_rules! symbols {
            ($($vector:literal),*) => {
                let mut bits = reader.peek();
                $(
                    let expected = scheme.expect($vector, &marks);
                    let size = codes.lookup(expected.size(), bits, meter);
                    bits >>= size.length();
                    let shape = codes.lookup(expected.shape(size.symbol()), bits, meter);
                    bits >>= shape.length();
                    reader.skip(size.length() + shape.length());
                    marks[$vector] = shape.mark(size.symbol());
                    self.marks[lane][$vector] = marks[$vector] as u8;
                    let layout = Layout::new(size.symbol(), shape.symbol());
                    self.layouts[$vector][lane] = layout.0 as i32;
                    total += layout.bits() + layout.wide_flag();
                    meter.spent(LABELS[$vector], reader.position());
                )*
                let _ = bits;
            };
        }
        symbols!(0, 1);
        symbols!(2, 3);
        self.batch.moment[lane] = codes.read(reader, scheme.moment(&marks), meter).symbol() as i32 - 4;
        meter.spent("impact", reader.position());
        if total > 57 {
            reader.aside(|reader| self.read_piecemeal(lane, reader, meter))?;
            return Ok(marks);
        }
        let (mut bits, mut position) = (reader.peek(), reader.position());
        for (vector, label) in LABELS.into_iter().enumerate() {
            let length = self.keep_raw(lane, vector, bits).bits();
            (bits, position) = (bits >> length, position + length as usize);
            meter.spent(label, position);
        }
        reader.skip(total);
        Ok(marks)
    }

    #[inline(always)]
    fn keep_raw(&mut self, lane: usize, vector: usize, bits: u64) -> Layout {
        (self.raws[vector][0][lane], self.raws[vector][1][lane]) = (bits as i32, (bits >> 16) as i32);
        Layout(self.layouts[vector][lane] as u32)
    }

    /// Reads raw bits that one look does not hold, and any overflows.
    #[inline(never)]
    fn read_piecemeal(
        &mut self,
        lane: usize,
        reader: &mut BitReader,
        meter: &mut impl Meter,
    ) -> Result<(), PacketError> {
        for (vector, label) in LABELS.into_iter().enumerate() {
            let layout = self.keep_raw(lane, vector, reader.peek());
            reader.skip(layout.bits());
            meter.spent(label, reader.position());
        }
        for vector in (0..4).filter(|&vector| Layout(self.layouts[vector][lane] as u32).wide_flag() != 0) {
            self.overflows.push((lane, vector, Overflow::read(reader)?));
            meter.spent(LABELS[vector], reader.position());
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.batch.clear();
        self.overflows.clear();
        self.overflows.reserve(4 * LANES);
    }

    /// Finds the states of the lanes that were read.
    #[inline(never)]
    pub fn solve(&mut self, model: &Model, physics: &Physics) {
        accelerated(
            #[inline(always)]
            || {
                for (vector, residuals) in self.batch.residuals.iter_mut().enumerate() {
                    let [low, high] = &self.raws[vector];
                    for lane in 0..LANES {
                        let layout = Layout(self.layouts[vector][lane] as u32);
                        residuals.set(lane, layout.join(low[lane] as u32, high[lane] as u32));
                    }
                }
                for (lane, vector, overflow) in &self.overflows {
                    let residuals = &mut self.batch.residuals[*vector];
                    residuals.set(*lane, overflow.join(residuals.get(*lane)));
                }
                self.batch.decode(model, physics);
            },
        );
    }
}
