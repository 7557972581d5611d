mod push;
mod replay;
mod trail;

use std::time::Duration;

use glam::Vec3;
use push::Push;
use replay::Replay;
use trail::{Sample, Trail};

use super::access::Access;
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::rotation::{rotated, unit_rotation};
use super::settings::settings;
use super::settling::Settling;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::math::lift_vector;
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState, SettingError};

/// A difference below this share of the deadzone is quantisation noise. Writing it would keep the body
/// awake and throw away the solver's contacts.
const NOISE: f32 = 0.1;
/// The render offset decays faster by its multiple of this share of the snap distance. A body that was
/// kicked then catches up briskly, while small corrections stay too slow to see.
const BRISK_OFFSET: f32 = 0.05;

settings! {
    /// The settings of [`History`]. The defaults suit a world in metres.
    HistorySettings {
        /// How far back the body's states are kept, and the furthest that a snapshot is extrapolated.
        /// The default is 500 ms.
        window, with_window: Duration = Duration::from_millis(500);
        /// The difference in velocity above which the owner is taken to have met something that the
        /// replica didn't. The default is 0.75.
        velocity_threshold, with_velocity_threshold: f32 = 0.75, SettingError::non_negative;
        /// The time in which a small render offset shrinks by a factor of e. Large ones shrink faster.
        /// The default is 40 ms.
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
/// offset, and the times that decide when to coast.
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
    push: Push,
    offset: Offset,
    /// The age on arrival of the last moving snapshot.
    link_delay: Option<Duration>,
    settling: Settling,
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
            push: Push::default(),
            offset: Offset::default(),
            link_delay: None,
            settling: Settling::default(),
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

    /// Changes the settings from the next step on.
    pub fn set_settings(&mut self, settings: HistorySettings) {
        self.settings = settings;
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
        let haste = self.offset.position.length() / (BRISK_OFFSET * ctx.tuning.snap_distance());
        self.offset.decay(ctx.dt.as_secs_f32() * (1.0 + haste.max(0.0)), self.settings.smoothing);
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
            self.settling = Settling::default();
            let next = self.reconcile(snapshot, gravity, ctx);
            self.apply(body, &next, snapshot.motion.is_still(), ctx)
        } else if should_coast(ctx) && !(snapshot.asleep && (body.asleep || self.settling.is_forced)) {
            // A replica that is only held asleep by force would otherwise fall whenever one keep-alive is lost.
            CorrectionOutcome::Coast
        } else if snapshot.motion.is_still() {
            self.hold(body, snapshot, ctx)
        } else {
            if let Some(added) = self.push.advance(ctx.dt.as_secs_f32()) {
                body.set_velocities(body.local.linear + added, body.local.angular);
            }
            CorrectionOutcome::None
        }
    }

    /// The state that a new snapshot leads to now.
    fn reconcile(&mut self, snapshot: &Snapshot, gravity: Vec3, ctx: &NetworkApplyContext) -> Kinematics {
        let velocity_threshold = self.settings.velocity_threshold;
        let time = self.feed.now - ctx.age.min(self.settings.window).as_secs_f64();
        let mut state = snapshot.motion;
        let past = self.trail.at(time, state.linear, velocity_threshold * 0.5);
        let local_push = self.push.acceleration;
        match past.zip(snapshot.gap) {
            Some((past, gap)) if self.feed.has_linear() => {
                self.push.observe(state.linear - past.linear, gap, self.feed.interval(), velocity_threshold);
            }
            Some((past, gap)) => {
                // The stream has no velocities. The two paths met at the last snapshot, so how far they
                // have parted tells more than the chord does, which is blind to arcs and bounces.
                let parting = (state.position - past.position) / gap;
                if parting.length() <= velocity_threshold {
                    state.linear = past.linear + parting;
                } else {
                    state.linear =
                        replay::extrapolate(&state, gap.min(0.1) / 2.0, gravity, Vec3::ZERO).linear;
                }
            }
            None => self.push = Push::default(),
        }
        let replay = Replay { gravity, local_push, owner_push: self.push.acceleration, velocity_threshold };
        replay.run(&mut self.trail, Sample { time, state }, past)
    }

    fn snap<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        gravity: Vec3,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let age = ctx.age.min(self.settings.window).as_secs_f32();
        let target = replay::extrapolate(&snapshot.motion, age, gravity, Vec3::ZERO);
        if !target.is_finite() {
            return CorrectionOutcome::None;
        }
        self.trail.clear();
        self.push = Push::default();
        self.offset = Offset::default();
        self.settling = if snapshot.asleep { Settling::OVERDUE } else { Settling::default() };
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
            let pushed = self.push.advance(ctx.dt.as_secs_f32()).unwrap_or_default();
            body.set_velocities(next.linear + pushed, next.angular);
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
        self.push = Push::default();
        self.target = Some(*rest);
        if snapshot.fresh && !snapshot.is_repeat {
            self.settling = Settling::OVERDUE;
        }
        let agrees = near && (body.is_sound_asleep() || !snapshot.asleep);
        let grace =
            self.settings.rest_grace.saturating_add(self.link_delay.unwrap_or(self.settings.window / 4));
        if !self.settling.is_overdue(agrees, ctx.dt, grace) {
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
            error.decay(ctx.dt.as_secs_f32(), self.settings.smoothing);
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
