//! What sets `rapier2d` apart. In both dimensions y is up.

#[path = "game.rs"]
mod game;
#[path = "joints.rs"]
mod joints;
#[path = "lifecycle.rs"]
mod lifecycle;
#[path = "multibodies.rs"]
mod multibodies;
#[path = "prediction.rs"]
mod prediction;
#[path = "ragdoll.rs"]
mod ragdoll;
#[path = "riders.rs"]
mod riders;
#[path = "rig.rs"]
mod rig;
#[path = "scenery.rs"]
mod scenery;
#[path = "shots.rs"]
mod shots;
#[path = "sleep.rs"]
mod sleep;
#[path = "timeline.rs"]
mod timeline;

use engine::prelude::*;
use rapier2d as engine;
use snapwire::rapier::d2::Character;

type Space = snapwire::D2;

fn vector(x: f32, y: f32) -> Vector {
    Vector::new(x, y)
}

fn spin(about_z: f32) -> AngVector {
    about_z
}

fn cuboid(half_width: f32, half_height: f32) -> ColliderBuilder {
    ColliderBuilder::cuboid(half_width, half_height)
}

fn engine_pose(pose: snapwire::correct::Pose<Space>) -> Pose {
    Pose::new(pose.position.into(), pose.rotation)
}
