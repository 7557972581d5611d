//! The ball, the cars and their drivers at the kick-off. A car and its driver go by the number of their seat.

use fastrand::Rng;
use glam::Vec3;

use super::arena;
use super::car::Car;
use super::driver::{Driver, Style};
use super::model::Model;
use crate::sim::layout::{Layout, Material, Shape};
use crate::sim::scene::placement::{grid, scatter};

/// The ball's body.
pub const BALL: usize = 0;
/// Where the ball is dropped.
pub const CENTRE_SPOT: Vec3 = Vec3::new(0.0, 0.0, 4.0);
/// The seats in a match, and what is driven in it.
pub const PLAYERS: usize = 4;
pub const MATCH_CAR: Car = Car::new(&Model::TRUCK);

const BEACH_BALL: Material = Material {
    density: 0.01,
    restitution: 0.65,
    bounciest_wins: true,
    linear_damping: 0.04,
    angular_damping: 0.05,
    ..Material::PLAIN
};
/// It weighs a sixth of a car.
const MATCH_BALL: Material = Material { density: 0.066, restitution: 0.4, linear_damping: 0.1, ..BEACH_BALL };
/// The tyres do the gripping, so the chassis slides when it touches.
const STEEL: Material = Material { friction: 0.1, restitution: 0.2, ..Material::PLAIN };

pub struct Lineup {
    pub layout: Layout,
    /// What each of them drives.
    pub car: Car,
    /// By seat.
    pub drivers: Vec<Driver>,
}

pub fn body_of(seat: usize) -> usize {
    seat + 1
}

impl Lineup {
    /// Two against two.
    pub fn of_match(random: Rng) -> Self {
        Self::new(MATCH_BALL, MATCH_CAR, &[Style::Steady; PLAYERS], random)
    }

    /// Three against three. The codes of version 2 are fitted to its motion, so it must not change.
    pub fn of_derby(random: Rng) -> Self {
        use Style::{Keyboard, Stick};
        let styles = [Keyboard, Stick, Stick, Keyboard, Stick, Stick];
        Self::new(BEACH_BALL, Car::new(&Model::WEDGE), &styles, random)
    }

    fn new(ball: Material, car: Car, styles: &[Style], mut random: Rng) -> Self {
        let mut layout = arena::layout();
        layout.add_body(Shape::Ball { radius: 0.9 }, CENTRE_SPOT, ball);
        let mut drivers = Vec::new();
        for (seat, &style) in styles.iter().enumerate() {
            let place = grid(seat, [2, styles.len() / 2], 18.0, car.model.ride_height)
                + scatter(&mut random, 3.0).with_z(0.0);
            layout.add_body(Shape::Cuboid { half_size: car.model.half_size.into() }, place, STEEL);
            let goal = Vec3::X * -arena::FLOOR_REACH.copysign(place.x);
            drivers.push(Driver::new(style, goal, random.fork()));
        }
        Self { layout, car, drivers }
    }
}
