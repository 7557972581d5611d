use std::time::Duration;

use glam::Vec3;

use super::access::Access;
use super::kinematics::{Kinematics, extrapolation_time, factor, should_coast};
use super::offset::Offset;
use super::rotation::{rotated, rotation_between};
use super::settling::Settling;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::math::lower_vector;
use crate::state::{CorrectionTuning, Dim, NetworkApplyContext, RigidBodyNetState};

/// Blend correction for rigid bodies: a steady pull toward the snapshot, extrapolated in a straight line.
///
/// It keeps no state, and moves a replica as gg-web-engine's `RigidBodyCorrection` does.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RigidBodyCorrection;

impl RigidBodyCorrection {
    /// The snapshot that the owner sends.
    pub fn capture<B: Body + ?Sized>(body: &B) -> RigidBodyNetState<B::Dim> {
        let mut state = RigidBodyNetState::new(body.position(), body.rotation())
            .with_velocities(body.linear_velocity(), body.angular_velocity())
            .with_asleep(body.is_asleep());
        state.kinematic = matches!(body.kind(), BodyKind::KinematicPosition | BodyKind::KinematicVelocity);
        state.locks = body.locks();
        state
    }

    /// Where a snapshot of this age puts the body now.
    pub fn target_position<D: Dim>(
        state: &RigidBodyNetState<D>,
        age: Duration,
        tuning: &CorrectionTuning,
    ) -> D::Vector {
        lower_vector::<D>(target(state, age, tuning).position)
    }

    /// Moves the replica one tick's worth toward the snapshot.
    pub fn correct<B: Body + ?Sized>(
        body: &mut B,
        state: &RigidBodyNetState<B::Dim>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let mut body = Access::new(body);
        let target = target(state, ctx.age, &ctx.tuning);
        if body.kind == BodyKind::Static || !target.is_finite() {
            return CorrectionOutcome::None;
        }
        if ctx.snap || !body.local.is_finite() {
            return body.snap(&target, state.asleep);
        }
        if body.is_dynamic() && !state.asleep && should_coast(ctx) {
            return CorrectionOutcome::Coast;
        }
        if body.local.position.distance(target.position) > ctx.tuning.snap_distance() {
            return body.snap(&target, state.asleep);
        }
        blend(&mut body, &target, state.asleep, ctx)
    }

    /// The same as [`correct`](Self::correct), with this tuning in place of the context's.
    pub fn correct_with_tuning<B: Body + ?Sized>(
        body: &mut B,
        state: &RigidBodyNetState<B::Dim>,
        ctx: &NetworkApplyContext,
        tuning: &CorrectionTuning,
    ) -> CorrectionOutcome {
        Self::correct(body, state, &NetworkApplyContext { tuning: *tuning, ..*ctx })
    }
}

/// Short for [`RigidBodyCorrection::capture`].
pub fn capture_rigid_body<B: Body + ?Sized>(body: &B) -> RigidBodyNetState<B::Dim> {
    RigidBodyCorrection::capture(body)
}

/// Short for [`RigidBodyCorrection::correct`].
pub fn correct_rigid_body<B: Body + ?Sized>(
    body: &mut B,
    state: &RigidBodyNetState<B::Dim>,
    ctx: &NetworkApplyContext,
) -> CorrectionOutcome {
    RigidBodyCorrection::correct(body, state, ctx)
}

/// The default gains bring a free body from the snap distance into the deadzone in 0.8 s.
const SLEEP_GRACE: Duration = Duration::from_secs(1);

/// Blend correction that gives up on a sleeping target. Blending stops at the deadzone's edge, and in a
/// heap the neighbours push the body back over it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SettlingBlend<D: Dim> {
    pub target: Option<Pose<D>>,
    settling: Settling,
}

impl<D: Dim> SettlingBlend<D> {
    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let target = target(state, ctx.age, &ctx.tuning);
        self.target = target.is_finite().then(|| target.pose());
        let mut ctx = *ctx;
        if state.asleep && body.kind() == BodyKind::Dynamic {
            let error = Offset::between(&Access::new(body).local, &target);
            let near = error.is_within(ctx.tuning.deadzone(), ctx.tuning.rotation_deadzone());
            ctx.snap |= self.settling.is_overdue(near && body.is_asleep(), ctx.dt, SLEEP_GRACE) && !near;
        } else {
            self.settling = Settling::default();
        }
        RigidBodyCorrection::correct(body, state, &ctx)
    }
}

fn target<D: Dim>(state: &RigidBodyNetState<D>, age: Duration, tuning: &CorrectionTuning) -> Kinematics {
    let seconds = if state.asleep { 0.0 } else { extrapolation_time(age, tuning) };
    Kinematics::of(state).advanced(seconds, Vec3::ZERO)
}

fn blend<B: Body + ?Sized>(
    body: &mut Access<B>,
    target: &Kinematics,
    target_asleep: bool,
    ctx: &NetworkApplyContext,
) -> CorrectionOutcome {
    let (local, tuning, dt) = (body.local, &ctx.tuning, ctx.dt.as_secs_f32());
    let error = target.position - local.position;
    let turn = rotation_between(local.rotation, target.rotation);
    let displaced = error.length() > tuning.deadzone();
    let turned = turn.length() > tuning.rotation_deadzone();
    if !displaced && !turned {
        let sleeps_late = body.is_dynamic() && target_asleep && !body.asleep;
        return if sleeps_late { body.put_to_sleep() } else { CorrectionOutcome::None };
    }

    let share = factor(tuning.position_gain(), dt);
    if turned {
        body.turn_to(rotated(local.rotation, turn * factor(tuning.rotation_gain(), dt)));
    }
    if body.is_dynamic() && !target_asleep {
        let wanted = target.linear + error * tuning.velocity_gain();
        body.set_velocities(local.linear.lerp(wanted, share), local.angular.lerp(target.angular, share));
        body.wake_if_asleep();
    } else {
        if displaced {
            body.move_to(local.position + error * share);
        }
        if body.is_dynamic() {
            body.stop();
        }
    }
    CorrectionOutcome::Blend
}
