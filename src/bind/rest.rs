//! Decides when a body of this peer's is sent as asleep, although the engine keeps it awake.
//!
//! Two owners' bodies that touch would keep each other awake for ever, each through its replica. But an engine's
//! own test is one of speed, which a crate on a slow belt passes too, so the body must also stay in its place.

use std::time::Duration;

use super::engine::asleep;
use crate::correct::internals::{Kinematics, Offset};
use crate::state::{CorrectionTuning, Dim, RigidBodyNetState};

/// It has to stay within this share of the deadzones for this long.
const REACH: f32 = 0.5;
const TIME: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest<D: Dim> {
    place: RigidBodyNetState<D>,
    time: Duration,
    tuning: CorrectionTuning,
}

impl<D: Dim> Rest<D> {
    pub fn observe(&mut self, state: &RigidBodyNetState<D>, dt: Duration, tuning: CorrectionTuning) {
        self.tuning = tuning;
        if !self.is_near(state) {
            self.time = Duration::ZERO;
        }
        let (before, after) = (self.time, self.time.saturating_add(dt));
        // The place is taken once more at the end of the wait, as that is what the others are told.
        if before.is_zero() || (before < TIME && after >= TIME) {
            self.place = *state;
        }
        self.time = after;
    }

    /// The state to send for a body that is ready to sleep. It stays the same, so that a creep wakes no replica.
    pub fn resting_state(&self, state: &RigidBodyNetState<D>) -> Option<RigidBodyNetState<D>> {
        let RigidBodyNetState { position, rotation, .. } = self.place;
        (self.time >= TIME && self.is_near(state))
            .then(|| asleep(RigidBodyNetState { position, rotation, ..*state }))
    }

    fn is_near(&self, state: &RigidBodyNetState<D>) -> bool {
        Offset::between(&Kinematics::of(&self.place), &Kinematics::of(state))
            .is_within(REACH * self.tuning.deadzone(), REACH * self.tuning.rotation_deadzone())
    }
}
