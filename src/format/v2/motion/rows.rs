//! States laid out with a row for each number and a lane for each entity, and the way there and back.

use std::ops::Range;

use wide::bytemuck::cast;
use wide::f32x4;

use super::vector::Vector;
use crate::format::quantise::{Flags, Quantised, Triple};

pub(crate) const LANES: usize = 32;
pub(super) type Row<T> = [T; LANES];

/// The lanes that a loop visits for so many entities: whole vector registers, so that it needs no remainder.
#[inline(always)]
pub(super) fn lanes(count: usize) -> Range<usize> {
    0..(count.wrapping_sub(1) & (LANES - 8)) + 8
}

/// A row for each axis of a vector.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Axes<T>(pub [Row<T>; 3]);

impl Axes<i32> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Triple {
        Triple([self.0[0][lane], self.0[1][lane], self.0[2][lane]])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, Triple([x, y, z]): Triple) {
        (self.0[0][lane], self.0[1][lane], self.0[2][lane]) = (x, y, z);
    }
}

impl Axes<f32> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vector {
        Vector([self.0[0][lane], self.0[1][lane], self.0[2][lane]])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, Vector([x, y, z]): Vector) {
        (self.0[0][lane], self.0[1][lane], self.0[2][lane]) = (x, y, z);
    }
}

/// The rows of quantised states, but for a mover's air velocity.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct States {
    /// In the order of [`Quantised`].
    vectors: [Axes<i32>; 4],
    pub flags: Row<u32>,
}

macro_rules! vectors {
    ($($at:literal: $name:ident, $name_mut:ident;)*) => {$(
        #[inline(always)]
        pub fn $name(&self) -> &Axes<i32> {
            &self.vectors[$at]
        }

        #[inline(always)]
        pub fn $name_mut(&mut self) -> &mut Axes<i32> {
            &mut self.vectors[$at]
        }
    )*};
}

impl States {
    vectors! {
        0: position, position_mut;
        1: linear, linear_mut;
        2: angular, angular_mut;
        3: rotation, rotation_mut;
    }

    #[inline(always)]
    pub fn flags(&self, lane: usize) -> Flags {
        Flags(self.flags[lane])
    }

    /// The four lanes of a group, in the row of one of a state's twelve numbers.
    #[inline(always)]
    fn quad(&mut self, number: usize, group: usize) -> &mut [i32; 4] {
        &mut self.vectors[number / 3].0[number % 3].as_chunks_mut().0[group]
    }

    /// Loads the first `count` lanes, and up to three more.
    #[inline(always)]
    pub fn gather<'a>(&mut self, count: usize, state: impl Fn(usize) -> &'a Quantised) {
        for group in 0..count.div_ceil(4).min(LANES / 4) {
            let [a, b, c, d] =
                [state(4 * group), state(4 * group + 1), state(4 * group + 2), state(4 * group + 3)];
            self.flags.as_chunks_mut().0[group] = [a.flags.0, b.flags.0, c.flags.0, d.flags.0];
            let [a, b, c, d]: [[f32x4; 3]; 4] = cast([a.axes(), b.axes(), c.axes(), d.axes()]);
            for part in 0..3 {
                let rows = f32x4::transpose([a[part], b[part], c[part], d[part]]);
                for (number, row) in rows.into_iter().enumerate() {
                    *self.quad(4 * part + number, group) = cast(row);
                }
            }
        }
    }

    /// Stores the first `count` lanes, and up to three more.
    #[inline(always)]
    pub fn scatter(&mut self, count: usize, out: &mut [Quantised; LANES]) {
        for (group, out) in out.as_chunks_mut::<4>().0.iter_mut().enumerate().take(count.div_ceil(4)) {
            let mut parts = [[f32x4::ZERO; 4]; 3];
            for (part, lanes) in parts.iter_mut().enumerate() {
                let mut row = |number| cast(*self.quad(4 * part + number, group));
                *lanes = f32x4::transpose([row(0), row(1), row(2), row(3)]);
            }
            for (lane, out) in out.iter_mut().enumerate() {
                let [position, linear, angular, rotation] =
                    cast([parts[0][lane], parts[1][lane], parts[2][lane]]);
                *out = Quantised {
                    position: Triple(position),
                    linear: Triple(linear),
                    angular: Triple(angular),
                    rotation: Triple(rotation),
                    air: Triple::ZERO,
                    flags: self.flags(4 * group + lane),
                };
            }
        }
    }
}
