//! The character tests on `rapier2d`.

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

use engine::prelude::{ColliderBuilder, SharedShape, Vector};
use rapier2d as engine;
use snapwire::D2 as Space;
use snapwire::rapier::d2::Character;

/// Up is y, and the third axis is dropped.
fn vector(x: f32, y: f32, _z: f32) -> Vector {
    Vector::new(x, y)
}

fn cuboid(half_size: Vector) -> SharedShape {
    SharedShape::cuboid(half_size.x, half_size.y)
}

/// A turn that raises the x axis.
fn tilt(angle: f32) -> f32 {
    angle
}

/// Ground without thickness, in pieces of half a metre.
fn terrain(height: impl Fn(f32) -> f32) -> ColliderBuilder {
    let points = (-4..40).map(|index| index as f32 / 2.0).map(|x| Vector::new(x, height(x)));
    ColliderBuilder::polyline(points.collect(), None)
}
