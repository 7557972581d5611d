use std::time::Duration;

use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// What the error calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorBand {
    /// Nothing: the replica is close enough.
    Deadzone,
    /// A correction.
    Correct,
    /// A jump to the target: the error is too large, or the body is wedged.
    Snap,
}

/// Replaces stages of [`Forecast::correct_with_hooks`](super::Forecast::correct_with_hooks).
///
/// Each method is given what the built-in stage `proposed`, and by default returns just that. A result
/// that is not finite is not applied.
#[allow(unused_variables)]
pub trait ForecastHooks<D: Dim> {
    /// The target: where the `remote` state puts the body now.
    fn extrapolate(
        &mut self,
        remote: &RigidBodyNetState<D>,
        proposed: RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> RigidBodyNetState<D> {
        proposed
    }

    /// What the error calls for. Teleports and the sleep grace apply whatever this returns.
    fn judge(
        &mut self,
        local: &RigidBodyNetState<D>,
        target: &RigidBodyNetState<D>,
        proposed: ErrorBand,
        ctx: &NetworkApplyContext,
    ) -> ErrorBand {
        proposed
    }

    /// The pose and velocities to give a dynamic body in the band [`Correct`](ErrorBand::Correct).
    /// `impact_weight` is 0 just after an impact and 1 normally; `proposed` allows for it already.
    fn correct(
        &mut self,
        local: &RigidBodyNetState<D>,
        target: &RigidBodyNetState<D>,
        proposed: RigidBodyNetState<D>,
        impact_weight: f32,
        ctx: &NetworkApplyContext,
    ) -> RigidBodyNetState<D> {
        proposed
    }
}

/// No stage is replaced.
impl<D: Dim> ForecastHooks<D> for () {}

/// What one step of a [`Forecast`](super::Forecast) saw and did, for debug drawing and graphs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ForecastDiagnostics<D: Dim> {
    /// The snapshot.
    pub remote: RigidBodyNetState<D>,
    /// The snapshot, extrapolated to now.
    pub target: RigidBodyNetState<D>,
    /// What a correction or the deadzone added to the body's linear velocity.
    pub velocity_correction: D::Vector,
    /// How alike this step's error and the last one's are; see [`StallHeuristic`](super::StallHeuristic).
    pub similarity: f32,
    /// How far the body moved toward its last target.
    pub progress: f32,
    /// The stall time that has accrued.
    pub stall_time: Duration,
    /// The strength of correction: 0 just after an impact, and 1 normally.
    pub impact_weight: f32,
}
