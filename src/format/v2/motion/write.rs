//! Turns a batch of states into bits.

use super::batch::{ANGULAR, Baseline, Batch, LINEAR, POSITION, ROTATION, Sample};
use super::head::Head;
use super::model::{Model, Rate};
use super::parts::Parts;
use super::rows::{LANES, Row, lanes};
use crate::format::bits::BitWriter;
use crate::format::quantise::{Flags, Triple};
use crate::format::v2::codes::{Book, Context, FAMILIES, Family, Split, Tables, Word, split};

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

    /// The symbols of a lane in one family's codes: the first three, and the last two.
    #[inline(always)]
    fn words(&self, model: &Model, book: &Book, family: &Family, lane: usize) -> [Word; 2] {
        let (head, symbol) = (Head::of(self.heads[lane]), |vector: usize| self.vectors[vector].symbols[lane]);
        let hint = self.batch.hints[lane];
        let [has_position, has_rotation] = model.sends_after_rates(self.batch.from.flags(lane));
        let word =
            |is_sent: bool, context, symbol| book.word(family.code(context) * u8::from(is_sent), symbol);
        [
            word(true, model.head_context(hint), self.heads[lane])
                .then(word(true, model.linear_context(head, hint), symbol(LINEAR)))
                .then(word(true, Context::angular(head.is_still, symbol(LINEAR)), symbol(ANGULAR))),
            word(has_position, Context::position(symbol(LINEAR)), symbol(POSITION)).then(word(
                has_rotation,
                Context::rotation(symbol(ANGULAR)),
                symbol(ROTATION),
            )),
        ]
    }

    /// Writes one lane. Returns false, after some bits, if its state has to be sent in full.
    #[inline(always)]
    pub fn write(
        &self,
        model: &Model,
        tables: Tables,
        lane: usize,
        from: &Sample,
        to: &Sample,
        writer: &mut BitWriter,
    ) -> bool {
        let (lane, flags) = (lane % LANES, self.batch.from.flags(lane % LANES));
        if self.batch.misfits[lane] != 0 {
            return false;
        }
        let family = model.family(tables.families, flags);
        for word in self.words(model, tables.book, family, lane) {
            writer.put(word.bits, word.length);
        }
        for vector in &self.vectors {
            writer.put(vector.raw[lane], vector.raw_bits[lane]);
        }
        if flags.is_mover() && model.linear != Rate::Omitted {
            let (parts, mode) = (Parts::of(model, &from.state, &to.state), self.batch.linear_modes[lane]);
            return writer.aside(|writer| parts.write(writer, family, mode, &from.state));
        }
        true
    }

    /// The bits that a lane's symbols would take in each family, unless it has to be sent in full.
    pub fn costs(&self, model: &Model, lane: usize) -> Option<[u32; FAMILIES]> {
        let cost = |family| self.words(model, Book::get(), family, lane).iter().map(|word| word.length).sum();
        (self.batch.misfits[lane] == 0).then(|| Family::all().each_ref().map(cost))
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
