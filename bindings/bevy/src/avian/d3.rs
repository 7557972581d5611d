//! The parts for `avian3d`.

#[path = "bodies.rs"]
mod bodies;
#[path = "body.rs"]
mod body;
#[path = "capture.rs"]
mod capture;
#[path = "contacts.rs"]
mod contacts;
#[path = "follow.rs"]
mod follow;
#[path = "islands.rs"]
mod islands;
#[path = "joints.rs"]
mod joints;
#[path = "prediction.rs"]
mod prediction;
#[path = "setup.rs"]
mod setup;
#[path = "sweep.rs"]
mod sweep;
#[path = "transforms.rs"]
mod transforms;

use avian::prelude::{Collider, Rotation};
use avian3d as avian;
use bevy::prelude::*;
pub(crate) use setup::PHYSICS;

type Space = snapwire::D3;
type Direction = Dir3;
type BallJoint = avian::prelude::SphericalJoint;

const AVIAN: &str = "avian3d";
const IS_PLANAR: bool = false;

fn from_rotation(rotation: Rotation) -> [f32; 4] {
    rotation.to_array()
}

fn to_rotation(rotation: [f32; 4]) -> Rotation {
    Rotation(Quat::from_array(rotation))
}

fn to_translation(position: [f32; 3], _present: Vec3) -> Vec3 {
    position.into()
}

fn ball(radius: f32) -> Collider {
    Collider::sphere(radius)
}

/// The velocity that a spin gives the point at the end of an arm.
fn swing(spin: Vec3, arm: Vec3) -> Vec3 {
    spin.cross(arm)
}
