mod replay;
mod trail;

use std::time::Duration;

use glam::Vec3;
use trail::Trail;

use super::access::Access;
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, is_stalled, rotated, unit_rotation};
use super::offset::Offset;
use super::settings::settings;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::math::lift_vector;
use crate::{Dim, NetworkApplyContext, RigidBodyNetState, SettingError};

/// A difference below this share of the deadzone is quantisation noise. Writing it would keep the body
/// awake and throw away the solver's contacts.
const NOISE: f32 = 0.1;

settings! {
    /// The settings of [`History`]. The defaults suit a world in metres.
    HistorySettings {
        /// How far back the body's states are kept, and the furthest that a snapshot is extrapolated.
        /// The default is 500 ms.
        window, with_window: Duration = Duration::from_millis(500);
        /// The difference in velocity above which the owner is taken to have met something that the
        /// replica didn't. The default is 1.
        velocity_threshold, with_velocity_threshold: f32 = 1.0, SettingError::non_negative;
        /// The time in which the render offset shrinks by a factor of e. The default is 40 ms.
        smoothing, with_smoothing: Duration = Duration::from_millis(40);
        /// How long a replica may move while its owner is said to rest, on top of the link's delay. It
        /// covers the wait for the next snapshot, which may bear the replica out. The default is 200 ms.
        rest_grace, with_rest_grace: Duration = Duration::from_millis(200);
        /// Whether replicas take the owner's kinematic flag and axis locks. The default is true.
        sync_kind, with_sync_kind: bool = true;
    }
}

impl HistorySettings {
    /// The same settings for a world with this many units to the metre, such as 100 pixels.
    pub fn scaled(self, units_per_metre: f32) -> Result<Self, SettingError> {
        SettingError::positive("units_per_metre", units_per_metre)?;
        self.with_velocity_threshold(self.velocity_threshold * units_per_metre)
    }
}

/// History correction: compare each snapshot with what the replica did *at the snapshot's time*, and
/// carry the difference forward to now. The replica's own simulation supplies the bounces in between.
///
/// The physics is corrected at once. The jump is hidden in a render offset that decays, so draw the body
/// at [`pose`](Self::pose). At most 64 past states are kept, and none for a sleeping body.
///
/// Of the context's tuning it uses the deadzones for a resting body, the snap distance as the largest
/// offset, and the times that tell a stalled stream.
///
/// ```
/// use snapwire::D2;
/// use snapwire::correct::{History, HistorySettings};
///
/// let pixels = HistorySettings::default().scaled(100.0)?;
/// let crate_follower = History::<D2>::new([0.0, 981.0]).with_settings(pixels);
/// # Ok::<(), snapwire::SettingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct History<D: Dim> {
    settings: HistorySettings,
    gravity: D::Vector,
    feed: Feed,
    trail: Trail,
    push: replay::Push,
    offset: Offset,
    /// The age on arrival of the last moving snapshot.
    link_delay: Option<Duration>,
    /// How long the replica has disagreed with a resting snapshot.
    astray: Duration,
    target: Option<Kinematics>,
}

impl<D: Dim> History<D> {
    /// An empty history with the default settings, for a world with this gravity.
    pub fn new(gravity: D::Vector) -> Self {
        Self {
            settings: HistorySettings::default(),
            gravity,
            feed: Feed::default(),
            trail: Trail::default(),
            push: replay::Push::default(),
            offset: Offset::default(),
            link_delay: None,
            astray: Duration::ZERO,
            target: None,
        }
    }

    /// The same with these settings.
    #[must_use]
    pub fn with_settings(self, settings: HistorySettings) -> Self {
        Self { settings, ..self }
    }

    /// The settings in force.
    pub fn settings(&self) -> &HistorySettings {
        &self.settings
    }

    /// Changes the world's gravity. One that is not finite counts as none.
    pub fn set_gravity(&mut self, gravity: D::Vector) {
        self.gravity = gravity;
    }

    /// The pose to draw: the body's, plus what is left of the render offset.
    pub fn pose<B: Body<Dim = D> + ?Sized>(&self, body: &B) -> Pose<D> {
        let pose = Pose::of(body);
        if self.offset == Offset::default() {
            return pose;
        }
        let rotation = rotated(unit_rotation::<D>(pose.rotation), self.offset.rotation);
        Pose::lower(lift_vector::<D>(pose.position) + self.offset.position, rotation)
    }

    /// Where the last call took the owner to be.
    pub fn target(&self) -> Option<Pose<D>> {
        self.target.map(|target| target.pose())
    }

    /// Forgets the past and the render offset, and keeps the settings.
    pub fn reset(&mut self) {
        *self = Self::new(self.gravity).with_settings(self.settings);
    }

