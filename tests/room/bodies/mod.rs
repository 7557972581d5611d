//! What players do to bodies in a room, a test for each situation.

mod handovers;
mod hands;
mod joints;
mod kinds;
mod parents;
mod rest;
mod riders;
mod starts_and_stops;

use glam::Vec3;

use crate::game::DT;
use crate::game::d3::Game;

/// Watches how evenly a body is drawn moving along x.
struct Pace {
    peer: &'static str,
    name: &'static str,
    last: Vec3,
    speeds: Vec<f32>,
}

impl Pace {
    fn new(game: &Game, peer: &'static str, name: &'static str) -> Self {
        Self { peer, name, last: game.drawn(peer, name), speeds: Vec::new() }
    }

    fn observe(&mut self, game: &Game) {
        let drawn = game.drawn(self.peer, self.name);
        let velocity = (drawn - std::mem::replace(&mut self.last, drawn)) / DT;
        self.speeds.push(velocity.length().copysign(velocity.x));
    }

    /// A body that has to lose or gain the link's delay cannot keep its speed, but it must neither stop nor double it.
    #[track_caller]
    fn assert_near(&self, speed: f32, context: impl std::fmt::Debug) {
        self.assert_within(0.25 * speed..1.9 * speed, context);
    }

    #[track_caller]
    fn assert_within(&self, allowed: std::ops::Range<f32>, context: impl std::fmt::Debug) {
        let Self { peer, name, speeds, .. } = self;
        if let Some(tick) = speeds.iter().position(|found| !allowed.contains(found)) {
            let around = &speeds[tick.saturating_sub(6)..speeds.len().min(tick + 16)];
            panic!("{name} at {peer} went {around:.1?} m/s around tick {tick}: {context:?}");
        }
    }
}
