//! Random changes of owner.

use fastrand::Rng;
use glam::Vec3;

use super::game::{Game, lift};
use crate::game::{TIMEOUT, ticks};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handover {
    Take,
    /// The hand carries the body on for a moment, and lets go.
    Grab,
    Leave,
    Crash,
}

impl Handover {
    pub const ALL: [Self; 4] = [Self::Take, Self::Grab, Self::Leave, Self::Crash];
    pub const ANNOUNCED: [Self; 3] = [Self::Take, Self::Grab, Self::Leave];
}

pub struct Handovers {
    kinds: &'static [Handover],
    random: Rng,
    ticks_left: u32,
    hold: Option<Hold>,
    pub has_crashed: bool,
}

struct Hold {
    peer: &'static str,
    name: &'static str,
    velocity: Vec3,
}

impl Handovers {
    pub fn new(kinds: &'static [Handover], random: &mut Rng) -> Self {
        Self {
            kinds,
            ticks_left: random.u32(..ticks(1.0)),
            random: random.fork(),
            hold: None,
            has_crashed: false,
        }
    }

    /// One tick of the game, in which some of these bodies may change owner. A hand moves a body at the
    /// `velocity`, or else as it moved when it was grabbed.
    pub fn step(&mut self, game: &mut Game, names: &[&'static str], velocity: Option<Vec3>) {
        self.ticks_left = self.ticks_left.saturating_sub(1);
        if self.ticks_left == 0 {
            self.ticks_left = self.random.u32(ticks(0.2)..ticks(1.5));
            if self.hold.is_some() { self.let_go(game) } else { self.hand_over(game, names) }
        }
        game.step_with(|game| {
            if let Some(hold) = self.hold.as_ref().filter(|hold| hold.is_kept(game)) {
                game.drag(hold.peer, hold.name, velocity.unwrap_or(hold.velocity));
            }
        });
    }

    pub fn let_go(&mut self, game: &mut Game) {
        if let Some(hold) = self.hold.take().filter(|hold| hold.is_kept(game)) {
            game.release(hold.peer, hold.name);
        }
    }

    fn hand_over(&mut self, game: &mut Game, names: &[&'static str]) {
        let peers = game.peers();
        let (peer, name) = (peers[self.random.usize(..peers.len())], names[self.random.usize(..names.len())]);
        // One peer may go, but not "a", which is a star's relay.
        let leaver = game.owner(name).filter(|&owner| owner != "a" && peers.len() == 3);
        let kind = self.kinds[self.random.usize(..self.kinds.len())];
        match (kind, leaver) {
            (Handover::Grab, _) => {
                let velocity = lift(game.body(peer, name).linvel()).with_y(0.0).clamp_length_max(3.0);
                self.hold = Some(Hold { peer, name, velocity });
                game.grab(peer, name);
            }
            (Handover::Leave, Some(owner)) => game.leave(owner),
            (Handover::Crash, Some(owner)) => {
                game.net.crash(owner);
                self.has_crashed = true;
                self.ticks_left = self.random.u32(1..ticks(TIMEOUT + 1.5));
            }
            _ if self.random.bool() => game.take(peer, name),
            _ => names.iter().for_each(|name| game.take(peer, name)),
        }
    }
}

impl Hold {
    fn is_kept(&self, game: &Game) -> bool {
        game.net.entity(self.peer, self.name).is_mine()
    }
}
