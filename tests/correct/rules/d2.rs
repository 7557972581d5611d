#[path = "invented_motion.rs"]
mod invented_motion;
#[path = "joints.rs"]
mod joints;
#[path = "right_replicas.rs"]
mod right_replicas;
#[path = "run.rs"]
mod run;
#[path = "scenery.rs"]
mod scenery;

use engine::prelude::*;
use rapier2d as engine;

type Space = snapwire::D2;

fn vector(x: f32, y: f32, _z: f32) -> Vector {
    Vector::new(x, y)
}

fn cuboid(x: f32, y: f32, _z: f32) -> ColliderBuilder {
    ColliderBuilder::cuboid(x, y)
}

fn pin(first: Vector, second: Vector) -> GenericJoint {
    RevoluteJointBuilder::new().local_anchor1(first).local_anchor2(second).contacts_enabled(false).into()
}

fn to_pose(pose: snapwire::correct::Pose<Space>) -> Pose {
    Pose::from_parts(pose.position.into(), Rotation::new(pose.rotation))
}
