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

use engine::prelude::{ColliderBuilder, SharedShape, Vector};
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

/// Ground without thickness, in pieces of half a metre.
fn terrain(height: impl Fn(f32) -> f32) -> ColliderBuilder {
    let xs = (-4..40).map(|index| index as f32 / 2.0);
    let points = xs.flat_map(|x| [-3.0, 3.0].map(|z| Vector::new(x, height(x), z)));
    let triangles = (0..43).map(|strip| strip * 2).flat_map(|a| [[a, a + 1, a + 2], [a + 1, a + 3, a + 2]]);
    ColliderBuilder::trimesh(points.collect(), triangles.collect()).unwrap()
}
