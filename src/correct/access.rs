//! The only way from a corrector to a body. It reads everything up front, so that nothing is read
//! after a write, and it drops writes that are not finite.
//!
//! Positions on this side are those of the centre of mass, which is what moves in a straight line.

use glam::{Quat, Vec3};

use super::kinematics::Kinematics;
use super::offset::Offset;
use super::probe::{Probe, Trial};
use super::{Body, BodyKind, CorrectionOutcome, Rotation, Vector};
use crate::state::math::{lift_vector, lower_angular, lower_rotation, lower_vector};
use crate::state::{AxisLocks, Dim, NetworkApplyContext, RigidBodyNetState};

/// A kinematic body has arrived within this share of the deadzone.
const ARRIVED: f32 = 0.01;

pub(crate) struct Access<'a, B: ?Sized> {
    body: &'a mut B,
    pub kind: BodyKind,
    /// The state before any write.
    pub local: Kinematics,
    pub asleep: bool,
    pub locks: AxisLocks,
    pub has_ccd: bool,
    /// The centre of mass in the body's frame.
    pub center: Vec3,
    /// The caller keeps this from one tick to the next.
    pub probe: Probe,
    gravity_scale: f32,
    is_link: Option<bool>,
    /// The pose as it was last written.
    position: Vec3,
    rotation: Quat,
}

impl<'a, B: Body + ?Sized> Access<'a, B> {
    pub fn new(body: &'a mut B) -> Self {
        let center = lift_vector::<B::Dim>(body.local_center_of_mass());
        Self::about(body, if center.is_finite() { center } else { Vec3::ZERO })
    }

    /// Takes `center`, in the body's frame, for the centre of mass.
    pub fn about(body: &'a mut B, center: Vec3) -> Self {
        let local = Kinematics::of_body(body).shifted(center);
        Self {
            kind: body.kind(),
            local,
            asleep: body.is_asleep(),
            locks: body.locks(),
            has_ccd: body.has_ccd(),
            center,
            probe: Probe::Idle,
            gravity_scale: body.gravity_scale(),
            is_link: body.is_link(),
            position: local.position,
            rotation: local.rotation,
            body,
        }
    }

    /// Goes on with the last tick's probe. A body that has proved to be no link becomes kinematic.
    pub fn resume(mut self, probe: Probe, ctx: &NetworkApplyContext) -> Self {
        let Probe::Running(trial) = probe else {
            self.probe = probe.after(ctx.dt.as_secs_f32());
            return self;
        };
        self.locks = trial.locks;
        self.body.set_locks(trial.locks);
        match trial.found_link(self.local.position, self.local.linear).filter(|_| self.is_dynamic()) {
            Some(true) => self.probe = Probe::LINK,
            Some(false) if self.is_link != Some(true) => {
                self.is_link = Some(false);
                self.set_position(trial.start);
                self.local.position = trial.start;
                self.set_kinematic(true, ctx);
            }
            _ => {}
        }
        self
    }

    /// The acceleration that the world's gravity gives this body.
    pub fn gravity(&self, world: Vec3) -> Vec3 {
        let gravity = Vec3::select(self.locks.translation().into(), Vec3::ZERO, world * self.gravity_scale);
        if self.is_dynamic() && gravity.is_finite() { gravity } else { Vec3::ZERO }
    }

    /// How far the body gets on a straight way before fixed scenery stops it, if the engine can tell.
    pub fn reach(&self, from: Vec3, to: Vec3) -> Option<Vec3> {
        if !(to - from).is_finite() {
            return None;
        }
        let share = self.body.sweep(lower_vector::<B::Dim>(from), lower_vector::<B::Dim>(to))?;
        Some(if share < 1.0 { from.lerp(to, share.max(0.0)) } else { to })
    }

    /// The `guess`, or as far toward it as the body gets from a place where its owner has been.
    pub fn short_of_scenery(&self, visited: Vec3, guess: Kinematics) -> Kinematics {
        let position = (visited != guess.position).then(|| self.reach(visited, guess.position)).flatten();
        Kinematics { position: position.unwrap_or(guess.position), ..guess }
    }

    /// Where a jump toward a `target` can end. If the body must not tunnel and the scenery is not known, only the
    /// `snapshot` is sure to be on the right side of it.
    pub fn safe_landing(&self, snapshot: &Kinematics, target: &Kinematics) -> Kinematics {
        let is_blind =
            self.has_ccd && self.is_dynamic() && self.reach(snapshot.position, snapshot.position).is_none();
        if is_blind { *snapshot } else { *target }
    }

