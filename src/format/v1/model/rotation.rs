//! Turns points of the rotation lattice in fixed point, so that both ends predict the same bits.

use super::fixed::{floor, mul, product};
use crate::format::quantise::{Lattice, Triple};

/// Fractional bits of a half angle, and of a quaternion's components.
pub(super) const ANGLE_BITS: u32 = 28;
const ONE: i32 = 1 << ANGLE_BITS;

/// Converts between points of a [`Lattice`] and fixed-point quaternions.
#[derive(Clone, Copy, Debug)]
pub(super) struct FixedLattice {
    /// Grid points per unit of the projection.
    scale: i32,
    /// `2^(28 + shift) / scale`.
    inverse: i32,
    shift: u32,
}

/// A rotation in some chart, as a quaternion of the given length.
#[derive(Clone, Copy)]
pub(super) struct Turned {
    pub w: i32,
    pub vector: Triple,
    pub length: i32,
}

impl FixedLattice {
    pub fn new(lattice: Lattice) -> Self {
        let scale = lattice.scale;
        let shift = scale.ilog2() + 2;
        Self { scale, inverse: ((1i64 << (ANGLE_BITS + shift)) / i64::from(scale)) as i32, shift }
    }

    #[inline(always)]
    pub fn lift(&self, point: Triple) -> Turned {
        let projected = point.map(|axis| mul(axis, self.inverse, self.shift));
        let square = projected.square(ANGLE_BITS);
        Turned {
            w: ONE.wrapping_sub(square),
            vector: projected + projected,
            length: ONE.wrapping_add(square),
        }
    }

    /// The nearest point.
    #[inline(always)]
    pub fn project(&self, rotation: Turned) -> Triple {
        let gain = mul(two_over(rotation.length.wrapping_add(rotation.w.wrapping_abs())), self.scale, 21);
        let gain = if rotation.w < 0 { gain.wrapping_neg() } else { gain };
        rotation.vector.map(|part| (mul(part, gain, 32) + 8) >> 4)
    }
}

#[inline(always)]
fn times(a: i32, b: i32) -> i32 {
    mul(a, b, ANGLE_BITS)
}

/// `2 / value` for a value near 2, by a series, since integer division does not vectorise.
#[inline(always)]
fn two_over(value: i32) -> i32 {
    let x = ONE.wrapping_sub(value >> 1);
    let square = times(x, x);
    times(times(ONE.wrapping_add(x), ONE.wrapping_add(square)), ONE.wrapping_add(times(square, square)))
}

impl Turned {
    /// Turns in world space by twice `half_angle`.
    #[inline(always)]
    pub fn turn(self, half_angle: Triple) -> Self {
        let square = half_angle.square(ANGLE_BITS);
        let fourth = times(square, square);
        // The series of cos(h) and sin(h) / h.
        let cosine =
            ONE.wrapping_sub(square >> 1).wrapping_add(times(fourth, ONE / 24 - times(square, ONE / 720)));
        let sine =
            (ONE - times(square, ONE / 6)).wrapping_add(times(fourth, ONE / 120 - times(square, ONE / 5040)));
        let (w, vector) = multiply((cosine, half_angle.map(|axis| times(axis, sine))), (self.w, self.vector));
        Self { w, vector, ..self }
    }

    /// How the chart that the sender would choose for this rotation differs from its own, bit by bit.
    #[inline(always)]
    pub fn likely_change(self) -> i32 {
        let [x, y, z] = self.vector.map(i32::wrapping_abs).0;
        let largest = x.max(y).max(z);
        let change = if x == largest { 1 } else { 3 - i32::from(y == largest) };
        if self.w.wrapping_abs() >= largest.wrapping_sub(largest >> 2) { 0 } else { change }
    }

    /// The same rotation in the chart that differs by the bits of `change`, up to its sign.
    #[inline(always)]
    pub fn recharted(self, change: i32) -> Self {
        let (w, [x, y, z]) = (self.w, self.vector.0);
        let pick = |bit: i32, other: i32, same: i32| if change & bit != 0 { other } else { same };
        let (w, x, y, z) =
            (pick(1, x.wrapping_neg(), w), pick(1, w, x), pick(1, z, y), pick(1, y.wrapping_neg(), z));
        let (w, x, y, z) =
            (pick(2, y.wrapping_neg(), w), pick(2, z.wrapping_neg(), x), pick(2, w, y), pick(2, x, z));
        Self { w, vector: Triple([x, y, z]), ..self }
    }

    /// Half the angle that turns `from`, which is in the same chart, into this rotation.
    #[inline(always)]
    pub fn half_angle_from(self, from: Self) -> Triple {
        let (w, vector) = multiply((self.w, self.vector), (from.w, Triple::ZERO - from.vector));
        // Both lengths together are near 3/2.
        let gain = times(two_over(times(times(self.length, from.length), ONE / 3 * 4)), ONE / 3 * 2);
        let gain = if w < 0 { gain.wrapping_neg() } else { gain };
        let sine = vector.map(|part| times(part, gain));
        let square = sine.square(ANGLE_BITS);
        let arc = ONE.wrapping_add(times(square, ONE / 6 + times(square, ONE / 8)));
        sine.map(|part| times(part, arc))
    }
}

#[inline(always)]
fn multiply((a, Triple([b, c, d])): (i32, Triple), (w, Triple([x, y, z])): (i32, Triple)) -> (i32, Triple) {
    let p = |left: i32, right: i32| std::num::Wrapping(product(left, right));
    let part = |sum: std::num::Wrapping<i64>| floor(sum.0, ANGLE_BITS);
    let vector = [
        part(p(a, x) + p(b, w) + p(c, z) - p(d, y)),
        part(p(a, y) + p(c, w) + p(d, x) - p(b, z)),
        part(p(a, z) + p(d, w) + p(b, y) - p(c, x)),
    ];
    (part(p(a, w) - p(b, x) - p(c, y) - p(d, z)), Triple(vector))
}
