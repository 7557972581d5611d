//! What sets `rapier3d` apart.

#[path = "physics.rs"]
mod physics;

use engine::prelude::{GenericJointBuilder, JointAxesMask, JointAxis, SharedShape, Vector};
use glam::{Quat, Vec3};
pub use physics::Physics;
use rapier3d as engine;
use snapwire::rapier::d3::Character;

use crate::sim::layout::JointKind;

type Space = snapwire::D3;

fn vector(vector: Vec3) -> Vector {
    vector.to_array().into()
}

fn angular(axis_times_angle: Vec3) -> Vector {
    vector(axis_times_angle)
}

fn facing(heading: Vec3) -> [f32; 4] {
    Quat::from_rotation_z(heading.y.atan2(heading.x)).to_array()
}

fn cuboid(half_size: Vec3) -> SharedShape {
    SharedShape::cuboid(half_size.x, half_size.y, half_size.z)
}

fn joint(kind: JointKind) -> GenericJointBuilder {
    match kind {
        JointKind::Ball { swing } => GenericJointBuilder::new(JointAxesMask::LOCKED_SPHERICAL_AXES)
            .limits(JointAxis::AngX, [-swing, swing])
            .limits(JointAxis::AngY, [-swing, swing])
            .limits(JointAxis::AngZ, [-swing, swing]),
        JointKind::Hinge { axis, limits } => GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES)
            .local_axis1(vector(axis))
            .local_axis2(vector(axis))
            .limits(JointAxis::AngX, limits),
    }
}
