//! An entity's recent poses, for lag compensation.

use std::collections::VecDeque;
use std::time::Duration;

use glam::{Quat, Vec3};

use crate::state::{EntityId, NetState, Timestamp};

/// A pose, in 3D.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Placement {
    pub position: Vec3,
    pub rotation: Quat,
    /// The entity that it is relative to.
    pub parent: Option<EntityId>,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    time: Timestamp,
    /// `None` for a state without motion.
    placement: Option<Placement>,
    is_at_rest: bool,
    /// Whether the entity did not travel here from the sample before.
    is_jump: bool,
}

/// A jump that the next sample may have made.
#[derive(Clone, Copy, Debug)]
enum Teleport {
    Coming,
    /// It was marked after a tick's state was set, so it is that one's or the next tick's: whichever moved further.
    LastOrNext,
}

#[derive(Debug, Default)]
pub(super) struct PoseHistory {
    /// In order of time. An entity that stays where it is adds none.
    samples: VecDeque<Sample>,
    teleport: Option<Teleport>,
}

impl PoseHistory {
    /// Adds the state of the present tick, and forgets what is older than `reach`.
    pub fn record(&mut self, time: Timestamp, state: &NetState, parent: Option<EntityId>, reach: Duration) {
        let motion = state.motion();
        let placement =
            Placement { position: motion.position, rotation: motion.rotation.normalize(), parent };
        let placement = Some(placement).filter(|_| *state != NetState::Empty);
        let mut is_jump = false;
        while let Some(replaced) = self.samples.pop_back_if(|last| last.time >= time) {
            is_jump |= replaced.is_jump;
        }
        if self.samples.back().is_some_and(|last| last.is_at_rest && last.placement == placement) {
            return;
        }
        is_jump |= match self.teleport.take() {
            Some(Teleport::Coming) => true,
            Some(Teleport::LastOrNext) => !is_jump && self.takes_over_jump(placement),
            None => false,
        };
        while self.samples.get(1).is_some_and(|second| second.time <= time - reach) {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { time, placement, is_at_rest: state.is_at_rest(), is_jump });
    }

    /// Whether going to this placement is a longer way than the last sample came, which then was no jump.
    fn takes_over_jump(&mut self, next: Option<Placement>) -> bool {
        let position = |back| Some(self.samples.iter().nth_back(back)?.placement?.position);
        let way =
            |from: Option<Vec3>, to: Option<Vec3>| from.zip(to).map_or(0.0, |(from, to)| from.distance(to));
        let is_longer = way(position(0), next.map(|it| it.position)) > way(position(1), position(0));
        self.samples.back_mut().into_iter().for_each(|sample| sample.is_jump &= !is_longer);
        is_longer
    }

    /// Marks a jump, just before or after its state is recorded.
    pub fn teleport(&mut self, time: Timestamp) {
        self.teleport =
            Some(match self.samples.back_mut().filter(|last| last.time == time && !last.is_jump) {
                Some(last) => {
                    last.is_jump = true;
                    Teleport::LastOrNext
                }
                None => Teleport::Coming,
            });
    }

    pub fn at(&self, time: Timestamp, tick_length: Duration) -> Option<Placement> {
        let next = self.samples.partition_point(|sample| sample.time <= time);
        let before = self.samples.get(next.checked_sub(1)?)?;
        let from = before.placement?;
        let after = self.samples.get(next).filter(|after| !after.is_jump);
        let Some((after, to)) = after.and_then(|after| Some((after, after.placement?))) else {
            return Some(from);
        };
        if to.parent != from.parent {
            return Some(from);
        }
        // What was at rest stayed there until the tick before it was next seen.
        let start = if before.is_at_rest { before.time.max(after.time - tick_length) } else { before.time };
        let share = time.since(start).div_duration_f32(after.time.since(start));
        let (position, rotation) =
            (from.position.lerp(to.position, share), from.rotation.slerp(to.rotation, share));
        Some(Placement { position, rotation, ..from })
    }
}
