//! The lattice of 3D rotations.
//!
//! A quaternion is first multiplied on the right by 1, i, j or k (its *chart*), which brings a large
//! component into w. Its vector part over `1 + w`, a stereographic projection, is then rounded to a cubic
//! grid. Unlike smallest-three, the cells are cubes everywhere, which allows a coarser grid within the same
//! error, and the way back needs no square root, so prediction stays in integers.

use wide::{f32x4, i32x4};

use super::fixed::{Triple, floor, mul, product};

/// Fractional bits of a half angle, and of a quaternion's components.
pub(super) const ANGLE_BITS: u32 = 28;
const ONE: i32 = 1 << ANGLE_BITS;

/// Multiplies `[x, y, z, w]` on the right by the unit of a chart, without a branch.
#[inline(always)]
fn times_unit(quaternion: f32x4, chart: u32) -> f32x4 {
    const SIGNS: [[f32; 4]; 4] =
        [[1.0, 1.0, 1.0, 1.0], [1.0, 1.0, -1.0, -1.0], [-1.0, 1.0, 1.0, -1.0], [1.0, -1.0, 1.0, -1.0]];
    let has = |bit: u32| wide::bytemuck::cast::<_, f32x4>(i32x4::splat(-((chart >> bit & 1) as i32)));
    let [x, y, z, w] = quaternion.to_array();
    let quaternion = has(0).bitselect(f32x4::from_array([w, z, y, x]), quaternion);
    let [x, y, z, w] = quaternion.to_array();
    has(1).bitselect(f32x4::from_array([z, w, x, y]), quaternion)
        * f32x4::from_array(SIGNS[chart as usize % 4])
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lattice {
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

impl Lattice {
    /// Cells are at most 1.21 steps wide, for a worst error of 1.05 steps and a mean square one of 0.61.
    pub fn new(step: f64) -> Self {
        let scale = (3.3125 / step) as i32 + 1;
        let shift = scale.ilog2() + 2;
        Self { scale, inverse: ((1i64 << (ANGLE_BITS + shift)) / i64::from(scale)) as i32, shift }
    }

    /// The point of `[x, y, z, w]` before rounding, and a mask that is all set if the chart is good enough.
    /// Such a chart is kept, because a box that lies on its side has two equal components and would
    /// otherwise flicker between two.
    #[inline(always)]
    pub fn flatten(&self, rotation: [f32; 4], length_squared: f32, chart: u32) -> (f32x4, f32x4) {
        let parts = times_unit(f32x4::from_array(rotation), chart);
        let w = f32x4::splat(parts.to_array()[3]);
        let gain = (f32x4::splat(self.scale as f32) / (w.abs() + length_squared.sqrt())).copysign(w);
        (parts * gain, (parts.abs() * 0.75).simd_le(w.abs()))
    }

    /// The chart of the largest component.
    pub fn best_chart([x, y, z, w]: [f32; 4]) -> u32 {
        let parts = [w.abs(), x.abs(), y.abs(), z.abs()];
        (1..4).fold(0, |best, at| if parts[at] > parts[best] { at } else { best }) as u32
    }

    /// The unit quaternion `[x, y, z, w]` of a point.
    #[inline(always)]
    pub fn restore(&self, Triple([x, y, z]): Triple, chart: u32) -> [f32; 4] {
        let (point, scale) = (f32x4::from_i32x4(i32x4::from_array([x, y, z, 0])), self.scale as f32);
        let ([xx, yy, zz, _], [x, y, z, _]) =
            ((point * point).to_array(), (point * (2.0 * scale)).to_array());
        let (square, unit) = (xx + yy + zz, scale * scale);
        // Adding zero turns a negative zero into a plain one.
        (times_unit(f32x4::from_array([x, y, z, unit - square]), chart) / (unit + square) + 0.0).to_array()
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
