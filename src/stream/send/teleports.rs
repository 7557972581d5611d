//! Makes a teleport's counter leave together with the state after the jump.
//!
//! A caller may mark a teleport before or after it sets that state, and may poll in between. So the counter is
//! raised only when a round closes, and the states themselves show which of them is the jump.

use std::collections::BTreeMap;
use std::time::Duration;

use super::turns::{planar_angle, planar_turn, turn_between};
use crate::format::AnyStore;
use crate::state::{CorrectionTuning, NetState, Timestamp};
use crate::world::World;

/// How long a teleport waits for a state before it is sent with the one that there is.
const STATE_TIMEOUT: Duration = Duration::from_millis(200);
/// How long after a teleport the next state may still turn out to be the real jump.
const WATCH_TIME: Duration = Duration::from_secs(2);
/// In deadzones: the most that a state is off its path if it is surely no jump, and the least if it surely is.
const SMOOTH: f32 = 1.0;
const JUMP: f32 = 10.0;
/// Bodies turn abruptly more often than they move so, which makes a turn count for less.
const TURN_DEADZONES: f32 = 3.0;

/// The entities that have a teleport under way, by index.
#[derive(Debug, Default)]
pub(super) struct Teleports {
    entities: BTreeMap<u32, Teleport>,
}

#[derive(Debug)]
struct Teleport {
    /// The newest state that has been looked at.
    seen: Sample,
    /// The first round's end after the stage began, on the steady clock.
    since: Option<Timestamp>,
    stage: Stage,
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// The counter is still to be raised.
    Waiting {
        /// The size of the jump to `seen`, if that state has not been sent yet.
        unsent_jump: Option<f32>,
        /// Whether one smooth state may pass, as the caller may set the state from before the move once more.
        may_skip: bool,
    },
    /// The counter went with a jump of this size. If the next state jumps much further, that was too early.
    Sent { jump: f32 },
}

impl Teleports {
    pub fn mark(&mut self, world: &World, store: &AnyStore, tuning: &CorrectionTuning, index: u32) {
        if self.is_waiting(index) {
            return;
        }
        let seen = Sample::latest(store, index);
        let unsent_jump = (store.state_before(index, world.round))
            .map(|(state, captured_at)| Sample { state, captured_at }.jump_to(&seen, tuning));
        let stage = Stage::Waiting { unsent_jump, may_skip: unsent_jump.is_none_or(|jump| jump <= SMOOTH) };
        self.entities.insert(index, Teleport { seen, since: None, stage });
    }

    pub fn cancel(&mut self, index: u32) {
        self.entities.remove(&index);
    }

    /// Whether the entity's counter may yet be raised.
    pub fn contains(&self, index: u32) -> bool {
        self.entities.contains_key(&index)
    }

    pub fn is_waiting(&self, index: u32) -> bool {
        self.entities.get(&index).is_some_and(Teleport::is_waiting)
    }

    pub fn waiting(&self) -> impl Iterator<Item = u32> {
        self.entities.iter().filter(|(_, teleport)| teleport.is_waiting()).map(|(&index, _)| index)
    }

    /// When a round has to end for a teleport's sake, on the steady clock.
    pub fn next_due(&self) -> Option<Timestamp> {
        let waiting = self.entities.values().filter(|teleport| teleport.is_waiting());
        waiting.map(|teleport| teleport.since.map_or(Timestamp::ZERO, |since| since + STATE_TIMEOUT)).min()
    }

    /// Raises the counters that belong in the round that is about to close.
    pub fn settle(&mut self, world: &mut World, store: &AnyStore, tuning: &CorrectionTuning, now: Timestamp) {
        self.entities.retain(|&index, teleport| {
            let latest = Sample::latest(store, index);
            let before = std::mem::replace(&mut teleport.seen, latest);
            let new_jump = latest.is_other_than(&before).then(|| before.jump_to(&latest, tuning));
            let waited = now.since(*teleport.since.get_or_insert(now));
            match (teleport.stage, new_jump) {
                (Stage::Sent { .. }, None) => waited < WATCH_TIME,
                (Stage::Sent { jump }, Some(next)) => {
                    let was_too_early = next > JUMP.max(2.0 * jump);
                    if was_too_early {
                        world.count_teleport(index);
                        teleport.stage = Stage::Sent { jump: f32::INFINITY };
                    }
                    was_too_early
                }
                (Stage::Waiting { unsent_jump, may_skip }, _) => {
                    let jump = unsent_jump.unwrap_or(0.0).max(new_jump.unwrap_or(0.0));
                    let is_next_state = new_jump.is_some_and(|jump| jump > SMOOTH || !may_skip);
                    if jump > JUMP || is_next_state || waited >= STATE_TIMEOUT {
                        world.count_teleport(index);
                        teleport.stage = Stage::Sent { jump };
                        teleport.since = Some(now);
                    } else {
                        let may_skip = may_skip && new_jump.is_none();
                        teleport.stage = Stage::Waiting { unsent_jump: None, may_skip };
                    }
                    true
                }
            }
        });
    }
}

impl Teleport {
    fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. })
    }
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    state: NetState,
    captured_at: Timestamp,
}

impl Sample {
    fn latest(store: &AnyStore, index: u32) -> Self {
        Self { state: store.state(index), captured_at: store.captured_at(index) }
    }

    /// A change of flags alone, as in a grab, does not make a new state.
    fn is_other_than(&self, other: &Self) -> bool {
        let [this, that] = [self, other].map(|sample| sample.state.motion());
        self.captured_at != other.captured_at
            || this.position != that.position
            || this.rotation != that.rotation
    }

    /// How much of the way to the next state the velocities leave unexplained, in deadzones.
    fn jump_to(&self, next: &Self, tuning: &CorrectionTuning) -> f32 {
        if self.state == NetState::Empty {
            return f32::INFINITY;
        }
        let [from, to] = [self, next].map(|sample| sample.state.motion());
        let seconds = next.captured_at.distance(self.captured_at).as_secs_f32();
        // A bounce at most reverses the velocity. A larger change may have been captured from the jump itself.
        let swerve =
            from.linear_velocity.distance(to.linear_velocity).min(2.0 * from.linear_velocity.length());
        let distance =
            to.position.distance(from.position + from.linear_velocity * seconds) - swerve * seconds;
        let turn = match planar_angle(&self.state).zip(planar_angle(&next.state)) {
            Some((from, to)) => planar_turn(from, to),
            None => turn_between(from.rotation, to.rotation),
        } - from.angular_velocity.length() * seconds;
        let turn_unit = TURN_DEADZONES * tuning.rotation_deadzone();
        (distance / tuning.deadzone().max(1e-6)).max(turn / turn_unit.max(1e-6))
    }
}
