//! Quaternions of any length, to and from the points of the rotation lattice.

use std::hint::select_unpredictable as select;

use super::vector::{Vector, larger};
use crate::format::quantise::Triple;

#[derive(Clone, Copy, Debug)]
pub(super) struct Quaternion {
    axis: Vector,
    w: f32,
}

impl Quaternion {
    /// The rotation of a lattice point, in the point's own chart. `spacing` is the inverse of the scale.
    #[inline(always)]
    pub fn lift(point: Triple, spacing: f32) -> Self {
        let axis = Vector::of(point) * spacing;
        Self { axis, w: 0.5 - 0.5 * axis.dot(axis) }
    }

    #[inline(always)]
    pub fn project(self, scale: f32) -> Triple {
        let length = (self.w * self.w + self.axis.dot(self.axis)).sqrt();
        (self.axis * (scale / (self.w.abs() + length)).copysign(self.w)).nearest()
    }

    /// Turns in world space by twice this vector, with a rational approximation of its tangent.
    #[inline(always)]
    pub fn turned(self, half_angle: Vector) -> Self {
        let square = half_angle.dot(half_angle);
        Self { axis: half_angle * (1.0 - square * (1.0 / 15.0)), w: 1.0 - 0.4 * square }.times(self)
    }

    /// About the half angle that turns `earlier` into this.
    #[inline(always)]
    pub fn half_angle_from(self, earlier: Self) -> Vector {
        let turn = self.times(Self { axis: earlier.axis * -1.0, ..earlier });
        let length = (turn.w * turn.w + turn.axis.dot(turn.axis)).sqrt();
        turn.axis * (3.0 / (turn.w.abs() + 2.0 * length)).copysign(turn.w)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self {
            axis: other.axis * self.w + self.axis * other.w + self.axis.cross(other.axis),
            w: self.w * other.w - self.axis.dot(other.axis),
        }
    }

    /// Multiplies on the right by 1, i, j or k, which changes the chart by an exclusive or with 0, 1, 2 or 3.
    #[inline(always)]
    pub fn recharted(self, change: u32) -> Self {
        let Self { axis: Vector([x, y, z]), w } = self;
        let by_i = self.or_if(change & 1 != 0, Self { axis: Vector([w, z, -y]), w: -x });
        let Self { axis: Vector([x, y, z]), w } = by_i;
        by_i.or_if(change & 2 != 0, Self { axis: Vector([-z, w, x]), w: -y })
    }

    /// The change of chart that the quantiser makes for this rotation.
    #[inline(always)]
    pub fn likely_change(self) -> u32 {
        let [x, y, z] = self.axis.0;
        let largest = larger(larger(x.abs(), y.abs()), z.abs());
        let best = select(x.abs() == largest, 1, select(y.abs() == largest, 2, 3));
        select(self.w.abs() >= 0.75 * largest, 0, best)
    }

    #[inline(always)]
    fn or_if(self, condition: bool, other: Self) -> Self {
        Self { axis: self.axis.or_if(condition, other.axis), w: select(condition, other.w, self.w) }
    }
}
