//! The lattice of 3D rotations.
//!
//! A quaternion is first multiplied on the right by 1, i, j or k (its *chart*), which brings a large
//! component into w. Its vector part over `1 + w`, a stereographic projection, is then rounded to a cubic
//! grid. Unlike smallest-three, the cells are cubes everywhere, which allows a coarser grid within the same
//! error, and the way back needs no square root, so prediction stays in integers.
//!
//! Quaternions here are `[w, x, y, z]`.

/// Fractional bits of a half angle, and of a unit quaternion.
pub(super) const ANGLE_BITS: u32 = 28;
const ONE: i64 = 1 << ANGLE_BITS;
/// Fractional bits of a quaternion in lattice units.
const POINT_BITS: u32 = 8;

/// Component `i` of a quaternion times the unit of chart `c` is `SIGNS[c][i]` times its component `i ^ c`.
const SIGNS: [[i8; 4]; 4] = [[1, 1, 1, 1], [-1, 1, 1, -1], [-1, -1, 1, 1], [-1, 1, -1, 1]];
const FLOAT_SIGNS: [[f32; 4]; 4] =
    [[1.0, 1.0, 1.0, 1.0], [-1.0, 1.0, 1.0, -1.0], [-1.0, -1.0, 1.0, 1.0], [-1.0, 1.0, -1.0, 1.0]];

#[derive(Clone, Copy, Debug)]
pub(super) struct Lattice {
    /// Grid points per unit of the projection.
    scale: i64,
    /// 2^39 / `scale`.
    inverse: i64,
}

/// A rotation of any length, in one chart.
#[derive(Clone, Copy)]
pub(crate) struct Turned {
    parts: [i64; 4],
    length: i64,
    chart: u32,
}

impl Lattice {
    /// Cells are at most 1.21 steps wide, for a worst error of 1.05 steps and a mean square one of 0.61.
    pub fn new(step: f64) -> Self {
        let scale = (3.3125 / step) as i64 + 1;
        Self { scale, inverse: (1 << 39) / scale }
    }

    /// Returns the chart and the point. The chart is kept while it is good enough, because a box that
    /// lies on its side has two equal components and would otherwise flicker between two.
    #[inline(always)]
    pub fn quantise(&self, [x, y, z, w]: [f32; 4], length_squared: f32, chart: u32) -> (u32, [f32; 3]) {
        let parts = [w, x, y, z];
        let mut chart = chart as usize % 4;
        let sizes = parts.map(f32::abs);
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let largest = larger(larger(sizes[0], sizes[1]), larger(sizes[2], sizes[3]));
        if sizes[chart] < 0.75 * largest {
            chart = sizes.iter().position(|&size| size == largest).unwrap_or(0);
        }
        let part = |at: usize| parts[at ^ chart] * FLOAT_SIGNS[chart][at];
        let gain = (self.scale as f32 / (length_squared.sqrt() + sizes[chart])).copysign(part(0));
        (chart as u32, [part(1) * gain, part(2) * gain, part(3) * gain])
    }

    /// The unit quaternion `[x, y, z, w]` of a point.
    #[inline(always)]
    pub fn restore(&self, point: [i32; 3], chart: u32) -> [f32; 4] {
        let chart = chart as usize % 4;
        let scale = self.scale as f32;
        let [x, y, z] = point.map(|axis| axis as f32);
        let (square, unit) = (x * x + y * y + z * z, scale * scale);
        let parts = [unit - square, 2.0 * scale * x, 2.0 * scale * y, 2.0 * scale * z];
        // Adding zero turns a negative zero into a plain one.
        [1, 2, 3, 0].map(|at| parts[at ^ chart] * FLOAT_SIGNS[chart][at] / (unit + square) + 0.0)
    }

    #[inline(always)]
    pub fn lift(&self, point: [i32; 3], chart: u32) -> Turned {
        let [x, y, z] = point.map(i64::from);
        let bulge = dot([x, y, z], [x, y, z]).wrapping_mul(self.inverse) >> (40 - POINT_BITS);
        let half = self.scale << (POINT_BITS - 1);
        let parts = [half - bulge, x << POINT_BITS, y << POINT_BITS, z << POINT_BITS];
        Turned { parts, length: half + bulge, chart }
    }

