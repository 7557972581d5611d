//! The maths that the correctors share, in 3D.

use std::time::Duration;

use glam::{Quat, Vec3, Vec4};

use super::rotation::{rotated, unit_rotation};
use super::{Body, Pose};
use crate::state::math::{lift_angular, lift_vector, lower_angular, lower_rotation, lower_vector};
use crate::state::{CorrectionTuning, Dim, NetworkApplyContext, RigidBodyNetState};

/// A pose and its velocities.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Kinematics {
    pub position: Vec3,
    pub rotation: Quat,
    pub linear: Vec3,
    pub angular: Vec3,
}

impl Kinematics {
    pub fn of<D: Dim>(state: &RigidBodyNetState<D>) -> Self {
        Self {
            position: lift_vector::<D>(state.position),
            rotation: unit_rotation::<D>(state.rotation),
            linear: lift_vector::<D>(state.linear_velocity),
            angular: lift_angular::<D>(state.angular_velocity),
        }
    }

    pub fn of_body<B: Body + ?Sized>(body: &B) -> Self {
        Self {
            position: lift_vector::<B::Dim>(body.position()),
            rotation: unit_rotation::<B::Dim>(body.rotation()),
            linear: lift_vector::<B::Dim>(body.linear_velocity()),
            angular: lift_angular::<B::Dim>(body.angular_velocity()),
        }
    }

    /// This motion, with the switches of another state.
    pub fn to_state<D: Dim>(self, like: &RigidBodyNetState<D>) -> RigidBodyNetState<D> {
        RigidBodyNetState {
            position: lower_vector::<D>(self.position),
            rotation: lower_rotation::<D>(self.rotation),
            linear_velocity: lower_vector::<D>(self.linear),
            angular_velocity: lower_angular::<D>(self.angular),
            ..*like
        }
    }

    /// The same, with the position of a point that is given in the body's frame.
    #[inline]
    pub fn shifted(self, point: Vec3) -> Self {
        if point == Vec3::ZERO {
            self
        } else {
            Self { position: self.position + self.rotation * point, ..self }
        }
    }

    /// The pose in the frame of a `parent`. The velocities stay as they are.
    pub fn within(self, parent: &Self) -> Self {
        let back = parent.rotation.conjugate();
        Self { position: back * (self.position - parent.position), rotation: back * self.rotation, ..self }
    }

    /// The inverse of [`within`](Self::within).
    pub fn placed_in(self, parent: &Self) -> Self {
        Self {
            position: parent.shifted(self.position).position,
            rotation: parent.rotation * self.rotation,
            ..self
        }
    }

    pub fn pose<D: Dim>(&self) -> Pose<D> {
        Pose::lower(self.position, self.rotation)
    }

    #[inline]
    pub fn is_still(&self) -> bool {
        self.linear == Vec3::ZERO && self.angular == Vec3::ZERO
    }

    #[inline]
    pub fn is_finite(&self) -> bool {
        // Zero times a number is zero unless the number is infinite or NaN, and this takes no branches.
        let zero = |vector: Vec3| vector.extend(0.0) * 0.0;
        zero(self.position) + zero(self.linear) + zero(self.angular) + Vec4::from(self.rotation) * 0.0
            == Vec4::ZERO
    }

    /// The same pose, standing still.
    pub fn stopped(self) -> Self {
        Self { linear: Vec3::ZERO, angular: Vec3::ZERO, ..self }
    }

    /// The state after `seconds` of constant spin and acceleration.
    #[inline]
    pub fn advanced(self, seconds: f32, acceleration: Vec3) -> Self {
        Self {
            position: self.position + (self.linear + acceleration * (0.5 * seconds)) * seconds,
            rotation: rotated(self.rotation, self.angular * seconds),
            linear: self.linear + acceleration * seconds,
            angular: self.angular,
        }
    }
}

/// The share of an error that a gain per second removes in `dt` seconds.
pub(super) fn factor(gain: f32, dt: f32) -> f32 {
    -(-gain * dt).exp_m1()
}

pub(super) fn extrapolation_time(age: Duration, tuning: &CorrectionTuning) -> f32 {
    age.min(tuning.extrapolate_max()).as_secs_f32()
}

/// Whether the stream has been silent for too long to extrapolate, but not yet for longer than a body coasts.
pub(super) fn should_coast(ctx: &NetworkApplyContext) -> bool {
    ctx.since_received
        .is_some_and(|silence| ctx.tuning.extrapolate_max() < silence && silence <= ctx.tuning.coast_max())
}
