//! Boxes that rest on each other, where a small error can topple a replica's tower.

use fastrand::Rng;
use glam::Vec3;

use super::placement::{grid, scatter};
use super::script::{Scene, Script};
use crate::sim::layout::{Layout, Material, Shape};
use crate::sim::time::TICK_RATE;
use crate::sim::world::World;

const MISSILES: usize = 3;
const SIDE: f32 = 0.6;
const FLIGHT_SECONDS: f32 = 0.7;

pub fn scene(random: Rng) -> Scene {
    let mut layout = Layout::arena(16.0);
    let wood = Material { friction: 0.6, restitution: 0.1, ..Material::PLAIN };
    for index in 0..MISSILES {
        let position = grid(index, [MISSILES, 1], 2.0, 0.25).with_y(-6.0);
        layout.add_body(Shape::cube(0.5), position, Material { density: 5.0, ..wood });
    }
    let height = |level: usize| (level as f32 + 0.5) * SIDE;
    for level in 0..5 {
        for tower in 0..4 {
            layout.add_body(Shape::cube(SIDE), grid(tower, [2, 2], 6.0, height(level)), wood);
        }
        let width = 5 - level;
        for place in 0..width {
            layout.add_body(Shape::cube(SIDE), grid(place, [width, 1], SIDE * 1.1, height(level)), wood);
        }
    }
    Scene { layout, script: Box::new(Pelting { random }), needs_drag: false }
}

/// Every two seconds, lobs the next missile from where it lies at some box.
struct Pelting {
    random: Rng,
}

impl Script for Pelting {
    fn act(&mut self, tick: u32, world: &mut dyn World) {
        let period = 2 * TICK_RATE;
        if tick % period != TICK_RATE {
            return;
        }
        let missile = (tick / period) as usize % MISSILES;
        let victim = self.random.u32(MISSILES as u32..world.body_count() as u32) as usize;
        let from = world.motion(missile);
        let way = world.motion(victim).pose.position - from.pose.position;
        let launch = way / FLIGHT_SECONDS + Vec3::Z * Layout::GRAVITY * FLIGHT_SECONDS / 2.0;
        world.add_velocities(missile, launch - from.velocity, scatter(&mut self.random, 3.0));
    }
}
