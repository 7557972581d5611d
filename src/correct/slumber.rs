//! Spares a corrector the ticks on which a replica lies asleep where it has long been, like its owner.

use std::time::Duration;

use super::{Body, CorrectionOutcome, Pose};
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState};

/// By then every offset has shrunk away, and every grace has been earned back.
const SETTLED: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug)]
pub(super) struct Slumber<D: Dim> {
    state: RigidBodyNetState<D>,
    pose: Pose<D>,
    time: Duration,
}

impl<D: Dim> Slumber<D> {
    /// Runs `correct`, unless it would find nothing to do.
    pub fn around<B: Body<Dim = D> + ?Sized>(
        slumber: &mut Option<Self>,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
        correct: impl FnOnce(&mut B) -> CorrectionOutcome,
    ) -> CorrectionOutcome {
        let is_still =
            || body.linear_velocity() == Default::default() && body.angular_velocity() == Default::default();
        if !(state.asleep && !ctx.snap && body.is_asleep() && is_still()) {
            *slumber = None;
            return correct(body);
        }
        let pose = Pose::of(body);
        let time = slumber
            .filter(|last| last.pose == pose && last.state == *state)
            .map_or(Duration::ZERO, |last| last.time);
        if time > SETTLED {
            return CorrectionOutcome::None;
        }
        let outcome = correct(body);
        *slumber = (outcome == CorrectionOutcome::None).then(|| Self {
            state: *state,
            pose,
            time: time.saturating_add(ctx.dt),
        });
        outcome
    }
}
