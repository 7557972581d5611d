//! Wrapping fixed-point arithmetic on 32 bits, in forms that vectorise across a loop's iterations.

use std::ops::{Add, Sub};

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

/// Adding this to a float below 2^22 leaves the nearest integer in the low bits, which vectorises where a
/// cast does not.
pub(super) const ROUNDER: f32 = 12_582_912.0;

/// Three integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Triple(pub [i32; 3]);

impl Triple {
    pub const ZERO: Self = Self([0; 3]);

    /// Unlike the standard library's, this is always inlined.
    #[inline(always)]
    pub fn from_fn(axis: impl Fn(usize) -> i32) -> Self {
        Self([axis(0), axis(1), axis(2)])
    }

    #[inline(always)]
    pub fn map(self, change: impl Fn(i32) -> i32) -> Self {
        Self([change(self.0[0]), change(self.0[1]), change(self.0[2])])
    }

    /// `self × gain / 2^bits`, rounded to the nearest.
    #[inline(always)]
    pub fn scaled(self, gain: i32, bits: u32) -> Self {
        self.map(|axis| nearest(product(axis, gain), bits))
    }

    #[inline(always)]
    pub fn square(self, bits: u32) -> i32 {
        let [x, y, z] = self.0;
        floor(product(x, x).wrapping_add(product(y, y)).wrapping_add(product(z, z)), bits)
    }

    /// Chooses without a branch.
    #[inline(always)]
    pub fn or_if(self, condition: bool, other: Self) -> Self {
        Self::from_fn(|axis| if condition { other.0[axis] } else { self.0[axis] })
    }
}

impl Add for Triple {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_fn(|axis| self.0[axis].wrapping_add(other.0[axis]))
    }
}

impl Sub for Triple {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::from_fn(|axis| self.0[axis].wrapping_sub(other.0[axis]))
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
