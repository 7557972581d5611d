//! Reads symbols and raw bits into the lanes of a batch, and turns the batch into states.

use super::Meter;
use super::lone::Parts;
use super::scheme::Scheme;
use crate::format::binary::Physics;
use crate::format::bits::BitReader;
use crate::format::cpu::accelerated;
use crate::format::packet_error::PacketError;
use crate::format::v1::entropy::{Codes, Layout, Lookahead, Overflow};
use crate::format::v1::model::{Batch, LANES, Model, Row};

const LABELS: [&str; 4] = ["linear velocity", "angular velocity", "position", "rotation"];

#[derive(Debug, Default)]
pub(super) struct MotionReader {
    pub batch: Batch,
    pub parts: [Parts; LANES],
    pub marks: [[u8; 4]; LANES],
    layouts: [Row; 4],
    /// The packet from each vector's raw bits on, as [`Layout::join`] takes it.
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
        mut ahead: Lookahead,
        codes: &Codes,
        scheme: Scheme,
        meter: &mut impl Meter,
    ) -> Result<[u32; 4], PacketError> {
        let (mut marks, mut layouts) = ([0; 4], [Layout::default(); 4]);
        // A loop would not be unrolled, and each vector's codes depend on its number.
        macro_rules! symbols {
            ($($vector:literal),*) => {$(
                ahead.ensure(reader, 2);
                let expected = scheme.expect($vector, &marks);
                let size = ahead.take(reader, codes, expected.size(), meter);
                let shape = ahead.take_shape(reader, codes, |size| expected.shape(size), size, meter);
                let size = size.symbol();
                marks[$vector] = shape.mark(size);
                self.marks[lane][$vector] = marks[$vector] as u8;
                layouts[$vector] = Layout::new(size, shape.symbol());
                meter.spent(LABELS[$vector], reader.position());
            )*};
        }
        symbols!(0, 1, 2, 3);
        ahead.ensure(reader, 1);
        self.batch.moment[lane] = ahead.take(reader, codes, scheme.moment(&marks), meter).symbol() as i32 - 4;
        meter.spent("impact", reader.position());
        for (vector, layout) in layouts.into_iter().enumerate() {
            let bits = reader.peek();
            (self.raws[vector][0][lane], self.raws[vector][1][lane]) = (bits as i32, (bits >> 16) as i32);
            self.layouts[vector][lane] = layout.0 as i32;
            reader.skip(layout.bits());
            meter.spent(LABELS[vector], reader.position());
        }
        if Layout(layouts.iter().fold(0, |any, layout| any | layout.0)).is_wide() {
            reader.aside(|reader| self.read_overflows(lane, reader, meter))?;
        }
        Ok(marks)
    }

    #[cold]
    fn read_overflows(
        &mut self,
        lane: usize,
        reader: &mut BitReader,
        meter: &mut impl Meter,
    ) -> Result<(), PacketError> {
        for vector in (0..4).filter(|&vector| Layout(self.layouts[vector][lane] as u32).is_wide()) {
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
                let lanes = self.batch.lanes();
                for (vector, residuals) in self.batch.residuals.iter_mut().enumerate() {
                    let [low, high] = &self.raws[vector];
                    for lane in lanes.clone() {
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
