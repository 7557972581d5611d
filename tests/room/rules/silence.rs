//! Measures for how long lost packets have really left a peer without news of a moving body.
//!
//! A state at rest is sent once. If that packet is lost, no later one makes up for it until the owner notices, which
//! takes a round trip. That can be far longer than the three packets that [`blind_time`] allows for.

use snapwire::NetState;
use snapwire::room::Entity;

use super::seeds::blind_time;
use crate::game::{DT, Setup};

#[derive(Default)]
pub struct Silence {
    latest: Option<NetState>,
    /// In seconds.
    present: f32,
    longest: f32,
}

impl Silence {
    /// Call on every tick.
    pub fn observe(&mut self, entity: Entity) {
        let moves = match entity.state() {
            Some(NetState::Body2(body)) => body.linear_velocity != [0.0; 2],
            Some(NetState::Body3(body)) => body.linear_velocity != [0.0; 3],
            _ => false,
        };
        let is_unchanged = std::mem::replace(&mut self.latest, entity.state()) == self.latest;
        self.present = if moves && is_unchanged && !entity.is_mine() { self.present + DT } else { 0.0 };
        self.longest = self.longest.max(self.present);
    }

    /// The usual [`blind_time`], unless the packets that were lost have cost more.
    pub fn blind_time(&self, setup: &Setup) -> f32 {
        let by_loss = if setup.loss > 0.0 { self.longest + DT - setup.rate.recip() } else { 0.0 };
        blind_time(setup).max(blind_time(&Setup { loss: 0.0, ..*setup }) + by_loss)
    }
}
