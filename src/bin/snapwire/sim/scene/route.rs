//! A player who steers a character round a fixed route, by the stick alone.

use glam::Vec2;

use super::machine::{Machine, Stop};
use crate::sim::time::TICK_RATE;
use crate::sim::world::{Input, World};

/// A walk ends this close to its goal.
const REACHED: f32 = 0.15;
/// A walk is given up after this many ticks, so that a character that fell or got stuck carries on.
const WALK_TIMEOUT: u32 = 5 * TICK_RATE;

#[derive(Clone, Copy)]
pub enum Leg {
    WalkTo(Vec2),
    /// Walks to a place in the machine's own frame.
    Board(Machine, Vec2),
    /// Stands still, on the machine or beside it.
    WaitFor(Machine, Stop),
}

pub struct Route {
    character: usize,
    legs: Vec<Leg>,
    leg: usize,
    leg_began: u32,
}

impl Route {
    /// The legs are repeated for ever. There is at least one.
    pub fn new(character: usize, legs: Vec<Leg>) -> Self {
        Self { character, legs, leg: 0, leg_began: 0 }
    }

    pub fn steer(&mut self, tick: u32, world: &mut dyn World) {
        let here = world.motion(self.character).pose.position.truncate();
        let way = match self.legs[self.leg] {
            Leg::WalkTo(goal) => goal - here,
            Leg::Board(machine, place) => machine.pose(tick).to_world(place.extend(0.0)).truncate() - here,
            Leg::WaitFor(..) => Vec2::ZERO,
        };
        let is_done = match self.legs[self.leg] {
            Leg::WaitFor(machine, stop) => machine.has_arrived(stop, tick),
            _ => way.length() < REACHED || tick - self.leg_began > WALK_TIMEOUT,
        };
        if is_done {
            self.leg = (self.leg + 1) % self.legs.len();
            self.leg_began = tick;
        }
        world.set_input(self.character, Input { stick: stick_toward(way), ..Input::default() });
    }
}

/// Full tilt in one of 32 directions, so that the input is steady, as a player's is.
fn stick_toward(way: Vec2) -> [i8; 2] {
    if way == Vec2::ZERO {
        return [0; 2];
    }
    let notch = std::f32::consts::TAU / 32.0;
    let heading = Vec2::from_angle((way.to_angle() / notch).round() * notch);
    (heading * f32::from(Input::FULL_TILT)).round().to_array().map(|axis| axis as i8)
}
