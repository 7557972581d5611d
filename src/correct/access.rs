//! The only way from a corrector to a body. It reads everything up front, so that nothing is read
//! after a write, and it drops writes that are not finite.

use glam::{Quat, Vec3};

use super::kinematics::Kinematics;
use super::offset::Offset;
use super::rotation::unit_rotation;
use super::{Body, BodyKind, CorrectionOutcome};
use crate::state::math::{lift_angular, lift_vector, lower_angular, lower_rotation, lower_vector};
use crate::state::{AxisLocks, NetworkApplyContext, RigidBodyNetState};

/// A kinematic body has arrived within this share of the deadzone.
const ARRIVED: f32 = 0.01;

pub(super) struct Access<'a, B: ?Sized> {
    body: &'a mut B,
    pub kind: BodyKind,
    /// The state before any write.
    pub local: Kinematics,
    pub asleep: bool,
    pub locks: AxisLocks,
    pub gravity_scale: f32,
}

impl<'a, B: Body + ?Sized> Access<'a, B> {
    pub fn new(body: &'a mut B) -> Self {
        let local = Kinematics {
            position: lift_vector::<B::Dim>(body.position()),
            rotation: unit_rotation::<B::Dim>(body.rotation()),
            linear: lift_vector::<B::Dim>(body.linear_velocity()),
            angular: lift_angular::<B::Dim>(body.angular_velocity()),
        };
        let (locks, gravity_scale) = (body.locks(), body.gravity_scale());
        Self { kind: body.kind(), asleep: body.is_asleep(), local, locks, gravity_scale, body }
    }

    /// The acceleration that the world's gravity gives this body.
    pub fn gravity(&self, world: Vec3) -> Vec3 {
        let gravity = Vec3::select(self.locks.translation().into(), Vec3::ZERO, world * self.gravity_scale);
        if self.is_dynamic() && gravity.is_finite() { gravity } else { Vec3::ZERO }
    }

    /// Returns whether the kind changed.
    pub fn set_kinematic(&mut self, kinematic: bool) -> bool {
        let changed = self.is_dynamic() == kinematic && self.body.set_kinematic(kinematic);
        if changed {
            self.kind = if kinematic { BodyKind::KinematicPosition } else { BodyKind::Dynamic };
        }
        changed
    }

    /// Takes the owner's kinematic flag and axis locks. Returns whether the kind changed.
    pub fn adopt(&mut self, state: &RigidBodyNetState<B::Dim>) -> bool {
        if self.locks != state.locks {
            self.locks = state.locks;
            self.body.set_locks(state.locks);
        }
        self.set_kinematic(state.kinematic)
    }

    /// Rapier goes on simulating a body that was put to sleep for as long as one that it touches is awake.
    pub fn is_sound_asleep(&self) -> bool {
        self.asleep && self.local.is_still()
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

    /// Takes a body that forces don't move to `goal` within the next step. Once there, it sleeps if
    /// its owner does.
    pub fn drive(&mut self, goal: &Kinematics, asleep: bool, ctx: &NetworkApplyContext) -> CorrectionOutcome {
        let error = Offset::between(&self.local, goal);
        // A body that stayed dynamic sags under gravity, and would never arrive exactly.
        let slack = if self.is_dynamic() { 1.0 } else { ARRIVED };
        let rounding = goal.position.abs().max_element() * f32::EPSILON * 2.0;
        let arrived = goal.is_still()
            && error.position.length() <= ctx.tuning.deadzone() * slack + rounding
            && error.rotation.length() <= ctx.tuning.rotation_deadzone() * slack + 1e-5;
        if arrived {
            if asleep && !self.asleep {
                return self.put_to_sleep();
            }
            if self.kind != BodyKind::KinematicPosition && !self.local.is_still() {
                self.stop();
            }
            return CorrectionOutcome::None;
        }
        if self.kind == BodyKind::KinematicPosition {
            self.move_to(goal.position);
            self.turn_to(goal.rotation);
        } else {
            let per_second = ctx.dt.as_secs_f32().recip();
            self.set_velocities(error.position * per_second, error.rotation * per_second);
        }
        self.wake_if_asleep();
        CorrectionOutcome::Blend
    }

    /// Like [`snap`](Self::snap), and a velocity-driven body drops the velocities it was last driven at.
    pub fn jump(&mut self, target: &Kinematics, asleep: bool) -> CorrectionOutcome {
        if self.kind == BodyKind::KinematicVelocity {
            self.stop();
        }
        self.snap(target, asleep)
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
