//! Turns a batch of states into bits.

use std::hint::select_unpredictable as select;

use super::batch::{ANGULAR, Baseline, Batch, LINEAR, POSITION, ROTATION, Sample};
use super::head::Head;
use super::layout::Layout;
use super::model::{Model, Rate};
use super::parts::Parts;
use super::rows::{LANES, Row, lanes};
use crate::format::bits::BitWriter;
use crate::format::quantise::{Flags, Triple};
use crate::format::v2::codes::{Book, Chooser, Context, KINDS, Split, Word, split};

/// Eight symbols with escapes, and the raw bits of six vectors.
pub(crate) const MAX_UPDATE_BYTES: usize = (8 * 18 + 6 * 53usize).div_ceil(8);

/// The head's symbol, and one for each vector.
const SYMBOLS: usize = 5;

/// One vector of every lane, as it is written.
#[derive(Debug, Default)]
struct Vectors {
    symbols: Row<u32>,
    raw: Row<u64>,
    raw_bits: Row<u32>,
}

/// The whole update of every lane, if it fits two words. Otherwise its length is more than that.
#[derive(Debug, Default)]
struct Packed {
    low: Row<u64>,
    high: Row<u64>,
    lengths: Row<u64>,
}

/// A symbol of an update. One that is not sent takes no bits.
#[derive(Clone, Copy)]
struct Symbol {
    value: u32,
    context: Context,
    is_sent: bool,
}

#[derive(Debug, Default)]
pub(crate) struct MotionWriter {
    batch: Batch,
    heads: Row<u32>,
    vectors: [Vectors; 4],
    /// What the book has for each symbol.
    entries: [Row<u32>; SYMBOLS],
    packed: Packed,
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
        batch.layout.specialise(
            #[inline(always)]
            |layout| self.look_up(model, layout),
        );
        self.pack();
    }

    #[inline(always)]
    fn symbols(&self, layout: Layout, lane: usize) -> [Symbol; SYMBOLS] {
        let (head, hint) = (Head::of(self.heads[lane]), self.batch.hints[lane]);
        let of = |vector: usize| self.vectors[vector].symbols[lane];
        let symbol = |value, context, is_sent| Symbol { value, context, is_sent };
        let has_rotation = layout.has_rotation(layout.kind(self.batch.from.flags(lane)));
        [
            symbol(self.heads[lane], layout.head_context(hint), true),
            symbol(of(LINEAR), layout.linear_context(head, hint), true),
            symbol(of(ANGULAR), Context::angular(head.is_still, of(LINEAR)), true),
            symbol(of(POSITION), Context::position(of(LINEAR)), layout.has_position()),
            symbol(of(ROTATION), Context::rotation(of(ANGULAR)), has_rotation),
        ]
    }

    /// Fills `entries`, which is the one step that has to go lane by lane.
    #[inline(always)]
    fn look_up(&mut self, model: &Model, layout: Layout) {
        let book = Book::get();
        for lane in 0..self.batch.count.min(LANES) {
            let codes = model.codes(layout.kind(self.batch.from.flags(lane)));
            let symbols = self.symbols(layout, lane);
            for (entries, Symbol { value, context, is_sent }) in self.entries.iter_mut().zip(symbols) {
                entries[lane] = book.entry(codes.code(context) * u8::from(is_sent), value);
            }
        }
    }

    #[inline(always)]
    fn word(&self, symbol: usize, lane: usize) -> Word {
        let values = if symbol == 0 { &self.heads } else { &self.vectors[symbol - 1].symbols };
        Word::of(self.entries[symbol][lane], values[lane])
    }

    #[inline(always)]
    fn pack(&mut self) {
        // These shift everything out from 64 bits on, as vector instructions do.
        let left = |bits: u64, by: u64| select(by < 64, bits << (by % 64), 0);
        let right = |bits: u64, by: u64| select(by < 64, bits >> (by % 64), 0);
        for lane in lanes(self.batch.count) {
            let (mut low, mut high, mut length) = (0, 0, 0);
            for symbol in 0..SYMBOLS {
                let word = self.word(symbol, lane);
                // A word that would be shifted out is either empty, or makes the update unusual.
                low |= word.bits << (length % 64);
                length += u64::from(word.length);
            }
            let is_unusual =
                (length > 64) | (self.batch.misfits[lane] != 0) | self.batch.from.flags(lane).is_mover();
            for Vectors { raw, raw_bits, .. } in &self.vectors {
                low |= left(raw[lane], length);
                high |=
                    right(raw[lane], 64u64.wrapping_sub(length)) | left(raw[lane], length.wrapping_sub(64));
                length += u64::from(raw_bits[lane]);
            }
            (self.packed.low[lane], self.packed.high[lane]) = (low, high);
            self.packed.lengths[lane] = select(is_unusual, u64::MAX, length);
        }
    }

    /// Writes one lane to the start of `out`, and returns its bits. They are none if its state has to be sent in full.
    #[inline(always)]
    pub fn write(&self, model: &Model, lane: usize, from: &Sample, to: &Sample, out: &mut [u8]) -> usize {
        let Packed { low, high, lengths } = &self.packed;
        if lengths[lane] > 128 {
            return self.write_in_parts(model, lane, from, to, &mut BitWriter::new(out)).unwrap_or(0);
        }
        out[..16].copy_from_slice([low[lane].to_le_bytes(), high[lane].to_le_bytes()].as_flattened());
        lengths[lane] as usize
    }

    #[inline(never)]
    fn write_in_parts(
        &self,
        model: &Model,
        lane: usize,
        from: &Sample,
        to: &Sample,
        writer: &mut BitWriter,
    ) -> Option<usize> {
        if self.batch.misfits[lane] != 0 {
            return None;
        }
        writer.aside(|writer| {
            for Word { bits, length } in (0..SYMBOLS).map(|symbol| self.word(symbol, lane)) {
                writer.put(bits, length);
            }
            self.vectors.iter().for_each(|vector| writer.put(vector.raw[lane], vector.raw_bits[lane]));
        });
        let flags = self.batch.from.flags(lane);
        let fits = !flags.is_mover()
            || model.linear == Rate::Omitted
            || Parts::of(model, &from.state, &to.state).write(
                writer,
                model.codes(flags),
                self.batch.linear_modes[lane],
                &from.state,
            );
        fits.then(|| writer.bits())
    }

    /// Adds the symbols of the batch to a sample.
    pub fn sample(&self, chooser: &mut Chooser) {
        for lane in (0..self.batch.count).filter(|&lane| self.batch.misfits[lane] == 0) {
            for symbol in self.symbols(self.batch.layout, lane).into_iter().filter(|symbol| symbol.is_sent) {
                chooser.add(self.batch.from.flags[lane] as usize % KINDS, symbol.context, symbol.value);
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
