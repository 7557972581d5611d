mod equations;
mod hooks;
mod impact;
mod lag;
mod settings;
mod stall;
mod step;

use std::time::Duration;

use glam::Vec3;
use hooks::InstalledHooks;
pub use hooks::{ErrorBand, ForecastDiagnostics, ForecastHooks};
use impact::{Contact, ImpactWindow};
use lag::Lag;
pub use settings::{CorrectionType, DeadzoneMode, ForecastSettings, GravityMode, StallHeuristic};
use stall::Stall;
use step::Step;

use super::access::Access;
use super::agreement::Agreement;
use super::feed::{Feed, Snapshot};
use super::kinematics::{Kinematics, should_coast};
use super::offset::Offset;
use super::probe::Probe;
use super::settling::Settling;
use super::{Body, BodyKind, CorrectionOutcome, Interpolation, Pose};
use crate::state::math::lift_vector;
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// A change of velocity of this many snap distances a second, in one step, is a hard contact.
const HARD_CONTACT: f32 = 2.5;

/// Forecast correction: on every tick, extrapolate the snapshot to now, judge the error, and steer the
/// body toward the target by its velocity. It follows the behaviour that Photon documents for Fusion 2's
/// Forecast Physics, with equations of its own.
///
/// Of the context's tuning, it uses only the times that decide when to coast.
///
/// ```
/// use snapwire::D3;
/// use snapwire::correct::{Forecast, ForecastSettings};
///
/// let settings = ForecastSettings::default().for_diameter(0.6)?;
/// let mut ball = Forecast::<D3>::new([0.0, -9.81, 0.0]).with_settings(settings);
/// ball.open_impact_window(); // The player kicked it here first.
/// # Ok::<(), snapwire::SettingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Forecast<D: Dim> {
    settings: ForecastSettings,
    gravity: D::Vector,
    enabled: bool,
    hooks: Option<InstalledHooks<D>>,
    feed: Feed<D>,
    probe: Probe,
    agreement: Agreement,
    /// The body's velocity on the last tick.
    last_velocity: Vec3,
    lag: Lag,
    stall: Stall,
    impact: ImpactWindow,
    settling: Settling,
    /// Whether the body was given the sleeping snapshot's pose.
    placed: bool,
    is_rushing: bool,
    diagnostics: Option<ForecastDiagnostics<D>>,
    /// Only while switched off.
    interpolation: Option<Box<Interpolation<D>>>,
}

impl<D: Dim> Forecast<D> {
    /// A forecast with the default settings, for a world with this gravity.
    pub fn new(gravity: D::Vector) -> Self {
        Self {
            settings: ForecastSettings::default(),
            gravity,
            enabled: true,
            hooks: None,
            feed: Feed::default(),
            probe: Probe::Idle,
            agreement: Agreement::default(),
            last_velocity: Vec3::ZERO,
            lag: Lag::default(),
            stall: Stall::default(),
            impact: ImpactWindow::default(),
            settling: Settling::default(),
            placed: false,
            is_rushing: false,
            diagnostics: None,
            interpolation: None,
        }
    }

    /// The same with these settings.
    #[must_use]
    pub fn with_settings(self, settings: ForecastSettings) -> Self {
        Self { settings, ..self }
    }

    /// The same with some stages replaced by the application's. Each clone of the forecast gets a clone of
    /// the hooks, so they also work through a [`Follower`](super::Follower) that is copied for each body.
    ///
    /// ```
    /// use snapwire::correct::{Follower, Forecast, ForecastHooks};
    /// use snapwire::{D2, NetworkApplyContext, RigidBodyNetState};
    ///
    /// #[derive(Clone)]
    /// struct AboveGround;
    ///
    /// impl ForecastHooks<D2> for AboveGround {
    ///     fn extrapolate(
    ///         &mut self,
    ///         _remote: &RigidBodyNetState<D2>,
    ///         mut proposed: RigidBodyNetState<D2>,
    ///         _ctx: &NetworkApplyContext,
    ///     ) -> RigidBodyNetState<D2> {
    ///         proposed.position[1] = proposed.position[1].max(0.5);
    ///         proposed
    ///     }
    /// }
    ///
    /// let follower = Follower::from(Forecast::new([0.0, -9.81]).with_hooks(AboveGround));
    /// ```
    #[must_use]
    pub fn with_hooks(mut self, hooks: impl ForecastHooks<D> + Clone + Send + Sync + 'static) -> Self {
        self.set_hooks(hooks);
        self
    }

    /// Changes the hooks from the next tick on. `()` replaces no stage.
    pub fn set_hooks(&mut self, hooks: impl ForecastHooks<D> + Clone + Send + Sync + 'static) {
        self.hooks = Some(InstalledHooks::new(hooks));
    }

