use std::fmt;
use std::panic::AssertUnwindSafe;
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
    /// A jump to the remote state, because the error is too large or the body has stalled.
    Snap,
}

/// Replaces stages of a forecast. Install it with [`Forecast::with_hooks`](super::Forecast::with_hooks), or
/// lend it to one call of [`Forecast::correct_with_hooks`](super::Forecast::correct_with_hooks).
///
/// Each method is given what the built-in stage `proposed`, and by default returns just that. A result
/// that is not finite is not applied.
#[allow(unused_variables)]
pub trait ForecastHooks<D: Dim> {
    /// The target: where the `remote` state puts the body after `ctx.age`.
    ///
    /// A snap calls it once more, with an age of zero, for the state to jump to. The age is then less than
    /// the snapshot's until the body has caught up.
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

/// The hooks that a forecast owns. A trait object would cost `Forecast` its unwind safety, hence the wrapper.
pub(super) struct InstalledHooks<D: Dim>(AssertUnwindSafe<Box<dyn CloneHooks<D>>>);

impl<D: Dim> InstalledHooks<D> {
    pub fn new(hooks: impl ForecastHooks<D> + Clone + Send + Sync + 'static) -> Self {
        Self(AssertUnwindSafe(Box::new(hooks)))
    }

    pub fn get_mut(&mut self) -> &mut dyn ForecastHooks<D> {
        &mut **self.0
    }
}

impl<D: Dim> Clone for InstalledHooks<D> {
    fn clone(&self) -> Self {
        self.0.clone_installed()
    }
}

impl<D: Dim> fmt::Debug for InstalledHooks<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InstalledHooks").finish_non_exhaustive()
    }
}

trait CloneHooks<D: Dim>: ForecastHooks<D> + Send + Sync {
    fn clone_installed(&self) -> InstalledHooks<D>;
}

impl<D: Dim, H: ForecastHooks<D> + Clone + Send + Sync + 'static> CloneHooks<D> for H {
    fn clone_installed(&self) -> InstalledHooks<D> {
        InstalledHooks::new(self.clone())
    }
}

/// What a [`Forecast`](super::Forecast) saw and did on one tick, for debug drawing and graphs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ForecastDiagnostics<D: Dim> {
    /// The snapshot.
    pub remote: RigidBodyNetState<D>,
    /// The snapshot, extrapolated to now, or to a little earlier while the body catches up after a snap.
    pub target: RigidBodyNetState<D>,
    /// What a correction or the deadzone added to the body's linear velocity.
    pub velocity_correction: D::Vector,
    /// How alike this tick's error and the last one's are; see [`StallHeuristic`](super::StallHeuristic).
    pub similarity: f32,
    /// How far the body moved toward its last target.
    pub progress: f32,
    /// The stall time that has accrued.
    pub stall_time: Duration,
    /// The strength of correction: 0 just after an impact, and 1 normally.
    pub impact_weight: f32,
}
