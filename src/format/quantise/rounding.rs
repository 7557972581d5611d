//! Rounding floats to integers, in ways that vectorise.

use wide::bytemuck::cast;
use wide::{f32x4, i32x4};

use super::Triple;

/// Adding this to a float below 2^22 leaves the nearest integer in the low bits, which vectorises where a
/// cast does not.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// Rounds to the nearest, ties to even, by pushing the fraction out of the mantissa. Unlike a cast this
/// vectorises on every target.
#[inline(always)]
pub(crate) fn round(value: f64) -> i32 {
    (value + 6_755_399_441_055_744.0).to_bits() as i32
}

/// A mask of the lanes for which single precision will do, as it does for nearly all numbers of steps.
#[inline(always)]
pub(super) fn is_small(steps: f32x4) -> f32x4 {
    steps.abs().simd_le(4e6)
}

/// Rounds small lanes as [`round`] does.
#[inline(always)]
pub(super) fn round_small(steps: f32x4) -> i32x4 {
    cast::<_, i32x4>(steps + ROUNDER) - i32x4::splat(ROUNDER.to_bits() as i32)
}

pub(super) fn round_lanes(steps: f32x4) -> Triple {
    let [x, y, z, _] = round_small(steps).to_array();
    Triple([x, y, z])
}
