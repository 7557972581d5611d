//! The scenes in which loose bodies are kicked at random.

use fastrand::Rng;
use glam::{Quat, Vec3};

use super::placement::{grid, scatter, uniform};
use super::script::{Scene, Script};
use crate::sim::layout::{Layout, Material, Shape};
use crate::sim::world::World;

pub fn balls(mut random: Rng) -> Scene {
    let mut layout = Layout::arena(24.0);
    let rubber = Material { restitution: 0.9, bounciest_wins: true, ..Material::PLAIN };
    for index in 0..24 {
        let position = grid(index, [6, 4], 4.0, uniform(&mut random, 2.0, 7.0));
        layout.add_body(Shape::Ball { radius: 0.3 }, position, rubber);
    }
    Kicks { every: 10, first_speed: 4.0, first_spin: 0.0, up: layout.up(), random }.over(layout)
}

pub fn debris(mut random: Rng) -> Scene {
    let mut layout = Layout::arena(24.0);
    for index in 0..200 {
        let position = grid(index, [15, 14], 1.5, uniform(&mut random, 1.0, 7.0));
        add_debris(&mut layout, position, &mut random);
    }
    Kicks { every: 1, first_speed: 0.0, first_spin: 4.0, up: layout.up(), random }.over(layout)
}

pub fn pit(mut random: Rng) -> Scene {
    let mut layout = Layout { planar: true, ..Layout::default() };
    layout.add_block(Vec3::new(0.0, -0.5, 0.0), Vec3::new(17.0, 0.5, 1.0));
    for side in [-1.0, 1.0] {
        layout.add_block(Vec3::new(side * 16.5, 20.0, 0.0), Vec3::new(0.5, 20.0, 1.0));
        let ramp = layout.add_block(Vec3::new(side * 13.2, 1.6, 0.0), Vec3::new(3.6, 0.2, 1.0));
        ramp.rotation = Quat::from_rotation_z(side * 0.55);
    }
    for index in 0..60 {
        let position = grid(index, [20, 3], 1.5, 0.0) + 7.0 * Vec3::Y;
        add_debris(&mut layout, position, &mut random);
    }
    Kicks { every: 4, first_speed: 2.0, first_spin: 4.0, up: layout.up(), random }.over(layout)
}

/// Every third piece is a ball.
fn add_debris(layout: &mut Layout, position: Vec3, random: &mut Rng) {
    let half_size = [(); 3].map(|()| uniform(random, 0.15, 0.45));
    let (shape, restitution) = match layout.bodies.len() % 3 {
        0 => (Shape::Ball { radius: half_size[0] }, 0.7),
        _ => (Shape::Cuboid { half_size }, 0.2),
    };
    layout.add_body(shape, position, Material { restitution, angular_damping: 0.3, ..Material::PLAIN });
}

struct Kicks {
    every: u32,
    first_speed: f32,
    first_spin: f32,
    up: Vec3,
    random: Rng,
}

impl Kicks {
    fn over(self, layout: Layout) -> Scene {
        Scene { layout, script: Box::new(self), needs_drag: true }
    }
}

impl Script for Kicks {
    fn start(&mut self, world: &mut dyn World) {
        for body in 0..world.body_count() {
            let velocity = scatter(&mut self.random, self.first_speed);
            world.add_velocities(body, velocity, scatter(&mut self.random, self.first_spin));
        }
    }

    fn act(&mut self, tick: u32, world: &mut dyn World) {
        if !tick.is_multiple_of(self.every) {
            return;
        }
        let body = self.random.u32(..world.body_count() as u32) as usize;
        if world.motion(body).pose.position.dot(self.up) < 1.5 {
            let sideways = scatter(&mut self.random, 5.0).reject_from_normalized(self.up);
            world.add_velocities(body, sideways + self.up * uniform(&mut self.random, 6.0, 12.0), Vec3::ZERO);
            world.twist(body, scatter(&mut self.random, 0.4));
        }
    }
}
