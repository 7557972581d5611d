//! What the measurements and the report are told about each body at each tick.
//!
//! Both take slices indexed like the layout's bodies. `None` stands for a body that does not exist
//! there, is hidden, or is no replica because the peer owns it.

use glam::Vec3;
use snapwire::correct::CorrectionOutcome;

use super::motion::{Motion, Pose};

/// A body in its owner's world.
#[derive(Clone, Copy, Debug, Default)]
pub struct Truth {
    pub motion: Motion,
    /// The owner's number, which picks the body's colour in the report.
    pub owner: usize,
}

/// A replica, after the same step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    /// Its pose is the one that would be drawn.
    pub motion: Motion,
    /// What was done to it before the step; `None` until it has been heard of.
    pub correction: Option<Correction>,
    /// Only on a client that predicts the body, and so has no corrector for it.
    pub prediction: Option<Predicted>,
}

/// What a predicted pose rests on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Predicted {
    /// The pose in the latest state from the server.
    pub confirmed: Pose,
    /// How many earlier ticks the client stepped again on this one.
    pub replayed_ticks: u32,
}

impl Seen {
    /// Whether the step changed its velocity by more than 1 m/s, which takes a collision.
    pub fn was_hit(&self) -> bool {
        let before = self.correction.and_then(|correction| correction.velocity);
        before.is_some_and(|before| before.distance(self.motion.velocity) > 1.0)
    }
}

/// One call of a corrector.
#[derive(Clone, Copy, Debug, Default)]
pub struct Correction {
    pub outcome: CorrectionOutcome,
    /// The position in the latest snapshot.
    pub received: Vec3,
    /// Where the corrector wants the body.
    pub target: Vec3,
    /// By how much it changed the velocity.
    pub velocity_change: f32,
    /// The velocity that it left the body with, if known. What differs after the step is the engine's doing.
    pub velocity: Option<Vec3>,
    /// From correctors that watch for a wedged body.
    pub stall: Option<Stall>,
    /// How much of the correction was held back so that an impact can play out, from 0 to 1.
    pub impact: f32,
}

/// The figures of the stall heuristic, or their thresholds.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Stall {
    pub similarity: f32,
    pub progress: f32,
    pub seconds: f32,
}
