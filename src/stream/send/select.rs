//! Which of a peer's pending entities go out now.

use std::time::Duration;

use glam::Quat;

use super::peer::{Pass, Peer};
use super::world::World;
use crate::state::{Motion, Timestamp};

/// The last update of an entity, which its replica extrapolates from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Told {
    motion: Motion,
    captured_at: Timestamp,
    switches: [u8; 4],
    round: u64,
}

impl Peer {
    /// Moves the entities to send from the pending ones into `chosen`, in order, and returns how many
    /// bytes they may take.
    pub(super) fn select(&mut self, world: &World, pass: Pass, chosen: &mut Vec<u32>) -> usize {
        self.pending.drain_into(chosen);
        chosen.retain(|&index| {
            let view = &self.views[index as usize];
            view.removing || view.wants(&world.slots[index as usize])
        });
        if world.config.tolerance.is_some() || self.budget.is_some() {
            chosen.retain(|&index| self.weigh(world, pass, index));
        }
        let Some((due, most)) = self.budget.as_ref().map(|budget| (budget.due(), budget.most())) else {
            return usize::MAX;
        };

        let urgency = |index: &u32| self.views[*index as usize].urgency;
        let place = |index: &u32| index.wrapping_sub(self.turn);
        chosen
            .sort_unstable_by(|a, b| urgency(b).total_cmp(&urgency(a)).then_with(|| place(a).cmp(&place(b))));
        let (mut total, mut taken) = (0, 0);
        for &index in chosen.iter() {
            let (header, update) = self.measure(world, pass, index);
            let packets_before = usize::div_ceil(total, world.config.mtu);
            let starts_packet = (total + update).div_ceil(world.config.mtu) > packets_before;
            let with_it = total + update + if starts_packet { header } else { 0 };
            // Nothing overtakes the most urgent entity, so a large one gets its turn by waiting.
            if with_it > if taken == 0 { most } else { due } {
                break;
            }
            (total, taken, self.turn) = (with_it, taken + 1, index + 1);
        }
        chosen.drain(taken..).for_each(|index| self.pending.insert(index));
        chosen.sort_unstable();
        most
    }

    /// Adds to an entity's urgency, or leaves it pending if its replica is near enough without an update.
    fn weigh(&mut self, world: &World, pass: Pass, index: u32) -> bool {
        let error = self.error(world, pass, index as usize);
        if error <= 1.0 {
            self.pending.insert(index);
            return false;
        }
        // A removal has no priority of its own.
        let priority = Some(world.details[index as usize].priority).filter(|&priority| priority > 0.0);
        self.views[index as usize].urgency += priority.unwrap_or(1.0) * error.min(16.0);
        true
    }

    /// How far the replica is off, in tolerances. It is above 1 for whatever has to be sent regardless.
    fn error(&self, world: &World, pass: Pass, index: usize) -> f32 {
        const DUE: f32 = 2.0;
        let Some((distance, angle)) = world.config.tolerance else { return DUE };
        let (view, told) = (&self.views[index], &self.told[index]);
        if !view.shown || view.lost || world.slots[index].attributes_changed > told.round {
            return DUE;
        }
        let (state, captured_at) = world.state(index);
        let motion = state.motion();
        let seconds = captured_at.since(told.captured_at).as_secs_f32();
        let position = told.motion.position + told.motion.linear_velocity * seconds;
        let rotation = turned(told.motion.rotation, told.motion.angular_velocity * seconds);
        // The chord between unit quaternions is half the angle between them, where that is small.
        let (a, b) = (rotation.normalize(), motion.rotation.normalize());
        let turn = 2.0 * (a - b).length().min((a + b).length());
        let error = (position.distance(motion.position) / distance).max(turn / angle);

        let one_way = self.flights.round_trip.median.map_or(Duration::from_millis(50), |trip| trip / 2);
        let age = pass.now.distance(told.captured_at);
        let at_next_chance = age + pass.interval + one_way;
        let runs_out = at_next_chance > world.config.tuning.extrapolate_max();
        if error.is_nan() || runs_out || state.switches() != told.switches { error.max(DUE) } else { error }
    }

    pub(super) fn note_told(&mut self, world: &World, sent: &[u32]) {
        if world.config.tolerance.is_some() {
            for index in sent.iter().map(|&index| index as usize) {
                let (state, captured_at) = world.state(index);
                let round = world.slots[index].changed;
                self.told[index] =
                    Told { motion: state.motion(), captured_at, switches: state.switches(), round };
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
