//! Rotations as unit quaternions, and turns between them.

use glam::{Quat, Vec3};

use crate::state::Dim;
use crate::state::math::lift_rotation;

/// Below this square of half an angle, a few terms of a series are as exact as an `f32`. Most turns are that small.
const SMALL: f32 = 0.04;

/// Not finite if the value is no rotation at all, such as a zero quaternion.
pub(super) fn unit_rotation<D: Dim>(rotation: D::Rotation) -> Quat {
    let rotation = lift_rotation::<D>(rotation);
    let length_squared = rotation.length_squared();
    if length_squared.is_normal() { rotation / length_squared.sqrt() } else { Quat::NAN }
}

/// The shorter turn from one rotation to another, as a world axis times an angle.
pub(super) fn rotation_between(from: Quat, to: Quat) -> Vec3 {
    let delta = to * from.conjugate();
    let (sine_squared, cosine_squared) = (delta.xyz().length_squared(), delta.w * delta.w);
    if sine_squared < SMALL * cosine_squared {
        let x = sine_squared / cosine_squared;
        let arc_over_tangent = 1.0 + x * (-1.0 / 3.0 + x * (1.0 / 5.0 + x * (-1.0 / 7.0 + x * (1.0 / 9.0))));
        return delta.xyz() * (2.0 * arc_over_tangent / delta.w);
    }
    let sine = sine_squared.sqrt();
    // Unlike the arc cosine, this keeps its precision for small angles.
    delta.xyz() * (2.0 * sine.atan2(delta.w.abs()) / sine).copysign(delta.w)
}

/// Applies a turn given as a world axis times an angle.
pub(super) fn rotated(rotation: Quat, by: Vec3) -> Quat {
    if by == Vec3::ZERO {
        return rotation;
    }
    let x = 0.25 * by.length_squared();
    let (scale, cosine) = if x < SMALL {
        let sine_over_angle = 1.0 + x * (-1.0 / 6.0 + x * (1.0 / 120.0));
        (0.5 * sine_over_angle, 1.0 + x * (-0.5 + x * (1.0 / 24.0 - x * (1.0 / 720.0))))
    } else {
        let (sine, cosine) = x.sqrt().sin_cos();
        (0.5 * sine / x.sqrt(), cosine)
    };
    let turned = Quat::from_vec4((by * scale).extend(cosine)) * rotation;
    turned / turned.length()
}

pub(super) fn turn(from: Quat, to: Quat, fraction: f32) -> Quat {
    rotated(from, rotation_between(from, to) * fraction)
}
