//! Brings together what the server and each client had on the same tick, which they run at different times.

use std::collections::{BTreeMap, VecDeque};

use crate::sim::motion::{Motion, Pose};
use crate::sim::scene::cars::PLAYERS;
use crate::sim::time::TICK_RATE;

/// Clients run ahead, but one that has been cut off can fall behind. A tick waits this long for them.
const WAIT_TICKS: usize = 5 * TICK_RATE as usize;

/// The server's world at the end of a tick.
pub struct Outcome {
    pub tick: u64,
    pub bodies: Vec<Motion>,
    /// How many players' commands were not there.
    pub missed_commands: usize,
    pub is_goal: bool,
}

/// What a client drew at the end of a tick.
pub struct Picture {
    pub tick: u64,
    /// `None` for a body that is not shown yet.
    pub bodies: Vec<Option<Drawn>>,
    /// Whether the player's own car did, in the client's world.
    pub has_hit_ball: bool,
    pub replayed_ticks: u32,
}

#[derive(Clone, Copy)]
pub struct Drawn {
    pub motion: Motion,
    /// In the latest state that the client had from the server.
    pub confirmed: Pose,
}

/// By seat, and `None` for a client that did not run the tick.
pub type Pictures = [Option<Picture>; PLAYERS];

pub struct Moment {
    pub outcome: Outcome,
    pub pictures: Pictures,
    /// What the server had sent to all clients before this tick.
    pub bytes_so_far: u64,
}

#[derive(Default)]
pub struct Timeline {
    moments: VecDeque<Moment>,
    /// By tick.
    pictures: BTreeMap<u64, Pictures>,
}

impl Timeline {
    pub fn add_outcome(&mut self, outcome: Outcome, bytes_so_far: u64) {
        self.moments.push_back(Moment { outcome, pictures: Pictures::default(), bytes_so_far });
    }

    pub fn add_picture(&mut self, seat: usize, picture: Picture) {
        let pictures = self.pictures.entry(picture.tick).or_default();
        pictures[seat] = Some(picture);
    }

    /// The oldest tick, if it has waited long enough.
    pub fn pop_complete(&mut self) -> Option<Moment> {
        if self.moments.len() > WAIT_TICKS { self.pop() } else { None }
    }

    pub fn pop(&mut self) -> Option<Moment> {
        let moment = self.moments.pop_front()?;
        Some(Moment { pictures: self.pictures.remove(&moment.outcome.tick).unwrap_or_default(), ..moment })
    }
}
