//! The parts for `avian2d`.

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
use avian2d as avian;
use bevy::prelude::*;
pub(crate) use setup::PHYSICS;

type Space = snapwire::D2;
type Direction = Dir2;
/// In a plane, a ball joint is a hinge.
type BallJoint = avian::prelude::RevoluteJoint;

const AVIAN: &str = "avian2d";
const IS_PLANAR: bool = true;

fn from_rotation(rotation: Rotation) -> f32 {
    rotation.as_radians()
}

fn to_rotation(rotation: f32) -> Rotation {
    Rotation::radians(rotation)
}

/// The game's own `z` stays.
fn to_translation(position: [f32; 2], present: Vec3) -> Vec3 {
    Vec2::from(position).extend(present.z)
}

fn ball(radius: f32) -> Collider {
    Collider::circle(radius)
}

/// The velocity that a spin gives the point at the end of an arm.
fn swing(spin: f32, arm: Vec2) -> Vec2 {
    spin * arm.perp()
}
