//! The game in one world, where every driver sees things as they are.

use fastrand::Rng;
use glam::Vec3;

use super::car::Car;
use super::driver::Driver;
use super::lineup::{BALL, Lineup, body_of};
use super::role::Role;
use super::rules::referee;
use crate::sim::scene::script::{Scene, Script};
use crate::sim::world::World;

/// The match that `simulate` plays over a network.
pub fn scene(random: Rng) -> Scene {
    Game::scene(Lineup::of_match(random), Rules::Match)
}

pub fn derby(random: Rng) -> Scene {
    Game::scene(Lineup::of_derby(random), Rules::Derby)
}

#[derive(PartialEq)]
enum Rules {
    Match,
    /// Without goals.
    Derby,
}

struct Game {
    /// By seat, as are the cars.
    drivers: Vec<Driver>,
    cars: Vec<Car>,
    rules: Rules,
}

impl Game {
    fn scene(Lineup { layout, car, drivers }: Lineup, rules: Rules) -> Scene {
        let cars = vec![car; drivers.len()];
        Scene { layout, script: Box::new(Self { drivers, cars, rules }), needs_drag: true }
    }
}

impl Script for Game {
    fn act(&mut self, tick: u32, world: &mut dyn World) {
        if self.rules == Rules::Match {
            referee(world);
        }
        let ball = world.motion(BALL);
        let places: Vec<Vec3> =
            (0..self.cars.len()).map(|seat| world.motion(body_of(seat)).pose.position).collect();
        for (seat, (driver, car)) in self.drivers.iter_mut().zip(&mut self.cars).enumerate() {
            let role = match self.rules {
                Rules::Match => Role::in_match(seat, &places, ball.pose.position),
                Rules::Derby => Role::in_derby(seat, &places, ball.pose.position),
            };
            let controls = driver.controls(tick, role, car, &world.motion(body_of(seat)), &ball);
            car.drive(controls, body_of(seat), world);
        }
    }
}
