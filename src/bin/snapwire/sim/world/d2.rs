//! What sets `rapier2d` apart.

#[path = "physics.rs"]
mod physics;

use engine::prelude::{GenericJointBuilder, JointAxesMask, JointAxis, SharedShape, Vector};
use glam::Vec3;
pub use physics::Physics;
use rapier2d as engine;
use snapwire::rapier::d2::Character;

use crate::sim::layout::JointKind;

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

/// In a plane, every joint is a hinge about z.
fn joint(kind: JointKind) -> GenericJointBuilder {
    let limits = match kind {
        JointKind::Ball { swing } => [-swing, swing],
        JointKind::Hinge { axis, limits: [low, high] } if axis.z < 0.0 => [-high, -low],
        JointKind::Hinge { limits, .. } => limits,
    };
    GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES).limits(JointAxis::AngX, limits)
}
