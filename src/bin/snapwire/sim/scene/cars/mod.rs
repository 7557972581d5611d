//! Car soccer: two teams of three chase a large ball around an arena with banked sides.

mod arena;
mod car;
mod controls;
mod driver;

use fastrand::Rng;
use glam::Vec3;

use self::car::Car;
use self::driver::{Device, Driver, Role};
use super::placement::{grid, scatter};
use super::script::{Scene, Script};
use crate::sim::layout::{Material, Shape};
use crate::sim::world::World;

const BALL: usize = 0;
const CARS: usize = 6;

pub fn scene(mut random: Rng) -> Scene {
    let mut layout = arena::layout();
    let leather = Material {
        density: 0.01,
        restitution: 0.65,
        bounciest_wins: true,
        linear_damping: 0.04,
        angular_damping: 0.05,
        ..Material::PLAIN
    };
    layout.add_body(Shape::Ball { radius: 0.9 }, Vec3::Z * 4.0, leather);

    // The tyres do the gripping, so the chassis slides when it touches.
    let steel = Material { friction: 0.1, restitution: 0.2, ..Material::PLAIN };
    let mut players = Vec::new();
    for index in 0..CARS {
        let place = grid(index, [2, 3], 18.0, car::RIDE_HEIGHT) + scatter(&mut random, 3.0).with_z(0.0);
        let body = layout.bodies.len();
        layout.add_body(Shape::Cuboid { half_size: car::HALF_SIZE.into() }, place, steel);
        let goal = Vec3::X * -arena::FLOOR_REACH.copysign(place.x);
        let device = if index % 3 == 0 { Device::Keyboard } else { Device::Stick };
        players.push(Player { body, car: Car::default(), driver: Driver::new(device, goal, random.fork()) });
    }
    Scene { layout, script: Box::new(Match { players }), needs_drag: true }
}

struct Match {
    /// The teams alternate.
    players: Vec<Player>,
}

struct Player {
    body: usize,
    car: Car,
    driver: Driver,
}

impl Script for Match {
    fn act(&mut self, tick: u32, world: &mut dyn World) {
        let ball = world.motion(BALL);
        let distances: Vec<f32> = (self.players.iter())
            .map(|player| world.motion(player.body).pose.position.distance(ball.pose.position))
            .collect();
        for (index, Player { body, car, driver }) in self.players.iter_mut().enumerate() {
            let mut team = distances.iter().skip(index % 2).step_by(2);
            let is_nearest = team.all(|&distance| distance >= distances[index]);
            let role = if is_nearest { Role::Attack } else { Role::Support };
            let controls = driver.controls(tick, role, car, &world.motion(*body), &ball);
            car.drive(controls, *body, world);
        }
    }
}
