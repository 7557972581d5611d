//! The choice of corrector, and what a corrector's call is reported as.

use glam::Vec3;
use snapwire::correct::{
    CorrectionOutcome, Follower, Forecast, ForecastSettings, GravityMode, History, Interpolation,
};
use snapwire::{Dim, RigidBodyNetState};

use super::motion::Embedded;
use super::observe::{Correction, Stall};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Corrector {
    /// Pull steadily toward a straight-line extrapolation
    Blend,
    /// Extrapolate along an arc, and let impacts play out
    Forecast,
    /// The same, with gravity in every arc, not only in falling ones
    ForecastAlways,
    /// Compare each snapshot with the replica's own past
    History,
    /// Play snapshots back a little late, on kinematic bodies
    Interpolate,
}

impl Corrector {
    pub fn follower<D: Dim>(self, gravity: D::Vector) -> Follower<D> {
        match self {
            Self::Blend => Follower::blend(),
            Self::Forecast => Forecast::new(gravity).into(),
            Self::ForecastAlways => Forecast::new(gravity)
                .with_settings(ForecastSettings::default().with_gravity_mode(GravityMode::Always))
                .into(),
            Self::History => History::new(gravity).into(),
            Self::Interpolate => Interpolation::new().into(),
        }
    }

    pub fn stall_thresholds(self) -> Option<Stall> {
        let follower = self.follower::<snapwire::D3>([0.0; 3]);
        let settings = follower.forecast()?.settings();
        Some(Stall {
            similarity: settings.similarity_threshold(),
            progress: settings.progress_threshold(),
            seconds: settings.max_error_time().as_secs_f32(),
        })
    }
}

/// What a follower just did to a rigid body, whose velocity went from `before` to `after`.
pub fn describe<D: Embedded>(
    follower: &Follower<D>,
    outcome: CorrectionOutcome,
    state: &RigidBodyNetState<D>,
    before: Vec3,
    after: Vec3,
) -> Correction {
    let diagnostics = follower.forecast().and_then(Forecast::diagnostics);
    Correction {
        outcome,
        received: D::lift(state.position),
        target: D::lift(follower.target().map_or(state.position, |target| target.position)),
        velocity_change: after.distance(before),
        velocity: Some(after),
        stall: diagnostics.map(|step| Stall {
            similarity: step.similarity,
            progress: step.progress,
            seconds: step.stall_time.as_secs_f32(),
        }),
        impact: diagnostics.map_or(0.0, |step| 1.0 - step.impact_weight),
    }
}
