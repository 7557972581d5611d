//! Decides when a body of this peer's is sent as asleep, although the engine keeps it awake.
//!
//! Two owners' bodies that touch would keep each other awake for ever, each through its replica. Every correction
//! of a replica also restarts the sleep timers of its neighbours, so those timers cannot say when a rest ends. It
//! ends when the body leaves its place, as a crate on a slow belt does too.

use std::time::Duration;

use super::engine::asleep;
use crate::correct::internals::{Kinematics, Offset};
use crate::state::{CorrectionTuning, Dim, RigidBodyNetState};

/// A body rests within this share of the deadzones, and below this many deadzones a second.
const REACH: f32 = 0.5;
const SPEED: f32 = 5.0;
/// It has to do so for this long if the engine finds it ready to sleep, and for this long if not.
const TIME_IF_READY: Duration = Duration::from_millis(400);
const TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest<D: Dim> {
    place: RigidBodyNetState<D>,
    time: Duration,
    is_resting: bool,
    tuning: CorrectionTuning,
}

impl<D: Dim> Rest<D> {
    /// Call before each step. `is_ready` says whether the engine finds the body ready to sleep.
    pub fn observe(
        &mut self,
        state: &RigidBodyNetState<D>,
        is_ready: bool,
        dt: Duration,
        tuning: CorrectionTuning,
    ) {
        if self.time.is_zero() || !self.is_in_place(state) {
            *self = Self { place: *state, ..Self::default() };
        }
        self.tuning = tuning;
        self.time = self.time.saturating_add(dt);
        let is_due = self.time >= if is_ready { TIME_IF_READY } else { TIME };
        if state.asleep || (is_due && !self.is_resting) {
            self.place = *state;
            self.is_resting = true;
        }
    }

    /// The state to send. That of a resting body stays the same, so that a creep wakes no replica.
    pub fn sent_state(&self, state: RigidBodyNetState<D>) -> RigidBodyNetState<D> {
        let RigidBodyNetState { position, rotation, .. } = self.place;
        let rests = self.is_resting && !state.asleep && self.is_in_place(&state);
        if rests { asleep(RigidBodyNetState { position, rotation, ..state }) } else { state }
    }

    /// The application moves a kinematic body, and means even the smallest move.
    fn is_in_place(&self, state: &RigidBodyNetState<D>) -> bool {
        let (distance, angle) = (self.tuning.deadzone(), self.tuning.rotation_deadzone());
        let (motion, reach) = (Kinematics::of(state), if state.kinematic { 0.0 } else { REACH });
        let has_stayed = (state.position == self.place.position && state.rotation == self.place.rotation)
            || Offset::between(&Kinematics::of(&self.place), &motion)
                .is_within(reach * distance, reach * angle);
        has_stayed && motion.linear.length() <= SPEED * distance && motion.angular.length() <= SPEED * angle
    }
}
