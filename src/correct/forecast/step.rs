use super::equations;
use super::hooks::{ErrorBand, ForecastDiagnostics};
use super::settings::ForecastSettings;
use crate::correct::access::Access;
use crate::correct::chase::Chase;
use crate::correct::easing::{BRISK_CATCH_UP, CATCH_UP, Easing, not_backward};
use crate::correct::feed::Snapshot;
use crate::correct::kinematics::{Kinematics, factor};
use crate::correct::offset::Offset;
use crate::correct::{Body, CorrectionOutcome};
use crate::state::math::lower_vector;
use crate::state::{NetworkApplyContext, RigidBodyNetState};

/// A target that moves fewer snap distances a second than this sets no measure for the speed of a correction.
const SLOW: f32 = 0.4;

/// One call's body and what it is steered toward.
pub(super) struct Step<'a, B: Body + ?Sized> {
    pub body: Access<'a, B>,
    pub state: &'a RigidBodyNetState<B::Dim>,
    pub ctx: &'a NetworkApplyContext,
    pub snapshot: Snapshot,
    pub target: Kinematics,
    pub report: ForecastDiagnostics<B::Dim>,
    /// The speed that the target has on top of the owner's, to make up for a snap.
    pub lag_speed: f32,
    /// Whether the last step, and whether this one, had the body catch up as fast as it may.
    pub was_rushing: bool,
    pub is_rushing: bool,
}

impl<B: Body + ?Sized> Step<'_, B> {
    pub fn would_snap_help(&self, error: &Offset, settings: &ForecastSettings) -> bool {
        // The remote state is from before the impact, so a snap would make the body collide again.
        if self.report.impact_weight == 0.0 {
            return false;
        }
        let (seconds, remote) = (equations::lead(&self.snapshot, settings), &self.snapshot.motion);
        let lead = Offset { position: remote.linear * seconds, rotation: remote.angular * seconds };
        equations::band(&equations::mendable(error, &lead), settings) == ErrorBand::Snap
    }

    /// No engine moves a kinematic body, so it is driven to where the target will be after the step.
    pub fn follow_kinematic(&mut self, settings: &ForecastSettings, pace: f32) -> CorrectionOutcome {
        let Self { snapshot, target, ctx, .. } = *self;
        let dt = ctx.dt.as_secs_f32();
        let easing = |multiplier: f32, headway: f32| {
            let share = factor(equations::CLOSING_RATE * multiplier, dt);
            Easing::new(f32::INFINITY, CATCH_UP, ctx.dt, &ctx.tuning).with_share(share).with_headway(headway)
        };
        let is_settled = snapshot.asleep && self.is_near(settings);
        let ease = |error: &mut Offset, headway: f32| {
            let [mut linear, mut angular] = [if is_settled { Offset::default() } else { *error }; 2];
            easing(settings.linear_multiplier(), headway).apply(&mut linear, &target, pace);
            easing(settings.angular_multiplier(), headway).apply(&mut angular, &target, 0.0);
            *error = Offset { position: linear.position, rotation: angular.rotation };
        };
        let ahead = (settings.max_extrapolation().as_secs_f32() - snapshot.age).min(dt).max(0.0);
        let chase = Chase { visited: snapshot.motion.position, target, ahead, asleep: snapshot.asleep };
        chase.run(&mut self.body, ease, ctx)
    }

    pub fn is_near(&self, settings: &ForecastSettings) -> bool {
        equations::band(&Offset::between(&self.body.local, &self.target), settings) == ErrorBand::Deadzone
    }

    /// As the application sees it, with the position of the origin.
    pub fn to_state(&self, motion: &Kinematics) -> RigidBodyNetState<B::Dim> {
        motion.shifted(-self.body.center).to_state(self.state)
    }

    /// A body that is ahead of a moving target waits for it, and one that is behind is not far faster than it.
    pub fn at_believable_speed(&mut self, next: Kinematics, pace: f32) -> Kinematics {
        let Kinematics { position, linear, .. } = self.target;
        let (wanted, lead) = (next.linear - linear, self.body.local.position - position);
        // After an impact the velocity is the engine's, and no correction.
        if self.report.impact_weight < 1.0 {
            return next;
        }
        let mut added = wanted;
        if self.snapshot.is_straight && lead.dot(linear) > 0.0 {
            added = -not_backward(-wanted, lead, linear, 1.0);
        }
        // The limit must not end halfway, when the speed of an owner that has stopped is forgotten.
        let slow = SLOW * self.ctx.tuning.snap_distance();
        if pace > slow || self.was_rushing {
            let most = BRISK_CATCH_UP * pace.max(slow) - self.lag_speed;
            self.is_rushing = added.length() > most;
            added = added.clamp_length_max(most.max(0.0));
        }
        if added == wanted { next } else { Kinematics { linear: linear + added, ..next } }
    }

    /// A body that began to coast at the speed of a rush would fly far beyond its owner.
    pub fn coast(&mut self) -> CorrectionOutcome {
        if self.was_rushing {
            self.body.set_velocities(self.target.linear, self.body.local.angular);
        }
        CorrectionOutcome::Coast
    }

    /// Writes what differs from the body's state, and returns whether anything did.
    pub fn write(&mut self, next: &Kinematics) -> bool {
        let local = self.body.local;
        if *next == local || !next.is_finite() {
            return false;
        }
        if next.position != local.position {
            self.body.set_position(next.position);
        }
        if next.rotation != local.rotation {
            self.body.set_rotation(next.rotation);
        }
        self.body.set_velocities(next.linear, next.angular);
        self.body.wake_if_asleep();
        self.report.velocity_correction = lower_vector::<B::Dim>(next.linear - local.linear);
        true
    }
}