    /// The settings in force.
    pub fn settings(&self) -> &ForecastSettings {
        &self.settings
    }

    /// Changes the settings from the next tick on.
    pub fn set_settings(&mut self, settings: ForecastSettings) {
        self.settings = settings;
    }

    /// Changes the gravity that extrapolation uses. One that is not finite counts as none.
    pub fn set_gravity(&mut self, gravity: D::Vector) {
        self.gravity = gravity;
    }

    /// Switches forecasting on or off for this body. While it or [`ForecastSettings::enabled`] is off,
    /// the body is kinematic and follows by [`Interpolation`], with [`ForecastSettings::interpolation`].
    pub fn set_enabled(&mut self, enabled: bool) {
        self.enabled = enabled;
    }

    /// Whether both switches are on.
    pub fn is_enabled(&self) -> bool {
        self.enabled && self.settings.enabled()
    }

    /// Reports a contact of the last step, with the normal pointing toward this body. If it was fast and
    /// head-on enough, the impact window opens. It leaves out this body's spin, which
    /// [`report_contact_at`](Self::report_contact_at) counts.
    pub fn report_contact(&mut self, normal: D::Vector, other_velocity: D::Vector) {
        self.report_contact_at(D::Vector::default(), normal, other_velocity);
    }

    /// The same as [`report_contact`](Self::report_contact), for the point at `offset` from this body's centre
    /// of mass, in world axes. `other_velocity` is the other body's at that point. The `rapier` module's
    /// `report_contacts` calls this.
    pub fn report_contact_at(&mut self, offset: D::Vector, normal: D::Vector, other_velocity: D::Vector) {
        let contact = Contact {
            normal: lift_vector::<D>(normal),
            offset: lift_vector::<D>(offset),
            other_velocity: lift_vector::<D>(other_velocity),
        };
        self.impact.report(contact, &self.settings);
    }

    /// Pauses correction for a move that was predicted locally, such as a jump. It works like an impact, but the
    /// pause lasts for a round trip.
    pub fn open_impact_window(&mut self) {
        self.impact.open();
    }

    /// What the forecast saw and did on the last tick. It is `None` before the first tick, and while switched off.
    pub fn diagnostics(&self) -> Option<&ForecastDiagnostics<D>> {
        self.diagnostics.as_ref()
    }

    /// The pose that the last tick aimed at.
    pub fn target(&self) -> Option<Pose<D>> {
        let forecast =
            self.diagnostics.map(|report| Pose::new(report.target.position, report.target.rotation));
        forecast.or_else(|| self.interpolation.as_ref()?.target())
    }

    /// Forgets the past, and keeps the settings, switches and hooks.
    pub fn reset(&mut self) {
        let hooks = self.hooks.take();
        let probe = self.interpolation.as_ref().map_or(self.probe, |interpolation| interpolation.probe);
        *self =
            Self { settings: self.settings, enabled: self.enabled, hooks, probe, ..Self::new(self.gravity) };
    }

