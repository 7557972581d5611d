//! Turns a batch of states into bits.

use super::batch::{ANGULAR, Baseline, Batch, LINEAR, POSITION, ROTATION, Sample};
use super::head::Head;
use super::model::{Model, Rate};
use super::parts::Parts;
use super::rows::{LANES, Row, lanes};
use crate::format::bits::BitWriter;
use crate::format::quantise::{Flags, Triple};
use crate::format::v2::codes::{Book, Chooser, Context, KINDS, Split, Word, split};

/// Eight symbols with escapes, and the raw bits of six vectors.
pub(crate) const MAX_UPDATE_BYTES: usize = (8 * 18 + 6 * 53usize).div_ceil(8);

/// One vector of every lane, as it is written.
#[derive(Debug, Default)]
struct Vectors {
    symbols: Row<u32>,
    raw: Row<u64>,
    raw_bits: Row<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct MotionWriter {
    batch: Batch,
    heads: Row<u32>,
    vectors: [Vectors; 4],
}

impl MotionWriter {
    /// Does all for the first `count` states that vector instructions can.
    #[inline(always)]
    pub fn prepare(
        &mut self,
        model: &Model,
        count: usize,
        baselines: &[Baseline; LANES],
        samples: &[&Sample; LANES],
    ) {
        let batch = &mut self.batch;
        batch.load(model, count, baselines, |lane| samples[lane].time);
        batch.to.gather(count, |lane| &samples[lane % LANES].state);
        batch.encode(model);
        if batch.kinds.is_planar() {
            batch.arrange_planar_residuals(model);
        }
        for lane in lanes(count) {
            self.heads[lane] = Head {
                linear_mode: batch.linear_modes[lane],
                is_still: batch.stills[lane] != 0,
                timing: batch.timings[lane],
                surprise: batch.surprises[lane],
            }
            .symbol();
        }
        let order = model.axis_order();
        let sent = if model.linear == Rate::Omitted {
            [LINEAR, ANGULAR, ROTATION].as_slice()
        } else {
            &[LINEAR, ANGULAR, POSITION, ROTATION]
        };
        for &vector in sent {
            let (residuals, out) = (&batch.residuals[vector].0, &mut self.vectors[vector]);
            let [x, y, z] = [&residuals[order[0]], &residuals[order[1]], &residuals[order[2]]];
            split_rows([x, y, z], &batch.from.flags, &mut batch.misfits, out, count);
        }
    }

    /// A lane's five symbols, each with its context unless it is not sent.
    #[inline(always)]
    fn symbols(&self, model: &Model, lane: usize) -> [(bool, Context, u32); 5] {
        let (head, symbol) = (Head::of(self.heads[lane]), |vector: usize| self.vectors[vector].symbols[lane]);
        let hint = self.batch.hints[lane];
        let [has_position, has_rotation] = model.sends_after_rates(self.batch.from.flags(lane));
        [
            (true, model.head_context(hint), self.heads[lane]),
            (true, model.linear_context(head, hint), symbol(LINEAR)),
            (true, Context::angular(head.is_still, symbol(LINEAR)), symbol(ANGULAR)),
            (has_position, Context::position(symbol(LINEAR)), symbol(POSITION)),
            (has_rotation, Context::rotation(symbol(ANGULAR)), symbol(ROTATION)),
        ]
    }

    /// Writes one lane. Returns false, after some bits, if its state has to be sent in full.
    #[inline(always)]
    pub fn write(
        &self,
        model: &Model,
        book: &Book,
        lane: usize,
        from: &Sample,
        to: &Sample,
        writer: &mut BitWriter,
    ) -> bool {
        let (lane, flags) = (lane % LANES, self.batch.from.flags(lane % LANES));
        if self.batch.misfits[lane] != 0 {
            return false;
        }
        let (codes, [a, b, c, d, e]) = (model.codes(flags), self.symbols(model, lane));
        let word = |(is_sent, context, symbol)| book.word(codes.code(context) * u8::from(is_sent), symbol);
        for Word { bits, length } in [word(a).then(word(b)).then(word(c)), word(d).then(word(e))] {
            writer.put(bits, length);
        }
        for vector in &self.vectors {
            writer.put(vector.raw[lane], vector.raw_bits[lane]);
        }
        if flags.is_mover() && model.linear != Rate::Omitted {
            let (parts, mode) = (Parts::of(model, &from.state, &to.state), self.batch.linear_modes[lane]);
            return writer.aside(|writer| parts.write(writer, codes, mode, &from.state));
        }
        true
    }

    /// Adds the symbols of the batch to a sample.
    pub fn sample(&self, model: &Model, chooser: &mut Chooser) {
        for lane in (0..self.batch.count).filter(|&lane| self.batch.misfits[lane] == 0) {
            for (_, context, symbol) in self.symbols(model, lane).into_iter().filter(|&(is_sent, ..)| is_sent)
            {
                chooser.add(self.batch.from.flags[lane] as usize % KINDS, context, symbol);
            }
        }
    }
}

/// A function of its own tells the compiler that these rows do not overlap.
#[inline(always)]
fn split_rows(
    [x, y, z]: [&Row<i32>; 3],
    flags: &Row<u32>,
    misfits: &mut Row<u32>,
    out: &mut Vectors,
    count: usize,
) {
    for lane in lanes(count) {
        let Split { symbol, raw, widths, is_too_wide } =
            split(Triple([x[lane], y[lane], z[lane]]), Flags(flags[lane]).is_planar());
        let horizontal = u64::from(raw[0]) | u64::from(raw[1]) << widths[0];
        out.symbols[lane] = symbol;
        out.raw[lane] = horizontal | u64::from(raw[2]) << ((widths[0] + widths[1]) % 64);
        out.raw_bits[lane] = widths[0] + widths[1] + widths[2];
        misfits[lane] |= u32::from(is_too_wide);
    }
}
