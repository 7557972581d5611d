//! A body's joints, by which the core keeps jointed replicas together.

use bevy::prelude::*;
use snapwire::bind::Joint;

use super::avian::dynamics::solver::joint_graph::JointGraph;
use super::avian::math::Vector;
use super::avian::prelude::*;
use super::{BallJoint, Space};

struct Shape {
    /// Avian makes an anchor that was given in the world local on the joint's first step.
    anchors: [Option<Vector>; 2],
    locks_position: bool,
    locks_rotation: bool,
}

pub(super) fn of(world: &World, body: Entity) -> impl Iterator<Item = Joint<Space, Entity>> {
    world.resource::<JointGraph>().joints_of(body).filter_map(move |edge| {
        let shape = shape_of(world.get_entity(edge.entity).ok()?)?;
        let [first, second] = [shape.anchors[0]?.into(), shape.anchors[1]?.into()];
        let mut joint = if edge.body1 == body {
            Joint::new(edge.body2, first, second)
        } else {
            Joint::new(edge.body1, second, first)
        };
        joint.locks_position = shape.locks_position;
        joint.locks_rotation = shape.locks_rotation;
        Some(joint)
    })
}

fn shape_of(joint: EntityRef) -> Option<Shape> {
    macro_rules! shape {
        ($type:ty, position: $position:expr, rotation: $rotation:expr) => {
            joint.get::<$type>().map(|joint| Shape {
                anchors: [joint.local_anchor1(), joint.local_anchor2()],
                locks_position: $position,
                locks_rotation: $rotation,
            })
        };
    }
    shape!(FixedJoint, position: true, rotation: true)
        .or(shape!(RevoluteJoint, position: true, rotation: false))
        .or(shape!(BallJoint, position: true, rotation: false))
        .or(shape!(PrismaticJoint, position: false, rotation: true))
        .or(shape!(DistanceJoint, position: false, rotation: false))
}