    /// Returns whether the kind changed. A link stays dynamic.
    pub fn set_kinematic(&mut self, kinematic: bool, ctx: &NetworkApplyContext) -> bool {
        if self.is_dynamic() != kinematic {
            return false;
        }
        let changed = match self.is_link {
            Some(true) if kinematic => false,
            None if kinematic => self.probe == Probe::Idle && self.begin_trial(ctx),
            _ => self.body.set_kinematic(kinematic),
        };
        if changed {
            self.kind = if kinematic { BodyKind::KinematicPosition } else { BodyKind::Dynamic };
        }
        changed
    }

    /// For the coming step the body stays dynamic, but nothing can push it, and moves put it in place at once.
    fn begin_trial(&mut self, ctx: &NetworkApplyContext) -> bool {
        let start = if self.position.is_finite() { self.position } else { Vec3::ZERO };
        let (deadzone, dt) = (ctx.tuning.deadzone(), ctx.dt.as_secs_f32());
        let trial = Trial::new(start, self.locks, deadzone, dt, B::Dim::BRIDGE.is_planar);
        self.set_velocities(trial.velocity, Vec3::ZERO);
        self.body.set_locks(AxisLocks::new([true; 3], [true; 3]));
        self.body.wake();
        self.probe = Probe::Running(trial);
        true
    }

    fn is_on_trial(&self) -> bool {
        matches!(self.probe, Probe::Running(_))
    }

    /// Takes the owner's kinematic flag and axis locks. Returns whether the kind changed.
    pub fn adopt(&mut self, state: &RigidBodyNetState<B::Dim>, ctx: &NetworkApplyContext) -> bool {
        if self.locks != state.locks {
            self.locks = state.locks;
            self.body.set_locks(state.locks);
        }
        self.set_kinematic(state.kinematic, ctx)
    }

    /// Rapier goes on simulating a body that was put to sleep for as long as one that it touches is awake.
    pub fn is_sound_asleep(&self) -> bool {
        self.asleep && self.local.is_still()
    }

    pub fn is_dynamic(&self) -> bool {
        self.kind == BodyKind::Dynamic
    }

    pub fn set_position(&mut self, position: Vec3) {
        self.write_position(position, B::set_position);
    }

    pub fn set_rotation(&mut self, rotation: Quat) {
        self.write_rotation(rotation, B::set_rotation, B::set_position);
    }

    pub fn set_pose(&mut self, pose: &Kinematics) {
        self.set_position(pose.position);
        self.set_rotation(pose.rotation);
    }

    fn sweeps(&self) -> bool {
        self.kind == BodyKind::KinematicPosition && !self.is_on_trial()
    }

    /// Sets the position, by a sweep where the body has one.
    pub fn move_to(&mut self, position: Vec3) {
        if self.sweeps() { self.write_position(position, B::move_to) } else { self.set_position(position) }
    }

    /// Sets the rotation, by a sweep where the body has one.
    pub fn turn_to(&mut self, rotation: Quat) {
        if self.sweeps() {
            self.write_rotation(rotation, B::turn_to, B::move_to);
        } else {
            self.set_rotation(rotation);
        }
    }

    fn write_position(&mut self, position: Vec3, write: impl Fn(&mut B, Vector<B::Dim>)) {
        let arm = if self.rotation.is_finite() { self.rotation * self.center } else { self.center };
        let origin = if self.center == Vec3::ZERO { position } else { position - arm };
        if origin.is_finite() {
            self.position = position;
            write(self.body, lower_vector::<B::Dim>(origin));
            if let Probe::Running(trial) = &mut self.probe {
                trial.start = position;
            }
        }
    }

    /// The body turns about its centre of mass, which moves its origin.
    fn write_rotation(
        &mut self,
        rotation: Quat,
        write: impl Fn(&mut B, Rotation<B::Dim>),
        write_position: impl Fn(&mut B, Vector<B::Dim>),
    ) {
        if rotation.is_finite() {
            self.rotation = rotation;
            write(self.body, lower_rotation::<B::Dim>(rotation));
            if self.center != Vec3::ZERO {
                self.write_position(self.position, write_position);
            }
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
            if asleep && !self.asleep && !self.is_on_trial() {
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
        self.set_pose(target);
        if self.is_dynamic() {
            self.set_velocities(target.linear, target.angular);
            if asleep { self.body.sleep() } else { self.body.wake() }
        }
        CorrectionOutcome::Snap
    }
}
