//! Float vectors, with an order of operations that is part of the format.

use std::hint::select_unpredictable as select;
use std::ops::{Add, Mul, Sub};

use crate::format::quantise::{ROUNDER, Triple};

/// The nearest integer to a float below 2^22. A larger one gives some integer, the same on every processor.
#[inline(always)]
pub(super) fn nearest(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    select(a > b, a, b)
}

#[inline(always)]
pub(super) fn within(value: f32, low: f32, high: f32) -> f32 {
    larger(select(value < high, value, high), low)
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Vector(pub [f32; 3]);

impl Vector {
    #[inline(always)]
    pub fn from_fn(axis: impl Fn(usize) -> f32) -> Self {
        Self([axis(0), axis(1), axis(2)])
    }

    #[inline(always)]
    pub fn of(Triple([x, y, z]): Triple) -> Self {
        Self([x as f32, y as f32, z as f32])
    }

    #[inline(always)]
    pub fn nearest(self) -> Triple {
        let [x, y, z] = self.0;
        Triple([nearest(x), nearest(y), nearest(z)])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f32 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline(always)]
    pub fn limited(self, limit: f32) -> Self {
        let [x, y, z] = self.0;
        Self([within(x, -limit, limit), within(y, -limit, limit), within(z, -limit, limit)])
    }

    /// Chooses without a branch.
    #[inline(always)]
    pub fn or_if(self, condition: bool, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Self([select(condition, x, a), select(condition, y, b), select(condition, z, c)])
    }
}

impl Add for Vector {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_fn(|axis| self.0[axis] + other.0[axis])
    }
}

impl Sub for Vector {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::from_fn(|axis| self.0[axis] - other.0[axis])
    }
}

impl Mul<f32> for Vector {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        Self::from_fn(|axis| self.0[axis] * factor)
    }
}