    /// The nearest point in the rotation's own chart.
    #[inline(always)]
    pub fn project(&self, rotation: &Turned) -> [i32; 3] {
        project(rotation, self.scale).map(|axis| axis as i32)
    }
}

#[inline(always)]
fn project(rotation: &Turned, scale: i64) -> [i64; 3] {
    let [w, x, y, z] = rotation.parts;
    let gain = (scale << 32) / (rotation.length + w.abs()).max(1);
    let gain = if w < 0 { -gain } else { gain };
    [x, y, z].map(|part| part.wrapping_mul(gain).wrapping_add(1 << 31) >> 32)
}

impl Turned {
    /// Turns in world space by twice `half_angle`.
    #[inline(always)]
    pub fn turn(self, half_angle: [i64; 3]) -> Self {
        let times = |a: i64, b: i64| a.wrapping_mul(b) >> ANGLE_BITS;
        let square = dot(half_angle, half_angle) >> ANGLE_BITS;
        let (fourth, term) = (times(square, square), |divisor: i64| times(square, ONE / divisor));
        // The series of cos(h) and sin(h) / h, arranged to have short chains of dependent products.
        let cosine = ONE - (square >> 1) + times(fourth, ONE / 24 - term(720));
        let sine = ONE - term(6) + times(fourth, ONE / 120 - term(5040));
        let [x, y, z] = half_angle.map(|axis| times(axis, sine));
        Self { parts: multiply([cosine, x, y, z], self.parts).map(|part| part >> ANGLE_BITS), ..self }
    }

    /// The chart that the sender would choose for this rotation.
    #[inline(always)]
    pub fn likely_chart(&self) -> u32 {
        let sizes = self.parts.map(i64::abs);
        let largest = sizes[1].max(sizes[2]).max(sizes[3]);
        if 4 * sizes[0] >= 3 * largest {
            return self.chart;
        }
        self.chart ^ (1..4).find(|&at| sizes[at as usize] == largest).unwrap_or(0)
    }

    #[inline(always)]
    pub fn in_chart(self, chart: u32) -> Self {
        let change = (self.chart ^ chart) as usize % 4;
        if change == 0 {
            return self;
        }
        let parts = [0, 1, 2, 3].map(|at| self.parts[at ^ change] * i64::from(SIGNS[change][at]));
        Self { parts, chart, ..self }
    }

    /// Half the angle that turns `from` into this rotation, with `bits` fractional bits.
    pub fn half_angle_from(self, from: Self, bits: u32) -> [i64; 3] {
        let [w, x, y, z] = from.in_chart(self.chart).parts;
        let shift = (self.length.max(1).ilog2() * 2).saturating_sub(24);
        let parts = multiply(self.parts, [w, -x, -y, -z]).map(|part| part >> shift.min(62) >> 1);
        let length = self.length.wrapping_mul(from.length) >> shift.min(62) >> 1;
        let bounded = |value: i64| value.clamp(-(1 << 40), 1 << 40);
        let tangent =
            project(&Self { parts: parts.map(bounded), length: bounded(length), chart: 0 }, 1 << 20);
        // A rational arctangent, within 2% even at half a turn.
        let square = (dot(tangent, tangent) >> 20).clamp(0, 1 << 20);
        let gain = (((15 << 20) + 4 * square) << 20) / ((15 << 20) + 9 * square);
        tangent.map(|axis| axis.wrapping_mul(gain) >> (39 - bits))
    }
}

#[inline(always)]
fn dot(a: [i64; 3], b: [i64; 3]) -> i64 {
    a[0].wrapping_mul(b[0]).wrapping_add(a[1].wrapping_mul(b[1])).wrapping_add(a[2].wrapping_mul(b[2]))
}

#[inline(always)]
fn multiply(left: [i64; 4], right: [i64; 4]) -> [i64; 4] {
    let ([a, b, c, d], [w, x, y, z]) = (left.map(std::num::Wrapping), right.map(std::num::Wrapping));
    [
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y + c * w + d * x - b * z,
        a * z + d * w + b * y - c * x,
    ]
    .map(|part| part.0)
}
