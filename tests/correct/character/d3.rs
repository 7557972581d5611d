//! The character tests on `rapier3d`.

#[path = "controller.rs"]
mod controller;
#[path = "level.rs"]
mod level;
#[path = "pair.rs"]
mod pair;
#[path = "platforms.rs"]
mod platforms;
#[path = "replica.rs"]
mod replica;
#[path = "rules.rs"]
mod rules;
#[path = "turntable.rs"]
mod turntable;

use engine::prelude::{SharedShape, Vector};
use rapier3d as engine;
use snapwire::D3 as Space;
use snapwire::rapier::d3::Character;

/// Up is y.
fn vector(x: f32, y: f32, z: f32) -> Vector {
    Vector::new(x, y, z)
}

fn cuboid(half_size: Vector) -> SharedShape {
    SharedShape::cuboid(half_size.x, half_size.y, half_size.z)
}

/// A turn that raises the x axis.
fn tilt(angle: f32) -> Vector {
    Vector::Z * angle
}
