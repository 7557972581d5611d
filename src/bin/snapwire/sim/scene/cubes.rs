//! One large cube among 900 small ones, moved by forces that no replica knows.

use fastrand::Rng;
use glam::Vec3;

use super::placement::{grid, scatter};
use super::script::{Scene, Script};
use crate::sim::layout::{Layout, Material, Shape};
use crate::sim::time::{DT, TICK_RATE};
use crate::sim::world::World;

const LARGE: usize = 0;
const SPEED: f32 = 5.0;
/// How fast the large cube takes up its course, per second.
const STEERING: f32 = 6.0;
/// A cube advances by four sides a turn, as a wheel of this radius would.
const ROLLING_RADIUS: f32 = 4.0 * 1.5 / std::f32::consts::TAU;

pub fn scene(random: Rng) -> Scene {
    let mut layout = Layout::arena(48.0);
    let material = Material { friction: 0.8, linear_damping: 0.05, angular_damping: 0.1, ..Material::PLAIN };
    layout.add_body(Shape::cube(1.5), Vec3::new(0.0, 0.0, 1.2), material);
    for index in 0..900 {
        layout.add_body(Shape::cube(0.4), grid(index, [30, 30], 1.0, 0.2), material).asleep = true;
    }
    Scene { layout, script: Box::new(Driver { random, goal: Vec3::ZERO }), needs_drag: false }
}

struct Driver {
    random: Rng,
    goal: Vec3,
}

impl Script for Driver {
    fn act(&mut self, tick: u32, world: &mut dyn World) {
        if tick.is_multiple_of(TICK_RATE * 5 / 2) {
            self.goal = scatter(&mut self.random, 13.0);
        }
        let large = world.motion(LARGE);
        let centre = large.pose.position;
        let course = (self.goal - centre).with_z(0.0).normalize_or_zero() * SPEED;
        let mut push = (course - large.velocity.with_z(0.0)) * STEERING;
        let roll = (Vec3::Z.cross(course) / ROLLING_RADIUS - large.spin) * STEERING;
        match tick / (4 * TICK_RATE) % 3 {
            0 => {}
            1 => {
                push.z = Layout::GRAVITY + 20.0 * (2.2 - centre.z) - 6.0 * large.velocity.z;
                accelerate_near(world, centre, 3.5, |offset| {
                    (offset.with_z(0.0).normalize_or_zero() + Vec3::Z).normalize() * 28.0
                });
            }
            _ => accelerate_near(world, centre, 2.5, |offset| -offset.normalize_or_zero() * 30.0),
        }
        world.add_velocities(LARGE, push * DT, roll * DT);
    }
}

/// Accelerates each small cube within `reach` of `centre`, according to its offset from there.
fn accelerate_near(world: &mut dyn World, centre: Vec3, reach: f32, acceleration: impl Fn(Vec3) -> Vec3) {
    for body in LARGE + 1..world.body_count() {
        let offset = world.motion(body).pose.position - centre;
        if offset.length() < reach {
            world.add_velocities(body, acceleration(offset) * DT, Vec3::ZERO);
        }
    }
}