    /// Corrects the replica. Call it on every tick, before stepping the world.
    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let Some(mut hooks) = self.hooks.take() else {
            return self.correct_with_hooks(body, state, ctx, &mut ());
        };
        let outcome = self.correct_with_hooks(body, state, ctx, hooks.get_mut());
        self.hooks = Some(hooks);
        outcome
    }

    /// The same as [`correct`](Self::correct), with these hooks in place of any that are installed. They
    /// may borrow from the application.
    pub fn correct_with_hooks<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
        hooks: &mut (impl ForecastHooks<D> + ?Sized),
    ) -> CorrectionOutcome {
        if let Some(interpolation) = self.fallback() {
            return interpolation.correct(body, state, ctx);
        }
        let interpolation = self.interpolation.take();
        let probe = interpolation.as_ref().map_or(self.probe, |interpolation| interpolation.probe);
        let mut body = Access::new(body).resume(probe, ctx);
        self.probe = body.probe;
        let snapshot = self.feed.observe(state, body.center, ctx);
        let Some(snapshot) = snapshot.filter(|_| body.kind != BodyKind::Static) else {
            return CorrectionOutcome::None;
        };
        if self.settings.sync_kind() {
            body.adopt(state, ctx);
        } else if interpolation.is_some() {
            body.set_kinematic(state.kinematic, ctx);
        }
        self.placed &= !snapshot.fresh;
        self.impact.notice_stop(&body.local, self.feed.clock.elapsed, &self.settings);

        let lag_speed = (self.lag.pace(ctx.dt) - 1.0) * snapshot.motion.linear.length();
        let target = self.next_target(&body, &snapshot, state, ctx, hooks);
        let report = ForecastDiagnostics {
            remote: *state,
            target,
            velocity_correction: Default::default(),
            similarity: 0.0,
            progress: 0.0,
            stall_time: Duration::ZERO,
            impact_weight: self.impact.advance(ctx.age, ctx.dt, &self.settings),
        };
        let mut step = Step {
            target: Kinematics::of(&target).shifted(body.center),
            body,
            state,
            ctx,
            snapshot,
            report,
            lag_speed,
            was_rushing: self.is_rushing,
            is_rushing: false,
        };
        self.impact.local = step.body.local;
        self.impact.target = step.target;
        let outcome =
            if step.target.is_finite() { self.run(&mut step, hooks) } else { CorrectionOutcome::None };
        self.diagnostics = Some(step.report);
        self.probe = step.body.probe;
        self.is_rushing = step.is_rushing;
        self.last_velocity = step.body.local.linear;
        if matches!(outcome, CorrectionOutcome::Blend | CorrectionOutcome::Snap) {
            self.agreement.end();
        }
        outcome
    }

    /// What moves the body while forecasting is off.
    pub(super) fn fallback(&mut self) -> Option<&mut Interpolation<D>> {
        if self.is_enabled() {
            return None;
        }
        if self.interpolation.is_none() {
            self.reset();
        }
        let interpolation =
            self.interpolation.get_or_insert_with(|| Box::new(Interpolation::after(self.probe)));
        interpolation.set_settings(self.settings.interpolation());
        Some(interpolation)
    }

    /// Extrapolates to local time, less the lag that a snap has left.
    fn next_target<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &Access<B>,
        snapshot: &Snapshot,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
        hooks: &mut (impl ForecastHooks<D> + ?Sized),
    ) -> RigidBodyNetState<D> {
        if ctx.snap {
            self.lag = Lag::default();
        }
        self.lag.observe_speed(snapshot.motion.linear.length());
        let lag = self.lag;
        self.lag.advance(ctx.dt);
        let gravity = body.gravity(lift_vector::<D>(self.gravity));
        let guess = equations::extrapolate(
            snapshot,
            equations::lead(snapshot, &self.settings) - lag.seconds(),
            gravity,
            &self.settings,
        );
        // The engine itself stops a dynamic body, which must go on at the wall's speed in order to bounce.
        let mut proposed =
            if body.is_dynamic() { guess } else { body.short_of_scenery(snapshot.motion.position, guess) };
        proposed.linear *= lag.pace(ctx.dt);
        proposed.angular *= lag.pace(ctx.dt);
        let age = ctx.age.saturating_sub(Duration::try_from_secs_f32(lag.seconds()).unwrap_or(Duration::MAX));
        let proposed = proposed.shifted(-body.center).to_state(state);
        let target = hooks.extrapolate(state, proposed, &NetworkApplyContext { age, ..*ctx });
        // The application may want the body somewhere else than its owner is.
        if target != proposed {
            self.agreement.end();
        }
        target
    }

    /// Whether the replica's own simulation has been right so far. Hard contacts are the impact window's business.
    fn is_right<B: Body<Dim = D> + ?Sized>(&mut self, step: &Step<B>) -> bool {
        let local = &step.body.local;
        let hard = HARD_CONTACT * step.ctx.tuning.snap_distance();
        let was_hit = self.last_velocity.distance(local.linear) > hard;
        if was_hit && step.report.impact_weight == 1.0 {
            self.agreement.end();
        }
        step.body.is_dynamic() && self.agreement.holds(local, &step.snapshot, &self.feed, step.ctx)
    }

    fn run<B: Body<Dim = D> + ?Sized>(
        &mut self,
        step: &mut Step<B>,
        hooks: &mut (impl ForecastHooks<D> + ?Sized),
    ) -> CorrectionOutcome {
        let (local, asleep) = (step.body.local, step.snapshot.asleep);
        if step.ctx.snap || !local.is_finite() {
            // Walls don't stop a kinematic body, and one that is at the target already is in no wall.
            let is_safe = !step.body.is_dynamic() || step.is_near(&self.settings);
            return if is_safe { self.snap_to_target(step) } else { self.snap_to_remote(step, hooks) };
        }
        let is_right = self.is_right(step);
        if step.body.is_dynamic() && !asleep && should_coast(step.ctx) {
            self.stall = Stall::default();
            return step.coast();
        }

        let horizon = self.settings.max_extrapolation().as_secs_f32();
        let is_outrun =
            step.body.is_dynamic() && step.snapshot.is_outrun_by(&local, horizon, step.ctx.tuning.deadzone());
        if is_right || is_outrun {
            self.stall = Stall::default();
            self.impact.departure = Some((local.position, local.linear));
            return CorrectionOutcome::None;
        }

        let error = Offset::between(&local, &step.target);
        // A predicted move is meant to differ from the snapshot, so it is neither stalled nor overdue.
        let is_predicted = self.impact.is_by_hand && step.report.impact_weight == 0.0;
        let wedged = step.body.is_dynamic()
            && !is_predicted
            && self.stall.update(local.position, error.position, self.feed.clock.elapsed, &self.settings);
        let Stall { similarity, progress, time: stall_time, .. } = self.stall;
        step.report = ForecastDiagnostics { similarity, progress, stall_time, ..step.report };
        let proposed = match equations::band(&error, &self.settings) {
            _ if wedged => ErrorBand::Snap,
            ErrorBand::Snap if !step.would_snap_help(&error, &self.settings) => ErrorBand::Correct,
            band => band,
        };
        let local_state = step.to_state(&local).with_asleep(step.body.asleep);
        let band = hooks.judge(&local_state, &step.report.target, proposed, step.ctx);
        if band == ErrorBand::Snap {
            return self.snap_to_remote(step, hooks);
        }
        if !step.body.is_dynamic() {
            return step.follow_kinematic(&self.settings, self.feed.pace);
        }
        if !is_predicted && self.is_sleep_overdue(step, band) {
            return self.put_to_sleep(step, band);
        }

        let (weight, dt) = (step.report.impact_weight, step.ctx.dt.as_secs_f32());
        let next = if band == ErrorBand::Correct {
            let proposed = if dt > 0.0 {
                step.at_believable_speed(
                    equations::correct(&local, &step.target, weight, dt, &self.settings),
                    self.feed.pace,
                )
            } else {
                local
            };
            let proposed_state = step.to_state(&proposed);
            let chosen = hooks.correct(&local_state, &step.report.target, proposed_state, weight, step.ctx);
            if chosen == proposed_state {
                proposed
            } else {
                Kinematics::of(&chosen).shifted(step.body.center)
            }
        } else if self.settings.deadzone_mode() == DeadzoneMode::MatchTarget {
            let share = equations::share_in(weight, dt);
            let linear = local.linear.lerp(step.target.linear, share);
            Kinematics { linear, angular: local.angular.lerp(step.target.angular, share), ..local }
        } else {
            local
        };
        self.impact.departure = Some((next.position, next.linear));
        let written = step.write(&next);
        if written && band == ErrorBand::Correct { CorrectionOutcome::Blend } else { CorrectionOutcome::None }
    }

    /// The owner's body was really there, whereas the target may be inside a wall or beyond it.
    fn snap_to_remote<B: Body<Dim = D> + ?Sized>(
        &mut self,
        step: &mut Step<B>,
        hooks: &mut (impl ForecastHooks<D> + ?Sized),
    ) -> CorrectionOutcome {
        let ctx = NetworkApplyContext { age: Duration::ZERO, ..*step.ctx };
        let remote = step.snapshot.motion;
        let chosen = Kinematics::of(&hooks.extrapolate(step.state, step.to_state(&remote), &ctx));
        step.target = if chosen.is_finite() { chosen.shifted(step.body.center) } else { remote };
        self.lag = Lag::new(equations::lead(&step.snapshot, &self.settings), remote.linear.length());
        self.snap_to_target(step)
    }

    fn snap_to_target<B: Body<Dim = D> + ?Sized>(&mut self, step: &mut Step<B>) -> CorrectionOutcome {
        self.stall = Stall::default();
        self.impact = ImpactWindow::default();
        self.impact.local = step.target;
        self.impact.target = step.target;
        self.placed = true;
        // An engine may wake a body that was moved. That body may sleep again without a new grace period.
        self.settling = if step.snapshot.asleep { Settling::OVERDUE } else { Settling::default() };
        step.body.jump(&step.target, step.snapshot.asleep)
    }

    fn is_sleep_overdue<B: Body<Dim = D> + ?Sized>(&mut self, step: &Step<B>, band: ErrorBand) -> bool {
        if !step.snapshot.asleep {
            self.settling = Settling::default();
            return false;
        }
        let agrees = step.body.is_sound_asleep() && band == ErrorBand::Deadzone;
        self.settling.is_overdue(agrees, step.ctx.dt, self.settings.sleep_grace())
    }

    fn put_to_sleep<B: Body<Dim = D> + ?Sized>(
        &mut self,
        step: &mut Step<B>,
        band: ErrorBand,
    ) -> CorrectionOutcome {
        // Moving a body wakes those that touch it, so neighbours that each took their pose again and
        // again would keep each other awake.
        if !std::mem::replace(&mut self.placed, true) || band != ErrorBand::Deadzone {
            step.body.set_pose(&step.target);
        }
        self.stall = Stall::default();
        step.body.put_to_sleep()
    }
}
