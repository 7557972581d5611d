//! How much later than in an offline game a player sees the car answer the first command.

use glam::Vec3;

use crate::sim::layout::Layout;
use crate::sim::scene::cars::{Controls, MATCH_CAR, body_of};
use crate::sim::time::TICK_RATE;
use crate::sim::world;

/// A car has answered once it is this far along the floor from where it stood.
const ANSWER_METRES: f32 = 0.1;
/// The offline car has this long to settle on its springs, and as long to answer.
const PATIENCE: usize = 3 * TICK_RATE as usize;

/// Watches one player's first commands, and where the car is drawn meanwhile.
#[derive(Default)]
pub struct LagProbe {
    /// Where the car was drawn before the first command.
    start: Option<Vec3>,
    /// One for each tick, from the first command until the answer.
    commands: Vec<Controls>,
    has_answered: bool,
}

impl LagProbe {
    /// Call after each of the client's ticks.
    pub fn observe(&mut self, command: Controls, drawn: Vec3) {
        if self.commands.is_empty() && command.throttle == 0.0 {
            self.start = Some(drawn);
        } else if let Some(start) = self.start.filter(|_| !self.has_answered) {
            self.commands.push(command);
            self.has_answered = is_answer(start, drawn);
        }
    }

    /// Gives the same commands to the same car in a world without a network, and compares. It is `None` unless
    /// both cars answered.
    pub fn added_ms(&self, layout: &Layout, seat: usize) -> Option<f32> {
        let last = self.commands.last().filter(|_| self.has_answered)?;
        let (mut world, mut car) = (world::build(layout), MATCH_CAR);
        let mut step = |controls| {
            car.drive(controls, body_of(seat), &mut *world);
            world.step();
            world.motion(body_of(seat)).pose.position
        };
        let start = (0..PATIENCE).fold(Vec3::ZERO, |_, _| step(Controls::default()));
        let commands = self.commands.iter().chain(std::iter::repeat_n(last, PATIENCE));
        let offline_ticks = 1 + commands.map(|&command| step(command)).position(|at| is_answer(start, at))?;
        Some((self.commands.len() as f32 - offline_ticks as f32) * 1000.0 / TICK_RATE as f32)
    }
}

fn is_answer(start: Vec3, place: Vec3) -> bool {
    (place - start).truncate().length() > ANSWER_METRES
}
