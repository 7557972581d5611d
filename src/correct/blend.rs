use std::time::Duration;

use glam::Vec3;

use super::access::Access;
use super::kinematics::{Kinematics, extrapolation_time, factor, should_coast};
use super::rotation::{rotated, rotation_between};
use super::{Body, BodyKind, CorrectionOutcome};
use crate::state::math::lower_vector;
use crate::state::{CorrectionTuning, Dim, NetworkApplyContext, RigidBodyNetState};

/// Blend correction for rigid bodies: a steady pull toward the snapshot, extrapolated in a straight line.
///
/// It keeps no state, and moves a replica as gg-web-engine's `RigidBodyCorrection` does.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RigidBodyCorrection;

impl RigidBodyCorrection {
    /// The snapshot that the owner sends. A static body counts as a kinematic one that sleeps.
    pub fn capture<B: Body + ?Sized>(body: &B) -> RigidBodyNetState<B::Dim> {
        let kind = body.kind();
        let mut state = RigidBodyNetState::new(body.position(), body.rotation())
            .with_velocities(body.linear_velocity(), body.angular_velocity())
            .with_asleep(body.is_asleep() || kind == BodyKind::Static);
        state.kinematic = kind != BodyKind::Dynamic;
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
        let mut body = Access::about(body, Vec3::ZERO);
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

fn target<D: Dim>(state: &RigidBodyNetState<D>, age: Duration, tuning: &CorrectionTuning) -> Kinematics {
    let seconds = if state.asleep { 0.0 } else { extrapolation_time(age, tuning) };
    Kinematics::of(state).advanced(seconds, Vec3::ZERO)
}

pub(super) fn blend<B: Body + ?Sized>(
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
