//! Finds how far a replica is off if it follows a straight line from its last update.
//!
//! Sines differ between platforms and packets must not, so none is used here.

use std::time::Duration;

use glam::{Quat, Vec3};

use super::shared::{Pass, Shared};
use super::turns::{planar_angle, planar_turn, turn_between};
use crate::state::{Motion, SparseMap, Timestamp};
use crate::world::{Presence, View};

/// The error of whatever has to be sent regardless.
const DUE: f32 = 2.0;

/// The last update of an entity, which its replica extrapolates from.
#[derive(Clone, Copy, Debug)]
struct LastUpdate {
    motion: Motion,
    angle: Option<f32>,
    captured_at: Timestamp,
    switches: [u8; 4],
    round: u64,
}

/// What one peer's replicas extrapolate from. It stays empty unless there is a tolerance.
#[derive(Debug, Default)]
pub(super) struct DeadReckoning {
    sent: SparseMap<LastUpdate>,
}

impl DeadReckoning {
    /// How far the replica is off, in tolerances. `one_way` is the link's delay.
    pub fn error(&self, shared: &Shared, pass: Pass, one_way: Duration, index: u32, view: &View) -> f32 {
        let Some(((distance, angle), sent)) = shared.config.tolerance.zip(self.sent.get(index)) else {
            return DUE;
        };
        let has_news = shared.world.status[index as usize].attributes_changed > sent.round
            || shared.world.fields(index).is_some_and(|fields| fields.changed() > sent.round);
        if view.presence != Presence::Shown || view.is_lost() || has_news {
            return DUE;
        }
        let state = shared.store.state(index);
        let motion = state.motion();
        let seconds = shared.store.captured_at(index).since(sent.captured_at).as_secs_f32();
        let position = sent.motion.position + sent.motion.linear_velocity * seconds;
        let spin = sent.motion.angular_velocity * seconds;
        let turn = match sent.angle.zip(planar_angle(&state)) {
            Some((before, now)) => planar_turn(before + spin.z, now),
            None => turn_between(turned(sent.motion.rotation, spin), motion.rotation),
        };
        let error = (position.distance(motion.position) / distance).max(turn / angle);

        let at_next_chance = pass.caller_now.distance(sent.captured_at) + pass.interval + one_way;
        let runs_out = at_next_chance > shared.config.tuning.extrapolate_max() || shared.clock.is_stopped();
        if error.is_nan() || runs_out || state.switches() != sent.switches { error.max(DUE) } else { error }
    }

    pub fn note_sent(&mut self, shared: &Shared, index: u32) {
        let state = shared.store.state(index);
        let update = LastUpdate {
            motion: state.motion(),
            angle: planar_angle(&state),
            captured_at: shared.store.captured_at(index),
            switches: state.switches(),
            round: shared.world.status[index as usize].changed,
        };
        self.sent.insert(index, update);
    }

    pub fn forget(&mut self, index: u32) {
        self.sent.remove(index);
    }
}

/// Turns by a rational approximation.
fn turned(rotation: Quat, turn: Vec3) -> Quat {
    let quarter = turn * 0.25;
    let tangent = quarter * (1.0 + quarter.length_squared() / 3.0);
    Quat::from_vec4((2.0 * tangent).extend(1.0 - tangent.length_squared())) * rotation
}