    /// Records the replica's state, and corrects it if a snapshot has come. Call it on every tick.
    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let mut body = Access::new(body);
        let outcome = match self.feed.observe(state, ctx).filter(|_| body.kind != BodyKind::Static) {
            Some(snapshot) => {
                if self.settings.sync_kind && body.adopt(state) {
                    self.trail.clear();
                }
                self.follow(&mut body, &snapshot, ctx)
            }
            None => CorrectionOutcome::None,
        };
        self.offset.decay(ctx.dt, self.settings.smoothing);
        outcome
    }

    fn follow<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let gravity = body.gravity(lift_vector::<D>(self.gravity));
        if snapshot.fresh && snapshot.gap.is_some() && !snapshot.motion.is_still() {
            self.link_delay = Some(ctx.age.min(self.settings.window));
        }
        if ctx.snap || !body.local.is_finite() {
            return self.snap(body, snapshot, gravity, ctx);
        }
        if !body.is_dynamic() {
            return self.follow_kinematic(body, snapshot, ctx);
        }
        self.target = Some(body.local);
        self.trail.record(self.feed.now, body.local, body.asleep, self.settings.window.as_secs_f64());

        if snapshot.fresh && !snapshot.asleep {
            self.astray = Duration::ZERO;
            let next = replay::reconcile(self, snapshot, gravity, ctx);
            self.apply(body, &next, snapshot.motion.is_still(), ctx)
        } else if is_stalled(ctx) && !(snapshot.asleep && body.asleep) {
            CorrectionOutcome::Coast
        } else if snapshot.motion.is_still() {
            self.hold(body, snapshot, ctx)
        } else {
            replay::keep_pushing(self, body, ctx);
            CorrectionOutcome::None
        }
    }

    fn snap<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        gravity: Vec3,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let age = ctx.age.min(self.settings.window).as_secs_f32();
        let target = replay::extrapolate(&snapshot.motion, age, gravity);
        if !target.is_finite() {
            return CorrectionOutcome::None;
        }
        self.trail.clear();
        self.push = replay::Push::default();
        self.offset = Offset::default();
        self.astray = if snapshot.asleep { Duration::MAX } else { Duration::ZERO };
        self.target = Some(target);
        body.jump(&target, snapshot.asleep)
    }

    /// Gives the body the state that a new snapshot led to.
    fn apply<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        next: &Kinematics,
        snapshot_is_still: bool,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        if !next.is_finite() {
            self.trail.clear();
            return CorrectionOutcome::None;
        }
        self.target = Some(*next);
        let (distance, angle) = (ctx.tuning.deadzone() * NOISE, ctx.tuning.rotation_deadzone() * NOISE);
        let mut written = *next;
        let mut outcome = CorrectionOutcome::None;
        if Offset::between(&body.local, next).is_within(distance, angle) {
            written = Kinematics { linear: next.linear, angular: next.angular, ..body.local };
        } else {
            outcome = self.move_body(body, next, ctx);
        }
        if outcome != CorrectionOutcome::None || !(body.asleep && snapshot_is_still) {
            body.set_velocities(next.linear, next.angular);
            body.wake_if_asleep();
        }
        self.trail.amend_latest(written);
        outcome
    }

    /// A resting owner sends nothing more, so its snapshot stays true however old it gets. Yet a replica
    /// that sets off may only be ahead of the news, so it is put back only once that is overdue.
    fn hold<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let (rest, tuning) = (&snapshot.motion, &ctx.tuning);
        let error = Offset::between(&body.local, rest);
        let near = error.is_within(tuning.deadzone(), tuning.rotation_deadzone());
        self.push = replay::Push::default();
        self.target = Some(*rest);
        if near && (body.asleep || !snapshot.asleep) {
            self.astray = Duration::ZERO;
            return CorrectionOutcome::None;
        }
        self.astray = if snapshot.fresh { Duration::MAX } else { self.astray.saturating_add(ctx.dt) };
        let link_delay = self.link_delay.unwrap_or(self.settings.window / 4);
        if self.astray <= self.settings.rest_grace.saturating_add(link_delay) {
            return CorrectionOutcome::None;
        }

        self.trail.clear();
        let mut outcome = CorrectionOutcome::Sleep;
        if !near {
            outcome = self.move_body(body, rest, ctx);
        }
        if snapshot.asleep {
            body.put_to_sleep();
        } else {
            body.stop();
        }
        outcome
    }

    /// No engine moves a kinematic body, so the straight line from the snapshot is all there is to go by.
    fn follow_kinematic<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let at =
            |age: Duration| snapshot.motion.advanced(age.min(self.settings.window).as_secs_f32(), Vec3::ZERO);
        let (target, mut goal) = (at(ctx.age), at(ctx.age.saturating_add(ctx.dt)));
        let mut error = Offset::default();
        if !error.absorb(&body.local, &target, ctx.tuning.snap_distance()) {
            return self.snap(body, snapshot, Vec3::ZERO, ctx);
        }
        self.target = Some(target);
        // It pushes other bodies, so here the body itself is eased rather than its picture.
        if !(goal.is_still()
            && error.is_within(ctx.tuning.deadzone() * NOISE, ctx.tuning.rotation_deadzone()))
        {
            error.decay(ctx.dt, self.settings.smoothing);
            goal = error.applied_to(&goal);
        }
        body.drive(&goal, snapshot.asleep, ctx)
    }

    /// Writes the pose, and hides the jump unless it is above the snap distance.
    fn move_body<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        next: &Kinematics,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        body.set_position(next.position);
        body.set_rotation(next.rotation);
        let hidden = self.offset.absorb(&body.local, next, ctx.tuning.snap_distance());
        if hidden { CorrectionOutcome::Blend } else { CorrectionOutcome::Snap }
    }
}
