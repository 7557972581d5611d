#[path = "peer.rs"]
mod peer;
#[path = "play.rs"]
mod play;

use engine::prelude::*;
use glam::{Quat, Vec3};
pub use peer::Scene;
pub use play::Game;
pub use rapier2d as engine;
use snapwire::rapier::d2::RoomBodies;

type Space = snapwire::D2;

pub fn lower(vector: Vec3) -> Vector {
    Vector::new(vector.x, vector.y)
}

pub fn lift(vector: Vector) -> Vec3 {
    Vec3::new(vector.x, vector.y, 0.0)
}

/// About z.
pub fn spin(speed: f32) -> AngVector {
    speed
}

pub fn cuboid(half: Vec3) -> ColliderBuilder {
    ColliderBuilder::cuboid(half.x, half.y)
}

fn pin(first: Vec3, second: Vec3) -> GenericJoint {
    let joint = RevoluteJointBuilder::new().local_anchor1(lower(first)).local_anchor2(lower(second));
    joint.contacts_enabled(false).into()
}

fn lift_rotation(angle: f32) -> Quat {
    Quat::from_rotation_z(angle)
}
