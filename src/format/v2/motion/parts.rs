//! A mover's fall and air velocities, which are usually zero, unchanged, or parts of its real velocity.

use super::model::Model;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::quantise::{Quantised, Triple};
use crate::format::v2::codes::{Book, CodeMap, Context, join, raw_bits, split};

/// Each part is one of three guesses, or else sent as its difference from the second.
const SENT: u32 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Parts {
    /// The fall's choice, and above it the air's.
    symbol: u32,
    residuals: [Triple; 2],
}

fn falls(model: &Model, from: &Quantised, velocity: Triple) -> [Triple; 3] {
    [Triple::ZERO, Triple::from_fn(|axis| if axis == model.up { velocity.0[axis] } else { 0 }), from.angular]
}

fn airs(from: &Quantised, state: &Quantised) -> [Triple; 3] {
    [Triple::ZERO, state.linear - state.angular, from.air]
}

impl Parts {
    pub fn of(model: &Model, from: &Quantised, state: &Quantised) -> Self {
        let mut parts = Self::default();
        let guesses = [falls(model, from, state.linear), airs(from, state)];
        for (part, (actual, guesses)) in [state.angular, state.air].into_iter().zip(guesses).enumerate() {
            let choice = guesses.iter().position(|&guess| guess == actual).map_or(SENT, |at| at as u32);
            parts.symbol |= choice << (2 * part);
            parts.residuals[part] = Triple(model.axis_order().map(|axis| (actual - guesses[1]).0[axis]));
        }
        parts
    }

    /// Completes a state whose real velocity is known.
    pub fn fill(&self, model: &Model, from: &Quantised, state: &mut Quantised) {
        let value = |part: usize, guesses: [Triple; 3]| {
            let mut residual = Triple::ZERO;
            (0..3).for_each(|at| residual.0[model.axis_order()[at]] = self.residuals[part].0[at]);
            guesses.get(self.choice(part) as usize).copied().unwrap_or(guesses[1] + residual)
        };
        state.angular = value(0, falls(model, from, state.linear));
        state.air = value(1, airs(from, state));
    }

    fn choice(&self, part: usize) -> u32 {
        self.symbol >> (2 * part) & 3
    }

    fn context(linear_mode: u32, was_falling: bool) -> Context {
        Context::parts(2 + 2 * linear_mode.min(2) + u32::from(was_falling))
    }

    /// Returns false if a part is too large to be written.
    pub fn write(&self, writer: &mut BitWriter, codes: &CodeMap, linear_mode: u32, from: &Quantised) -> bool {
        let put = |writer: &mut BitWriter, context, symbol| {
            let word = Book::get().word(codes.code(context), symbol);
            writer.put(word.bits, word.length);
        };
        put(writer, Self::context(linear_mode, from.angular != Triple::ZERO), self.symbol);
        for part in (0..2).filter(|&part| self.choice(part) == SENT) {
            let split = split(self.residuals[part], false);
            if split.is_too_wide {
                return false;
            }
            put(writer, Context::parts(part as u32), split.symbol);
            (0..3).for_each(|axis| writer.put(split.raw[axis].into(), split.widths[axis]));
        }
        true
    }

    pub fn read(
        reader: &mut BitReader,
        codes: &CodeMap,
        linear_mode: u32,
        was_falling: bool,
        mut log: impl FnMut(Context, u32),
    ) -> Self {
        let mut take = |reader: &mut BitReader, context| {
            let symbol = Book::get().read(codes.code(context), &mut reader.peek(), reader);
            log(context, symbol);
            symbol
        };
        let mut parts =
            Self { symbol: take(reader, Self::context(linear_mode, was_falling)), ..Self::default() };
        for part in 0..2 {
            if parts.choice(part) == SENT {
                let symbol = take(reader, Context::parts(part as u32));
                let raw = reader.take(raw_bits(false)[symbol as usize].into());
                parts.residuals[part] = join(symbol, [raw as u32, (raw >> 32) as u32], false);
            }
        }
        parts
    }
}
