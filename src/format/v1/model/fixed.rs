//! Wrapping fixed-point arithmetic on 32 bits, in forms that vectorise across a loop's iterations.

use crate::format::quantise::Triple;

#[inline(always)]
pub(crate) fn product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

/// The low 32 bits of `sum / 2^bits`, rounded down. `bits` is at most 32.
#[inline(always)]
pub(crate) fn floor(sum: i64, bits: u32) -> i32 {
    (sum as u64 >> bits) as i32
}

/// The low 32 bits of `sum / 2^bits`, rounded to the nearest.
#[inline(always)]
pub(crate) fn nearest(sum: i64, bits: u32) -> i32 {
    floor(sum.wrapping_add(1 << (bits - 1)), bits)
}

#[inline(always)]
pub(crate) fn mul(a: i32, b: i32, bits: u32) -> i32 {
    floor(product(a, b), bits)
}

impl Triple {
    /// `self × gain / 2^bits`, rounded to the nearest.
    #[inline(always)]
    pub(super) fn scaled(self, gain: i32, bits: u32) -> Self {
        self.map(|axis| nearest(product(axis, gain), bits))
    }

    #[inline(always)]
    pub(super) fn square(self, bits: u32) -> i32 {
        let [x, y, z] = self.0;
        floor(product(x, x).wrapping_add(product(y, y)).wrapping_add(product(z, z)), bits)
    }
}

/// How many entities are predicted side by side.
pub(crate) const LANES: usize = 16;

pub(crate) type Row = [i32; LANES];

/// A triple for each lane, laid out by axis.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Rows(pub [Row; 3]);

impl Rows {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Triple {
        Triple([self.0[0][lane], self.0[1][lane], self.0[2][lane]])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, Triple([x, y, z]): Triple) {
        (self.0[0][lane], self.0[1][lane], self.0[2][lane]) = (x, y, z);
    }
}
