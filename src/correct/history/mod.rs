mod dash;
mod departure;
mod estimator;
mod picture;
mod push;
mod replay;
mod restraint;
mod settings;
mod trail;

use std::time::Duration;

use dash::Dash;
use estimator::{Estimator, Scales};
use glam::Vec3;
use picture::Picture;
use push::Push;
use replay::free_acceleration;
pub use settings::HistorySettings;

use super::access::Access;
use super::agreement::Agreement;
use super::chase::Chase;
use super::easing::{CATCH_UP, Easing};
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::probe::Probe;
use super::settling::Settling;
use super::{Body, BodyKind, CorrectionOutcome, Pose};
use crate::state::math::lift_vector;
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// A difference below this share of the deadzone is quantisation noise. Writing it would keep the body
/// awake and throw away the solver's contacts.
const NOISE: f32 = 0.1;
/// A change of velocity of this many snap distances a second is a bounce, however high the threshold is set.
const BOUNCE: f32 = 0.375;
/// A move of more than this many deadzones may lead through a wall.
const LONG_MOVE: f32 = 4.0;
/// The wait for news at 20 snapshots a second, in seconds, which the default `rest_grace` allows for already.
const USUAL_WAIT: f32 = 0.15;

/// History correction: compare each snapshot with what the replica did *at the snapshot's time*, and
/// carry the difference forward to now. The replica's own simulation supplies the bounces in between.
///
/// The physics is corrected at once. The jump is hidden in a render offset that decays, so draw the body
/// at [`pose`](Self::pose). At most 64 past ticks are kept.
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
    estimator: Estimator,
    agreement: Agreement,
    picture: Picture,
    dash: Option<Dash>,
    has_snapped: bool,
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
            estimator: Estimator::default(),
            agreement: Agreement::default(),
            picture: Picture::default(),
            dash: None,
            has_snapped: false,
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

    /// Changes the settings from the next tick on.
    pub fn set_settings(&mut self, settings: HistorySettings) {
        self.settings = settings;
    }

    /// Changes the world's gravity. One that is not finite counts as none.
    pub fn set_gravity(&mut self, gravity: D::Vector) {
        self.gravity = gravity;
    }

    /// The pose to draw: the body's, plus what is left of the render offset.
    pub fn pose<B: Body<Dim = D> + ?Sized>(&self, body: &B) -> Pose<D> {
        if self.picture.offset.is_zero() {
            Pose::of(body)
        } else {
            self.drawn(&Kinematics::of_body(body)).pose()
        }
    }

    /// The same for a body's state. Both positions are the origin's.
    pub(super) fn drawn(&self, body: &Kinematics) -> Kinematics {
        let center = self.feed.center();
        self.picture.of(&body.shifted(center), self.estimator.departure.as_ref()).shifted(-center)
    }

    /// Where the last correction estimated the owner to be.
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
        let scales = self.scales(&body, ctx);
        self.record(&mut body, &scales);
        let mut outcome = CorrectionOutcome::None;
        let mut motion = body.local;
        if let Some(snapshot) = snapshot {
            if self.settings.sync_kind() && body.adopt(state, ctx) {
                self.estimator.forget();
            }
            outcome = self.follow(&mut body, &snapshot, ctx);
            self.estimator.last_velocity = snapshot.motion.linear;
            motion = self.estimator.departure.as_ref().map_or(snapshot.motion, |departure| departure.state);
        }
        self.probe = body.probe;
        self.picture.ease(&motion, self.feed.pace, self.settings.smoothing(), ctx);
        outcome
    }

    fn window(&self) -> f32 {
        self.settings.window().as_secs_f32()
    }

    fn scales<B: Body<Dim = D> + ?Sized>(&self, body: &Access<B>, ctx: &NetworkApplyContext) -> Scales {
        let velocity_threshold = self.settings.velocity_threshold();
        Scales {
            gravity: body.gravity(lift_vector::<D>(self.gravity)),
            window: self.window(),
            velocity_threshold,
            bounce: velocity_threshold.min(BOUNCE * ctx.tuning.snap_distance()),
            deadzone: ctx.tuning.deadzone(),
        }
    }

    /// Takes note of the last step.
    fn record<B: Body<Dim = D> + ?Sized>(&mut self, body: &mut Access<B>, scales: &Scales) {
        let (now, span) = (self.feed.clock.now, self.feed.clock.elapsed);
        if span == 0.0 {
            return;
        }
        let dash = self.dash.take();
        if !(body.is_dynamic() && body.local.is_finite()) {
            self.estimator.forget();
        } else if let Some(dash) = dash {
            body.local.linear = dash.finish(body.local.linear, scales.gravity, span);
            body.set_velocities(body.local.linear, body.local.angular);
            let undone =
                self.estimator.departure.take().map(|departure| departure.undone_move(&body.local, span));
            self.picture.uncover(&undone.unwrap_or_default());
        } else if body.is_sound_asleep() {
            self.estimator.rest(now, body.local, scales.window);
        } else {
            self.picture.uncover(&self.estimator.arrive(&body.local, now, span, scales));
        }
    }

    fn follow<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        if ctx.snap || !body.local.is_finite() {
            return self.snap(body, snapshot, ctx);
        }
        if !body.is_dynamic() {
            return self.follow_kinematic(body, snapshot, ctx);
        }
        self.target = Some(body.local);
        let dt = ctx.dt.as_secs_f32();
        // A replica that has been corrected is only nearly right, and a replay does better than that.
        let is_right = self.agreement.holds_from_rest(&body.local, snapshot, &self.feed, ctx);
        let is_news = snapshot.fresh && !snapshot.asleep;
        if is_news {
            self.settling = Settling::default();
        }
        let is_outrun = || snapshot.is_outrun_by(&body.local, self.window(), ctx.tuning.deadzone());
        if is_news && !is_right && !is_outrun() && !self.is_too_early_to_judge(&body.local, snapshot, ctx) {
            self.agreement.end();
            let guess = self.estimator.reconcile(&body.local, snapshot, &self.feed, &self.scales(body, ctx));
            return self.apply(body, &guess, snapshot, ctx);
        }
        // A replica that is only held asleep by force would otherwise fall whenever one keep-alive is lost.
        if should_coast(ctx) && !(snapshot.asleep && (body.asleep || self.settling.is_forced)) {
            self.estimator.depart(&body.local, body.local, dt);
            return CorrectionOutcome::Coast;
        }
        if snapshot.motion.is_still() && !is_right {
            return self.hold(body, snapshot, ctx);
        }
        let pushed = self.estimator.push.advance(dt);
        let next = Kinematics { linear: body.local.linear + pushed, ..body.local };
        if pushed != Vec3::ZERO {
            body.set_velocities(next.linear, next.angular);
        }
        self.estimator.depart(&body.local, next, dt);
        CorrectionOutcome::None
    }

    /// A body that was simulated before it was followed, as by its last owner, knows better than an arc. While it
    /// may have come from the snapshot, it is left alone until its recorded steps reach back that far.
    fn is_too_early_to_judge(
        &self,
        local: &Kinematics,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> bool {
        if self.has_snapped || self.feed.clock.now >= f64::from(snapshot.age.min(self.window())) {
            return false;
        }
        let by_gravity = lift_vector::<D>(self.gravity).length() * snapshot.age;
        let speed = local.linear.length().max(snapshot.motion.linear.length()) + by_gravity;
        let distance = local.position.distance(snapshot.motion.position);
        !local.is_still() && distance <= 2.0 * speed * snapshot.age + ctx.tuning.deadzone()
    }

    fn snap<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let acceleration = free_acceleration(&snapshot.motion, self.scales(body, ctx).gravity, Vec3::ZERO);
        let guess = snapshot.motion.advanced(snapshot.age.min(self.window()), acceleration);
        if !guess.is_finite() {
            return CorrectionOutcome::None;
        }
        let (target, dash) = self.route(body, snapshot.motion.position, &guess, ctx);
        self.has_snapped = true;
        self.agreement.end();
        self.estimator.forget();
        self.estimator.depart(&target, target, ctx.dt.as_secs_f32());
        self.picture = Picture::default();
        self.settling = if snapshot.asleep { Settling::OVERDUE } else { Settling::default() };
        self.target = Some(target);
        self.dash = dash;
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
            self.estimator.forget();
            return CorrectionOutcome::None;
        }
        let (mut next, dash) = self.route(body, snapshot.motion.position, guess, ctx);
        self.target = Some(next);
        let (distance, angle) = (ctx.tuning.deadzone() * NOISE, ctx.tuning.rotation_deadzone() * NOISE);
        let is_steady =
            [self.estimator.last_velocity, body.local.linear].iter().any(|&it| snapshot.keeps(it));
        self.picture.note_cause(is_steady, ctx.tuning.deadzone());
        let mut outcome = CorrectionOutcome::None;
        if Offset::between(&body.local, &next).is_within(distance, angle) {
            next = Kinematics { linear: next.linear, angular: next.angular, ..body.local };
        } else {
            let lag =
                if is_steady { snapshot.motion.linear.length() * longest_stall(snapshot, ctx) } else { 0.0 };
            outcome = self.move_body(body, &next, ctx.tuning.snap_distance() + lag);
        }
        if outcome == CorrectionOutcome::None && body.asleep && snapshot.motion.is_still() {
            next = body.local;
        } else {
            next.linear += self.estimator.push.advance(ctx.dt.as_secs_f32());
            body.set_velocities(next.linear, next.angular);
            body.wake_if_asleep();
        }
        self.estimator.depart(&body.local, next, ctx.dt.as_secs_f32());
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
        self.estimator.push = Push::default();
        self.target = Some(*rest);
        if snapshot.fresh && !snapshot.is_repeat {
            self.settling = Settling::OVERDUE;
        }
        let agrees = near && (body.is_sound_asleep() || !snapshot.asleep);
        let wait = Duration::try_from_secs_f32(self.feed.news_time() - USUAL_WAIT).unwrap_or_default();
        let grace = self.settings.rest_grace().saturating_add(wait);
        if !self.settling.is_overdue(agrees, ctx.dt, grace) {
            self.estimator.depart(&body.local, body.local, ctx.dt.as_secs_f32());
            return CorrectionOutcome::None;
        }

        let mut outcome = CorrectionOutcome::Sleep;
        if !near {
            outcome = self.move_body(body, rest, tuning.snap_distance());
        }
        if snapshot.asleep {
            body.put_to_sleep();
        } else {
            body.stop();
        }
        let held = if near { body.local.stopped() } else { *rest };
        self.estimator.rest(self.feed.clock.now, held, self.window());
        self.estimator.depart(&held, held, ctx.dt.as_secs_f32());
        outcome
    }

    /// No engine moves a kinematic body, so the straight line from the snapshot is all there is to go by.
    fn follow_kinematic<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        snapshot: &Snapshot,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let target = snapshot.motion.advanced(snapshot.age.min(self.window()), Vec3::ZERO);
        let behind = snapshot.age.min(self.window()) + longest_stall(snapshot, ctx);
        let reach = ctx.tuning.snap_distance() + self.feed.pace * behind;
        if !Offset::between(&target, &body.local).is_within(reach, f32::MAX) {
            return self.snap(body, snapshot, ctx);
        }
        self.target = Some(target);
        let easing = Easing::new(self.settings.smoothing().as_secs_f32(), CATCH_UP, ctx.dt, &ctx.tuning);
        let ahead = (self.window() - snapshot.age).min(ctx.dt.as_secs_f32()).max(0.0);
        let chase = Chase { visited: snapshot.motion.position, target, ahead, asleep: snapshot.asleep };
        chase.run(
            body,
            |error, headway| easing.with_headway(headway).apply(error, &target, self.feed.pace),
            ctx,
        )
    }

    /// Writes the pose, and hides the jump unless it is above the `limit`.
    fn move_body<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut Access<B>,
        next: &Kinematics,
        limit: f32,
    ) -> CorrectionOutcome {
        body.set_pose(next);
        let hidden = self.picture.offset.absorb(&body.local, next, limit);
        if hidden { CorrectionOutcome::Blend } else { CorrectionOutcome::Snap }
    }
}

/// The seconds for which a body may have stood at the end of its window, waiting for this snapshot. What it
/// lags by for that is no reason to snap.
fn longest_stall(snapshot: &Snapshot, ctx: &NetworkApplyContext) -> f32 {
    snapshot.gap.unwrap_or_default().min(2.0 * ctx.tuning.coast_max().as_secs_f32())
}
