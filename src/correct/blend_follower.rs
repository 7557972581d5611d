//! Blend correction with a memory.

use std::time::Duration;

use glam::Vec3;

use super::access::Access;
use super::agreement::Agreement;
use super::blend::blend;
use super::easing::not_backward;
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::settling::Settling;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// The default gains bring a free body from the snap distance into the deadzone in 0.8 s.
const GRACE: Duration = Duration::from_secs(1);
/// A body is stuck while it is this many deadzones off, and closes less than this share of that in a second.
const STUCK_DISTANCE: f32 = 5.0;
const STUCK_PROGRESS: f32 = 0.1;

#[derive(Clone, Debug, Default)]
pub(super) struct BlendFollower<D: Dim> {
    feed: Feed<D>,
    agreement: Agreement,
    settling: Settling,
    stuck_for: Duration,
    was_blending: bool,
    target: Option<Kinematics>,
}

impl<D: Dim> BlendFollower<D> {
    pub fn target(&self) -> Option<Pose<D>> {
        self.target.map(|target| self.feed.pose(&target))
    }

    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let mut body = Access::new(body);
        self.target = None;
        let Some(mut snapshot) = self.feed.observe(state, body.center, ctx) else {
            return CorrectionOutcome::None;
        };
        // Nothing but correction holds up the dynamic replica of a body that is held still.
        snapshot.asleep |= state.kinematic && body.is_dynamic() && snapshot.motion.is_still();
        let seconds = snapshot.age.min(ctx.tuning.extrapolate_max().as_secs_f32());
        let target =
            body.short_of_scenery(snapshot.motion.position, snapshot.motion.advanced(seconds, Vec3::ZERO));
        self.target = Some(target).filter(Kinematics::is_finite);
        if body.kind == BodyKind::Static || self.target.is_none() {
            return CorrectionOutcome::None;
        }
        let outcome = self.follow(&mut body, &snapshot, &target, ctx);
        self.was_blending = outcome == CorrectionOutcome::Blend;
        if matches!(outcome, CorrectionOutcome::Blend | CorrectionOutcome::Snap) {
            self.agreement.end();
        }
        outcome
    }

    fn follow<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        target: &Kinematics,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        if ctx.snap || !body.local.is_finite() {
            return body.snap(&body.safe_landing(&snapshot.motion, target), snapshot.asleep);
        }
        if body.is_dynamic() {
            let is_right = self.agreement.holds(&body.local, snapshot, &self.feed, ctx);
            if !snapshot.asleep && should_coast(ctx) {
                self.stop_catching_up(body, snapshot);
                return CorrectionOutcome::Coast;
            }
            let horizon = ctx.tuning.extrapolate_max().as_secs_f32();
            if is_right || snapshot.is_outrun_by(&body.local, horizon, ctx.tuning.deadzone()) {
                return CorrectionOutcome::None;
            }
            if self.has_given_up(body, snapshot, target, ctx) {
                return body.snap(&snapshot.motion, snapshot.asleep);
            }
            if snapshot.fresh && !snapshot.is_repeat && snapshot.motion.is_still() {
                stop_leaving(body, target);
            }
        }
        let landing = body.safe_landing(&snapshot.motion, target);
        let is_far =
            |place: &Kinematics| body.local.position.distance(place.position) > ctx.tuning.snap_distance();
        if is_far(target) && is_far(&landing) {
            return body.snap(&landing, snapshot.asleep);
        }
        let target = if body.is_dynamic() { *target } else { not_behind(&body.local, target) };
        match blend(body, &target, snapshot.asleep, ctx) {
            // Rapier never lets a kinematic body fall asleep once it has been turned.
            CorrectionOutcome::None if snapshot.asleep && !body.asleep => body.put_to_sleep(),
            outcome => outcome,
        }
    }

    /// A body that begins to coast at the speed that blending gave it would overtake its owner.
    fn stop_catching_up<B: Body<Dim = D> + ?Sized>(&self, body: &mut Access<B>, snapshot: &Snapshot) {
        let Kinematics { linear, angular, .. } = body.local;
        let Some(forward) = snapshot.motion.linear.try_normalize().filter(|_| self.was_blending) else {
            return;
        };
        let excess = (linear - snapshot.motion.linear).dot(forward);
        if excess > 0.0 {
            body.set_velocities(linear - forward * excess, angular);
        }
    }

    /// Blending stops at the deadzone's edge, where in a heap the neighbours push the body back over it. It also
    /// cannot take a body round a wall.
    fn has_given_up<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &Access<B>,
        snapshot: &Snapshot,
        target: &Kinematics,
        ctx: &NetworkApplyContext,
    ) -> bool {
        let tuning = &ctx.tuning;
        if snapshot.asleep {
            let near =
                Offset::between(&body.local, target).is_within(tuning.deadzone(), tuning.rotation_deadzone());
            return self.settling.is_overdue(near && body.asleep, ctx.dt, GRACE) && !near;
        }
        self.settling = Settling::default();
        let error = snapshot.motion.position - body.local.position;
        let is_stuck = error.length() > STUCK_DISTANCE * tuning.deadzone()
            && body.local.linear.dot(error).abs() < STUCK_PROGRESS * error.length_squared();
        self.stuck_for = if is_stuck { self.stuck_for.saturating_add(ctx.dt) } else { Duration::ZERO };
        self.stuck_for > GRACE
    }
}

/// A kinematic body that is ahead of a moving target waits for it, rather than go back to meet it.
fn not_behind(local: &Kinematics, target: &Kinematics) -> Kinematics {
    let lead = local.position - target.position;
    let spared = lead - not_backward(lead, lead, target.linear, 0.0);
    Kinematics { position: target.position + spared, ..*target }
}

/// Blending takes speed off slowly, so a body would run on well past the place where its owner has stopped.
fn stop_leaving<B: Body + ?Sized>(body: &mut Access<B>, target: &Kinematics) {
    let away = (body.local.position - target.position).normalize_or_zero();
    let speed = body.local.linear.dot(away);
    if speed > 0.0 {
        body.local.linear -= away * speed;
        body.set_velocities(body.local.linear, body.local.angular);
    }
}
