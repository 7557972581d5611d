#[path = "peer.rs"]
mod peer;
#[path = "play.rs"]
mod play;

use engine::prelude::*;
use glam::{Quat, Vec3};
pub use peer::Scene;
pub use play::Game;
pub use rapier3d as engine;
use snapwire::rapier::d3::RoomBodies;

type Space = snapwire::D3;

pub fn lower(vector: Vec3) -> Vector {
    vector.to_array().into()
}

pub fn lift(vector: Vector) -> Vec3 {
    vector.to_array().into()
}

/// About z.
pub fn spin(speed: f32) -> AngVector {
    Vector::Z * speed
}

pub fn cuboid(half: Vec3) -> ColliderBuilder {
    ColliderBuilder::cuboid(half.x, half.y, half.z)
}

fn pin(first: Vec3, second: Vec3) -> GenericJoint {
    let joint = SphericalJointBuilder::new().local_anchor1(lower(first)).local_anchor2(lower(second));
    joint.contacts_enabled(false).into()
}

fn lift_rotation(rotation: [f32; 4]) -> Quat {
    Quat::from_array(rotation)
}
