//! Finds how far a replica is off if it follows a straight line from its last update.

use std::time::Duration;

use glam::Quat;

use super::shared::{Pass, Shared};
use crate::state::{Motion, SparseMap, Timestamp};
use crate::world::{Presence, View};

/// The error of whatever has to be sent regardless.
pub(super) const DUE: f32 = 2.0;

/// The last update of an entity, which its replica extrapolates from.
#[derive(Clone, Copy, Debug)]
struct LastUpdate {
    motion: Motion,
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
        let has_news = shared.world.stamps[index as usize].attributes_changed > sent.round;
        if view.presence != Presence::Shown || view.is_lost || has_news {
            return DUE;
        }
        let state = shared.store.state(index);
        let motion = state.motion();
        let seconds = shared.store.captured_at(index).since(sent.captured_at).as_secs_f32();
        let position = sent.motion.position + sent.motion.linear_velocity * seconds;
        let rotation = turned(sent.motion.rotation, sent.motion.angular_velocity * seconds);
        // The chord between unit quaternions is half the angle between them, where that is small.
        let (a, b) = (rotation.normalize(), motion.rotation.normalize());
        let turn = 2.0 * (a - b).length().min((a + b).length());
        let error = (position.distance(motion.position) / distance).max(turn / angle);

        let at_next_chance = pass.now.distance(sent.captured_at) + pass.interval + one_way;
        let runs_out = at_next_chance > shared.config.tuning.extrapolate_max();
        if error.is_nan() || runs_out || state.switches() != sent.switches { error.max(DUE) } else { error }
    }

    pub fn note_sent(&mut self, shared: &Shared, entities: &[u32]) {
        if shared.config.tolerance.is_some() {
            for &index in entities {
                let (state, captured_at) = (shared.store.state(index), shared.store.captured_at(index));
                let round = shared.world.stamps[index as usize].changed;
                let update =
                    LastUpdate { motion: state.motion(), captured_at, switches: state.switches(), round };
                self.sent.insert(index, update);
            }
        }
    }
}

/// Turns by a rational approximation, since sines differ between platforms and packets must not.
fn turned(rotation: Quat, turn: glam::Vec3) -> Quat {
    let quarter = turn * 0.25;
    let tangent = quarter * (1.0 + quarter.length_squared() / 3.0);
    Quat::from_vec4((2.0 * tangent).extend(1.0 - tangent.length_squared())) * rotation
}
