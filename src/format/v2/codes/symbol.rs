//! A vector of residuals as one symbol, which gives its size, and raw bits.
//!
//! The vertical axis has a length of its own, as bodies on the ground barely move along it. The horizontal
//! axes have exact lengths while they are small, and otherwise share the larger one's. Nothing here branches,
//! so that it can be used in vectorised loops.

use std::hint::select_unpredictable as select;

use crate::format::quantise::Triple;

/// A residual's length is 0 for zero, 1 for ±1, 2 for ±2 and ±3, and so on up to this.
const MAX_LENGTH: u32 = 17;
const LENGTHS: u32 = MAX_LENGTH + 1;
/// Horizontal lengths below this are exact.
const EXACT: u32 = 3;
/// The horizontal classes are the pairs of exact lengths, and then one for each larger length.
const EXACT_PAIRS: u32 = EXACT * EXACT;
pub(super) const SYMBOLS: usize = ((EXACT_PAIRS + LENGTHS - EXACT) * LENGTHS) as usize;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Split {
    pub symbol: u32,
    /// The raw bits of the first axis and of the second, and then those of the vertical one.
    pub raw: [u32; 3],
    pub widths: [u32; 3],
    /// The residual is too large for any symbol, and the rest means nothing.
    pub is_too_wide: bool,
}

/// Counts 0, −1, 1, −2 … from one, so that the top bit gives the length.
#[inline(always)]
fn fold(residual: i32) -> u32 {
    ((residual << 1 ^ residual >> 31) as u32).wrapping_add(1)
}

#[inline(always)]
fn unfold(folded: u32) -> i32 {
    let from_zero = folded.wrapping_sub(1);
    (from_zero >> 1) as i32 ^ -((from_zero & 1) as i32)
}

/// A float's exponent is a logarithm that vectorises.
#[inline(always)]
fn length(folded: u32) -> u32 {
    ((folded as i32 as f32).to_bits() >> 23).wrapping_sub(127) % 32
}

#[inline(always)]
fn low_bits(value: u32, count: u32) -> u32 {
    value & !(u32::MAX << (count % 32))
}

/// The vertical axis comes last. A planar vector has nothing on its second axis.
#[inline(always)]
pub(crate) fn split(residual: Triple, is_planar: bool) -> Split {
    let [x, y, z] = residual.0;
    let (x, y, z) = (fold(x), fold(y), fold(z));
    let (x_length, y_length, z_length) = (length(x), length(y), length(z));
    let longer = x_length.max(y_length);
    let class = select(longer < EXACT, EXACT * x_length + y_length, longer + EXACT_PAIRS - EXACT);
    let is_shared = (longer >= EXACT) & !is_planar;
    let widths = [select(is_shared, longer + 1, x_length), select(is_shared, longer + 1, y_length), z_length];
    let all = x | y | z | x.wrapping_sub(1) | y.wrapping_sub(1) | z.wrapping_sub(1);
    Split {
        symbol: class * LENGTHS + z_length,
        raw: [low_bits(x, widths[0]), low_bits(y, widths[1]), low_bits(z, widths[2])],
        widths,
        is_too_wide: all >> LENGTHS != 0,
    }
}

/// The lengths that a symbol gives. `is_shared` if the first two are only that of the longer axis.
struct Lengths {
    axes: [u32; 3],
    is_shared: bool,
}

#[inline(always)]
const fn lengths(symbol: u32, is_planar: bool) -> Lengths {
    // These are divisions by 18 and by 3, in a form that vectorises.
    let class = (symbol * 3641) >> 16;
    let first = (class * 11) >> 5;
    let is_exact = class < EXACT_PAIRS;
    let longer = class.wrapping_sub(EXACT_PAIRS - EXACT);
    let x = if is_exact { first } else { longer };
    let y = if is_exact { class - EXACT * first } else { longer * !is_planar as u32 };
    Lengths { axes: [x, y, symbol - class * LENGTHS], is_shared: !is_exact & !is_planar }
}

/// The inverse of [`split`]. `raw` is the low and the high half of the bits that follow.
#[inline(always)]
pub(crate) fn join(symbol: u32, [low, high]: [u32; 2], is_planar: bool) -> Triple {
    let Lengths { axes: [x, y, z], is_shared } = lengths(symbol, is_planar);
    let (x_width, y_width) = (x + u32::from(is_shared), y + u32::from(is_shared));
    let from = |bit: u32| {
        let within = low >> (bit % 32) | high << 1 << (31 - bit % 32);
        select(bit < 32, within, high >> (bit % 32))
    };
    let top = u32::from(!is_shared);
    Triple([
        unfold(low_bits(low, x_width) | top << (x % 32)),
        unfold(low_bits(from(x_width), y_width) | top << (y % 32)),
        unfold(low_bits(from(x_width + y_width), z) | 1 << (z % 32)),
    ])
}

/// How many raw bits follow each symbol.
#[inline(always)]
pub(crate) fn raw_bits(is_planar: bool) -> &'static [u8; 512] {
    static TABLES: [[u8; 512]; 2] = {
        let (mut tables, mut at) = ([[0; 512]; 2], 0);
        while at < 2 * SYMBOLS {
            let Lengths { axes: [x, y, z], is_shared } = lengths(at as u32 / 2, at % 2 == 1);
            tables[at % 2][at / 2] = (x + y + z + 2 * is_shared as u32) as u8;
            at += 1;
        }
        tables
    };
    &TABLES[usize::from(is_planar)]
}

/// How many levels of size a context tells apart, on the horizontal and on the vertical axes.
pub(super) const LEVELS: usize = 13;

/// A symbol's rough size, as the context of a later one.
pub(super) const fn level(symbol: u32) -> usize {
    const fn coarsen(length: u32) -> usize {
        (if length < 7 { length } else { (length + 7) / 2 }) as usize
    }
    let [x, y, z] = lengths(symbol, false).axes;
    coarsen(if x > y { x } else { y }) * LEVELS + coarsen(z)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_residual_within_the_limit_comes_back_and_no_other_passes() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..100_000 {
            let is_planar = round % 4 == 0;
            let mut residual = Triple([(); 3].map(|()| random.i32(..) >> random.u32(10..32)));
            residual.0[1] *= i32::from(!is_planar);
            let Split { symbol, raw, widths, is_too_wide } = split(residual, is_planar);
            assert_eq!(is_too_wide, residual.0.iter().any(|axis| axis.abs() >= 1 << MAX_LENGTH));
            if !is_too_wide {
                assert_eq!(u32::from(raw_bits(is_planar)[symbol as usize]), widths.iter().sum::<u32>());
                let bits =
                    (0..3).rev().fold(u64::MAX, |bits, axis| bits << widths[axis] | u64::from(raw[axis]));
                assert_eq!(join(symbol, [bits as u32, (bits >> 32) as u32], is_planar), residual);
            }
        }
        assert!(split(Triple([i32::MIN, 0, 0]), false).is_too_wide);
    }
}
