//! Hooks this dimension into the plugin.

use bevy::app::FixedMainScheduleOrder;
use bevy::prelude::*;

use super::avian::collider_tree::ColliderTrees;
use super::avian::dynamics::solver::joint_graph::JointGraph;
use super::avian::prelude::*;
use super::prediction::Predictor;
use super::{AVIAN, IS_PLANAR, capture};
use crate::avian::physics::Physics;
use crate::server::{AfterTick, Publish};

pub(crate) const PHYSICS: Physics =
    Physics { is_planar: IS_PLANAR, install, check, replica_bodies: Predictor::boxed };

fn install(app: &mut App) {
    app.add_systems(
        AfterTick,
        (capture::mark_moved_statics, capture::set_states).chain().in_set(Publish::States),
    );
}

fn check(world: &World) -> Result<(), String> {
    let has_plugins = world.contains_resource::<Gravity>()
        && world.contains_resource::<PhysicsLengthUnit>()
        && world.contains_resource::<ColliderTrees>()
        && world.contains_resource::<ContactGraph>()
        && world.contains_resource::<JointGraph>();
    if !has_plugins {
        return Err(format!("the app lacks some of the `PhysicsPlugins` of {AVIAN}"));
    }
    let (order, schedules) = (world.resource::<FixedMainScheduleOrder>(), world.resource::<Schedules>());
    let mut fixed = order.labels.iter().filter_map(|&label| schedules.get(label));
    if !fixed.any(|schedule| schedule.graph().system_sets.contains(PhysicsSystems::StepSimulation)) {
        return Err("Avian has to run in a fixed schedule, such as its default `FixedPostUpdate`".to_owned());
    }
    Ok(())
}
