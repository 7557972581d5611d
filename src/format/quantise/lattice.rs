//! The lattice of 3D rotations.
//!
//! A quaternion is first multiplied on the right by 1, i, j or k (its *chart*), which brings a large
//! component into w. Its vector part over `1 + w`, a stereographic projection, is then rounded to a cubic
//! grid. Unlike smallest-three, the cells are cubes everywhere, which allows a coarser grid within the same
//! error, and the way back needs no square root, so prediction stays in integers.

use wide::{f32x4, i32x4};

use super::Triple;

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
pub(crate) struct Lattice {
    /// Grid points per unit of the projection.
    pub scale: i32,
}

impl Lattice {
    /// Cells are at most 1.21 steps wide, for a worst error of 1.05 steps and a mean square one of 0.61.
    pub fn new(step: f64) -> Self {
        Self { scale: (3.3125 / step) as i32 + 1 }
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
}
