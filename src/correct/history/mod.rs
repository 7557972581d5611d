mod dash;
mod departure;
mod push;
mod replay;
mod trail;

use std::time::Duration;

use dash::Dash;
use departure::Departure;
use glam::Vec3;
use push::{Accelerations, Push};
use replay::Replay;
use trail::Trail;

use super::access::Access;
use super::chase::Chase;
use super::easing::{CATCH_UP, Easing};
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::probe::Probe;
use super::settings::settings;
use super::settling::Settling;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::math::lift_vector;
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState, SettingError};

macro_rules! knob {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f32> =
            std::sync::LazyLock::new(|| std::env::var($name).map_or($default, |v| v.parse().unwrap()));
        *VALUE
    }};
}
pub(crate) use knob;

/// A difference below this share of the deadzone is quantisation noise. Writing it would keep the body
/// awake and throw away the solver's contacts.
const NOISE: f32 = 0.1;
/// The render offset decays faster by its multiple of this share of the snap distance. A body that was
/// kicked then catches up briskly, while small corrections stay too slow to see.
const BRISK_OFFSET: f32 = 0.05;
/// A change of velocity of this many snap distances a second is a bounce, however high the threshold is set.
const BOUNCE: f32 = 0.375;
/// A move of more than this many deadzones may lead through a wall.
const LONG_MOVE: f32 = 4.0;
/// The time in seconds for which a body's speed is remembered.
const PACE_TIME: f32 = 0.25;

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
    feed: Feed<D>,
    probe: Probe,
    trail: Trail,
    departure: Option<Departure>,
    dash: Option<Dash>,
    has_snapped: bool,
    push: Push,
    /// The velocity of the snapshot before.
    last_velocity: Vec3,
    offset: Offset,
    /// The share of the last move that the offset still hides.
    hidden_share: f32,
    /// The highest speed that the body has had of late.
    pace: f32,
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
            probe: Probe::Idle,
            trail: Trail::default(),
            departure: None,
            dash: None,
            has_snapped: false,
            push: Push::default(),
            last_velocity: Vec3::ZERO,
            offset: Offset::default(),
            hidden_share: 0.0,
            pace: 0.0,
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
        if self.offset.is_zero() {
            return Pose::of(body);
        }
        self.drawn(&Kinematics::of_body(body)).pose()
    }

    /// The same for a body's state. Both positions are the origin's.
    pub(super) fn drawn(&self, body: &Kinematics) -> Kinematics {
        if self.offset.is_zero() {
            return *body;
        }
        let local = body.shifted(self.feed.center());
        let stepped =
            self.departure.filter(|departure| departure.state.position.distance(local.position) > 1e-5);
        let undone = stepped.map(|departure| departure.undone_move(&local, departure.dt));
        self.offset_without(&undone.unwrap_or_default()).applied_to(&local).shifted(-self.feed.center())
    }

    /// A move that the engine took back needs no hiding.
    fn offset_without(&self, undone: &Offset) -> Offset {
        let offset = Offset {
            position: self.offset.position - undone.position * self.hidden_share,
            rotation: self.offset.rotation - undone.rotation * self.hidden_share,
        };
        if offset.is_within(f32::MAX, f32::MAX) { offset } else { self.offset }
    }

    /// Where the last call took the owner to be.
    pub fn target(&self) -> Option<Pose<D>> {
        self.target.map(|target| self.feed.pose(&target))
    }

    /// Forgets the past and the render offset, and keeps the settings.
    pub fn reset(&mut self) {
        *self = Self { probe: self.probe, ..Self::new(self.gravity).with_settings(self.settings) };
    }

    /// Records the replica's state, and corrects it if a snapshot has come. Call it on every tick.
    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let mut body = Access::new(body).resume(self.probe, ctx);
        let snapshot = self.feed.observe(state, body.center, ctx).filter(|_| body.kind != BodyKind::Static);
        self.record(&mut body);
        let mut outcome = CorrectionOutcome::None;
        let mut motion = body.local;
        if let Some(snapshot) = snapshot {
            if self.settings.sync_kind && body.adopt(state, ctx) {
                self.trail.clear();
                // A body that was let go has only the velocities that it was last driven at.
                self.departure = None;
            }
            outcome = self.follow(&mut body, &snapshot, ctx);
            motion = self.departure.map_or(snapshot.motion, |departure| departure.state);
        }
        self.probe = body.probe;
        self.ease(&motion, ctx);
        outcome
    }

    /// Adds the last step to the trail.
    fn record<B: Body<Dim = D> + ?Sized>(&mut self, body: &mut Access<B>) {
        let (now, span, window) = (self.feed.clock.now, self.feed.clock.elapsed, self.window());
        if span == 0.0 {
            return;
        }
        let departure = self.departure.take();
        if let Some(dash) = self.dash.take().filter(|_| body.is_dynamic()) {
            body.local.linear =
                dash.finish(body.local.linear, body.gravity(lift_vector::<D>(self.gravity)), span);
            body.set_velocities(body.local.linear, body.local.angular);
        } else if body.is_sound_asleep() {
            self.trail.rest(now, body.local, window);
        } else if let Some(departure) = departure.filter(|_| body.is_dynamic() && body.local.is_finite()) {
            let undone = departure.undone_move(&body.local, span);
            self.offset = self.offset_without(&undone);
            self.trail.push(departure.step(&body.local, &undone, now, span), window);
        }
    }

    fn ease(&mut self, motion: &Kinematics, ctx: &NetworkApplyContext) {
        let dt = ctx.dt.as_secs_f32();
        self.pace = motion.linear.length().max(self.pace * (1.0 - dt / PACE_TIME).max(0.0));
        if self.offset.is_zero() {
            return;
        }
        let before = self.offset;
        let haste = 1.0 + (before.position.length() / (BRISK_OFFSET * ctx.tuning.snap_distance())).max(0.0);
        let time = Duration::try_from_secs_f32(self.settings.smoothing.as_secs_f32() / haste)
            .unwrap_or(Duration::MAX);
        Easing::new(time, knob!("CU", 5.0), ctx.dt, &ctx.tuning).apply(&mut self.offset, motion, self.pace);
        let size =
            |offset: &Offset| offset.position.length() + offset.rotation.length() * ctx.tuning.deadzone();
        self.hidden_share = size(&self.offset) / size(&before);
    }

    fn window(&self) -> f32 {
        self.settings.window.as_secs_f32()
    }

    fn follow<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let last_velocity = self.last_velocity;
        self.last_velocity = snapshot.motion.linear;
        if ctx.snap || !body.local.is_finite() {
            return self.snap(body, snapshot, ctx);
        }
        if !body.is_dynamic() {
            return self.follow_kinematic(body, snapshot, ctx);
        }
        self.target = Some(body.local);
        if snapshot.fresh && !snapshot.asleep {
            self.settling = Settling::default();
            if self.is_unjudged(&body.local, snapshot, ctx) {
                self.depart(body, body.local, ctx);
                return CorrectionOutcome::None;
            }
            let next = self.reconcile(body, snapshot, last_velocity, ctx);
            return self.apply(body, &next, snapshot, ctx);
        }
        if should_coast(ctx) && !(snapshot.asleep && (body.asleep || self.settling.is_forced)) {
            // A replica that is only held asleep by force would otherwise fall whenever one keep-alive is lost.
            self.depart(body, body.local, ctx);
            return CorrectionOutcome::Coast;
        }
        if snapshot.motion.is_still() {
            return self.hold(body, snapshot, ctx);
        }
        let pushed = self.push.advance(ctx.dt.as_secs_f32());
        let next = Kinematics { linear: body.local.linear + pushed, ..body.local };
        if pushed != Vec3::ZERO {
            body.set_velocities(next.linear, next.angular);
        }
        self.depart(body, next, ctx);
        CorrectionOutcome::None
    }

    /// A body that was simulated before it was followed, as by its last owner, knows better than a straight line.
    /// While it may have come from the snapshot, it is left alone until the trail reaches back that far.
    fn is_unjudged(&self, local: &Kinematics, snapshot: &Snapshot, ctx: &NetworkApplyContext) -> bool {
        let owner = &snapshot.motion;
        let [slower, faster] =
            [f32::min, f32::max].map(|pick| pick(local.linear.length(), owner.linear.length()));
        !self.has_snapped
            && self.feed.clock.now < f64::from(snapshot.age.min(self.window()))
            && slower > 0.5 * faster
            && local.position.distance(owner.position) <= 2.0 * faster * snapshot.age + ctx.tuning.deadzone()
    }

    fn depart<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &Access<B>,
        state: Kinematics,
        ctx: &NetworkApplyContext,
    ) {
        self.departure = Some(Departure::new(&body.local, state, self.trail.latest(), ctx.dt.as_secs_f32()));
    }

    fn replay<B: Body<Dim = D> + ?Sized>(&self, body: &Access<B>, ctx: &NetworkApplyContext) -> Replay {
        let velocity_threshold = self.settings.velocity_threshold;
        Replay {
            gravity: body.gravity(lift_vector::<D>(self.gravity)),
            push: Vec3::ZERO,
            velocity_threshold,
            bounce: velocity_threshold.min(BOUNCE * ctx.tuning.snap_distance()),
            shares_forces: false,
        }
    }

    /// The state that a new snapshot leads to now.
    fn reconcile<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &Access<B>,
        snapshot: &Snapshot,
        last_velocity: Vec3,
        ctx: &NetworkApplyContext,
    ) -> Kinematics {
        let mut replay = self.replay(body, ctx);
        let now = self.feed.clock.now;
        let time = now - f64::from(snapshot.age.min(self.window()));
        let mut owner = snapshot.motion;
        let gap = snapshot.gap.map(|gap| gap.min(2.0 * self.feed.interval()));
        let engine = gap.and_then(|gap| self.trail.mean_acceleration(time - f64::from(gap), time));
        match gap.zip(engine) {
            Some((gap, engine)) if self.feed.has_linear() => {
                let measured = Accelerations { owner: (owner.linear - last_velocity) / gap, engine };
                self.push.observe(measured, replay.gravity, self.feed.interval(), replay.bounce);
                let unexplained = measured.owner.distance(engine + self.push.acceleration);
                replay.shares_forces = unexplained < knob!("SF", 4.0) * replay.bounce;
            }
            Some((gap, engine)) => {
                // A chord gives the velocity in the middle of its interval.
                let is_smooth = engine.distance(replay.gravity).min(engine.length()) * gap < replay.bounce;
                let acceleration = if is_smooth { engine } else { replay.free_acceleration(&owner) };
                owner.linear += acceleration * (0.5 * gap.min(0.1));
                self.push = Push::default();
            }
            None => self.push = Push::default(),
        }
        replay.push = self.push.acceleration;
        replay.run(&self.trail, &owner, time, now)
    }

    fn snap<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let visited = snapshot.motion.position;
        let acceleration = self.replay(body, ctx).free_acceleration(&snapshot.motion);
        let guess = snapshot.motion.advanced(snapshot.age.min(self.window()), acceleration);
        if !guess.is_finite() {
            return CorrectionOutcome::None;
        }
        let (target, dash) = self.route(body, visited, &guess, ctx);
        self.has_snapped = true;
        self.trail.clear();
        self.push = Push::default();
        self.offset = Offset::default();
        self.settling = if snapshot.asleep { Settling::OVERDUE } else { Settling::default() };
        self.target = Some(target);
        self.dash = dash;
        self.departure = Some(Departure::new(&target, target, None, ctx.dt.as_secs_f32()));
        body.jump(&dash.map_or(target, |dash| dash.launch), snapshot.asleep)
    }

    /// Keeps a `guess` on the same side of the scenery as a place that the owner has `visited`.
    fn route<B: Body<Dim = D> + ?Sized>(
        &self,
        body: &Access<B>,
        visited: Vec3,
        guess: &Kinematics,
        ctx: &NetworkApplyContext,
    ) -> (Kinematics, Option<Dash>) {
        let is_long = |from: Vec3| from.distance(guess.position) > LONG_MOVE * ctx.tuning.deadzone();
        if !is_long(visited) || !(ctx.snap || is_long(body.local.position)) {
            return (*guess, None);
        }
        match body.reach(visited, guess.position) {
            Some(position) => (Kinematics { position, ..*guess }, None),
            None if body.has_ccd && body.is_dynamic() => {
                (*guess, Dash::new(visited, guess, ctx.dt.as_secs_f32()))
            }
            None => (*guess, None),
        }
    }

    /// Gives the body the state that a new snapshot led to.
    fn apply<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        guess: &Kinematics,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        if !guess.is_finite() {
            self.trail.clear();
            return CorrectionOutcome::None;
        }
        let (mut next, dash) = self.route(body, snapshot.motion.position, guess, ctx);
        self.target = Some(next);
        let (distance, angle) = (ctx.tuning.deadzone() * NOISE, ctx.tuning.rotation_deadzone() * NOISE);
        let mut outcome = CorrectionOutcome::None;
        if Offset::between(&body.local, &next).is_within(distance, angle) {
            next = Kinematics { linear: next.linear, angular: next.angular, ..body.local };
        } else {
            outcome = self.move_body(body, &next, ctx);
        }
        if outcome == CorrectionOutcome::None && body.asleep && snapshot.motion.is_still() {
            next = body.local;
        } else {
            next.linear += self.push.advance(ctx.dt.as_secs_f32());
            body.set_velocities(next.linear, next.angular);
            body.wake_if_asleep();
        }
        self.depart(body, next, ctx);
        self.dash = dash;
        if let Some(dash) = dash {
            body.set_position(dash.launch.position);
            body.set_velocities(dash.launch.linear, next.angular);
        }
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
        let grace = self.settings.rest_grace.saturating_add(Duration::from_secs_f32(self.feed.link_delay()));
        if !self.settling.is_overdue(agrees, ctx.dt, grace) {
            self.depart(body, body.local, ctx);
            return CorrectionOutcome::None;
        }

        let mut outcome = CorrectionOutcome::Sleep;
        if !near {
            outcome = self.move_body(body, rest, ctx);
        }
        if snapshot.asleep {
            body.put_to_sleep();
        } else {
            body.stop();
        }
        let held = if near { body.local.stopped() } else { *rest };
        self.trail.clear();
        self.depart(body, held, ctx);
        outcome
    }

    /// No engine moves a kinematic body, so the straight line from the snapshot is all there is to go by.
    fn follow_kinematic<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        self.departure = None;
        let target = snapshot.motion.advanced(snapshot.age.min(self.window()), Vec3::ZERO);
        let reach = ctx.tuning.snap_distance()
            + self.pace.max(target.linear.length()) * snapshot.age.min(self.window());
        if !Offset::between(&target, &body.local).is_within(reach, f32::MAX) {
            return self.snap(body, snapshot, ctx);
        }
        self.target = Some(target);
        let easing = Easing::new(self.settings.smoothing, CATCH_UP, ctx.dt, &ctx.tuning);
        let ahead = (self.window() - snapshot.age).min(ctx.dt.as_secs_f32()).max(0.0);
        let chase = Chase { visited: snapshot.motion.position, target, ahead, asleep: snapshot.asleep };
        chase.run(body, |error, headway| easing.with_headway(headway).apply(error, &target, self.pace), ctx)
    }

    /// Writes the pose, and hides the jump unless it is above the snap distance.
    fn move_body<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        next: &Kinematics,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        body.set_pose(next);
        let hidden = self.offset.absorb(&body.local, next, ctx.tuning.snap_distance());
        if hidden { CorrectionOutcome::Blend } else { CorrectionOutcome::Snap }
    }
}
