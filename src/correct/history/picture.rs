//! The render offset, which hides the jumps of a body that is corrected at once.

use std::time::Duration;

use super::departure::Departure;
use crate::correct::easing::{BRISK_CATCH_UP, CATCH_UP, Easing};
use crate::correct::kinematics::Kinematics;
use crate::correct::offset::Offset;
use crate::state::NetworkApplyContext;

/// The offset decays faster by its multiple of this share of the snap distance. A body that was
/// kicked then catches up briskly, while small corrections stay too slow to see.
const BRISK_OFFSET: f32 = 0.05;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Picture {
    pub offset: Offset,
    /// The share of the last move that the offset still hides.
    hidden_share: f32,
    /// The offset only hides a lag behind an owner in steady motion. No kick explains a brisk catch-up then.
    is_lag: bool,
}

impl Picture {
    /// Where to draw a body. It may or may not have made a step since its `departure`.
    pub fn of(mut self, body: &Kinematics, departure: Option<&Departure>) -> Kinematics {
        if let Some(departure) =
            departure.filter(|departure| departure.state.position.distance(body.position) > 1e-5)
        {
            self.uncover(&departure.undone_move(body, departure.dt));
        }
        self.offset.applied_to(body)
    }

    /// A move that the engine took back needs no hiding.
    pub fn uncover(&mut self, undone: &Offset) {
        let offset = Offset {
            position: self.offset.position - undone.position * self.hidden_share,
            rotation: self.offset.rotation - undone.rotation * self.hidden_share,
        };
        if offset.is_within(f32::MAX, f32::MAX) {
            self.offset = offset;
        }
    }

    /// Call before a snapshot's move is hidden. It `is_steady` if the owner has kept its velocity.
    pub fn note_cause(&mut self, is_steady: bool, deadzone: f32) {
        self.is_lag = is_steady && (self.is_lag || self.offset.is_within(deadzone, f32::MAX));
    }

    /// Shrinks the offset of a body that moves like `motion`.
    pub fn ease(&mut self, motion: &Kinematics, pace: f32, smoothing: Duration, ctx: &NetworkApplyContext) {
        let before = self.offset;
        self.hidden_share = 0.0;
        if before.is_zero() {
            return;
        }
        let haste = 1.0 + (before.position.length() / (BRISK_OFFSET * ctx.tuning.snap_distance())).max(0.0);
        let catch_up = if self.is_lag { CATCH_UP } else { BRISK_CATCH_UP };
        Easing::new(smoothing.as_secs_f32() / haste, catch_up, ctx.dt, &ctx.tuning).apply(
            &mut self.offset,
            motion,
            pace,
        );
        let size =
            |offset: &Offset| offset.position.length() + offset.rotation.length() * ctx.tuning.deadzone();
        self.hidden_share = size(&self.offset) / size(&before);
    }
}
