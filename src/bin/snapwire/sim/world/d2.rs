//! What sets `rapier2d` apart.

#[path = "physics.rs"]
mod physics;

use engine::prelude::{SharedShape, Vector};
use glam::Vec3;
pub use physics::Physics;
use rapier2d as engine;
use snapwire::rapier::d2::{Character, report_contacts};

type Space = snapwire::D2;

fn vector(vector: Vec3) -> Vector {
    Vector::new(vector.x, vector.y)
}

fn angular(axis_times_angle: Vec3) -> f32 {
    axis_times_angle.z
}

/// A character seen from the side does not turn.
fn facing(_heading: Vec3) -> f32 {
    0.0
}

fn cuboid(half_size: Vec3) -> SharedShape {
    SharedShape::cuboid(half_size.x, half_size.y)
}
