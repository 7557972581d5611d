//! Rotations as unit quaternions, and turns between them.

use glam::{Quat, Vec3};

use crate::state::Dim;
use crate::state::math::lift_rotation;

/// Not finite if the value is no rotation at all, such as a zero quaternion.
pub(super) fn unit_rotation<D: Dim>(rotation: D::Rotation) -> Quat {
    let rotation = lift_rotation::<D>(rotation);
    if rotation.length_squared().is_normal() { rotation / rotation.length() } else { Quat::NAN }
}

/// The shorter turn from one rotation to another, as a world axis times an angle.
pub(super) fn rotation_between(from: Quat, to: Quat) -> Vec3 {
    let delta = to * from.conjugate();
    let sine = delta.xyz().length();
    if sine == 0.0 {
        return Vec3::ZERO;
    }
    // Unlike the arc cosine, this keeps its precision for small angles.
    delta.xyz() * (2.0 * sine.atan2(delta.w.abs()) / sine).copysign(delta.w)
}

/// Applies a turn given as a world axis times an angle.
pub(super) fn rotated(rotation: Quat, by: Vec3) -> Quat {
    if by == Vec3::ZERO {
        return rotation;
    }
    let angle = by.length();
    let (sine, cosine) = (0.5 * angle).sin_cos();
    let axis = by * if angle < 1e-6 { 0.5 } else { sine / angle };
    let turned = Quat::from_vec4(axis.extend(cosine)) * rotation;
    turned / turned.length()
}

pub(super) fn turn(from: Quat, to: Quat, fraction: f32) -> Quat {
    rotated(from, rotation_between(from, to) * fraction)
}
