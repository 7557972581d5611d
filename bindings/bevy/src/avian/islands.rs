//! Avian puts a whole island to sleep at once, so the core has to know who is in it.

use std::collections::VecDeque;

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;

use super::avian::dynamics::solver::islands::BodyIslandNode;
use super::avian::dynamics::solver::joint_graph::JointGraph;
use super::avian::prelude::*;
use super::contacts::colliders_of;

/// This body, and those that `SleepBody` would stop along with it. That splits the island first, so they are those
/// that contacts and joints still tie to it.
pub(super) fn around(world: &World, body: Entity) -> impl Iterator<Item = Entity> {
    let (contacts, joints) = (world.resource::<ContactGraph>(), world.resource::<JointGraph>());
    let (mut to_visit, mut seen) = (VecDeque::from([body]), EntityHashSet::from([body]));
    std::iter::from_fn(move || {
        let body = to_visit.pop_front()?;
        let edges = colliders_of(world, body).flat_map(|collider| contacts.contact_edges_with(collider));
        let touched = edges.filter(|edge| edge.island.is_some()).flat_map(|edge| [edge.body1, edge.body2]);
        let jointed = joints.joints_of(body).flat_map(|joint| [joint.body1, joint.body2]);
        // A static body is in no island, and ties none together.
        let is_new = |&other: &Entity| world.get::<BodyIslandNode>(other).is_some() && seen.insert(other);
        to_visit.extend(touched.flatten().chain(jointed).filter(is_new));
        Some(body)
    })
}
