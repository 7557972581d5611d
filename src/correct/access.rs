//! The only way from a corrector to a body. It reads everything up front, so that nothing is read
//! after a write, and it drops writes that are not finite.

use glam::{Quat, Vec3};

use super::kinematics::{Kinematics, unit_rotation};
use super::{Body, BodyKind, CorrectionOutcome};
use crate::state::math::{lift_angular, lift_vector, lower_angular, lower_rotation, lower_vector};

pub(super) struct Access<'a, B: ?Sized> {
    body: &'a mut B,
    pub kind: BodyKind,
    /// The state before any write.
    pub local: Kinematics,
    pub asleep: bool,
}

impl<'a, B: Body + ?Sized> Access<'a, B> {
    pub fn new(body: &'a mut B) -> Self {
        let local = Kinematics {
            position: lift_vector::<B::Dim>(body.position()),
            rotation: unit_rotation::<B::Dim>(body.rotation()),
            linear: lift_vector::<B::Dim>(body.linear_velocity()),
            angular: lift_angular::<B::Dim>(body.angular_velocity()),
        };
        Self { kind: body.kind(), asleep: body.is_asleep(), local, body }
    }

    pub fn is_dynamic(&self) -> bool {
        self.kind == BodyKind::Dynamic
    }

    pub fn set_position(&mut self, position: Vec3) {
        if position.is_finite() {
            self.body.set_position(lower_vector::<B::Dim>(position));
        }
    }

    pub fn set_rotation(&mut self, rotation: Quat) {
        if rotation.is_finite() {
            self.body.set_rotation(lower_rotation::<B::Dim>(rotation));
        }
    }

    /// Sets the position, by a sweep where the body has one.
    pub fn move_to(&mut self, position: Vec3) {
        if self.kind != BodyKind::KinematicPosition {
            self.set_position(position);
        } else if position.is_finite() {
            self.body.move_to(lower_vector::<B::Dim>(position));
        }
    }

    /// Sets the rotation, by a sweep where the body has one.
    pub fn turn_to(&mut self, rotation: Quat) {
        if self.kind != BodyKind::KinematicPosition {
            self.set_rotation(rotation);
        } else if rotation.is_finite() {
            self.body.turn_to(lower_rotation::<B::Dim>(rotation));
        }
    }

    pub fn set_velocities(&mut self, linear: Vec3, angular: Vec3) {
        if linear.is_finite() {
            self.body.set_linear_velocity(lower_vector::<B::Dim>(linear));
        }
        if angular.is_finite() {
            self.body.set_angular_velocity(lower_angular::<B::Dim>(angular));
        }
    }

    pub fn stop(&mut self) {
        self.set_velocities(Vec3::ZERO, Vec3::ZERO);
    }

    pub fn wake_if_asleep(&mut self) {
        if self.asleep {
            self.body.wake();
        }
    }

    pub fn put_to_sleep(&mut self) -> CorrectionOutcome {
        self.stop();
        self.body.sleep();
        CorrectionOutcome::Sleep
    }

    /// Takes the pose. A dynamic body also takes the velocities, and sleeps or wakes.
    pub fn snap(&mut self, target: &Kinematics, asleep: bool) -> CorrectionOutcome {
        self.set_position(target.position);
        self.set_rotation(target.rotation);
        if self.is_dynamic() {
            self.set_velocities(target.linear, target.angular);
            if asleep { self.body.sleep() } else { self.body.wake() }
        }
        CorrectionOutcome::Snap
    }
}
