//! A receiver stops listing an entity soon after its owner rests. These are the reasons to go on.

use std::collections::BTreeSet;

use super::binding::Way;
use super::bodies::BoundBodies;
use super::draw::MAX_ANCESTORS;
use super::engine::Engine;
use crate::correct::internals::Kinematics;
use crate::state::EntityId;
use crate::stream::{Entity, Receiver};

type Bodies<E> = BoundBodies<<E as super::BodySource>::Dim, <E as super::BodySource>::Handle>;

/// The bodies that could not be created yet.
pub(super) fn unbound<E: Engine>(bodies: &Bodies<E>, receiver: &mut Receiver) {
    for &(id, _) in &bodies.unbound {
        if receiver.entity(id).and_then(Entity::body::<E::Dim>).is_some() {
            receiver.wake(id);
        }
    }
}

/// The replicas that something here may have moved.
pub(super) fn pushed<E: Engine>(bodies: &Bodies<E>, receiver: &mut Receiver, engine: &E) {
    let is_awake = |handle| {
        engine.state(handle).is_some_and(|state| !state.asleep || !Kinematics::of(&state).is_still())
    };
    let wake = |id: &EntityId| {
        receiver.wake(*id);
    };
    match engine.awake_bodies() {
        Some(awake) => awake.filter_map(|handle| bodies.ids.get(&handle)).for_each(wake),
        None => bodies.bindings.iter().filter(|(_, it)| is_awake(it.handle)).map(|(id, _)| id).for_each(wake),
    }
}

/// The sleepers that are jointed to a body with a new snapshot. It may have to wait for them before it jumps.
pub(super) fn jointed<E: Engine>(bodies: &Bodies<E>, receiver: &mut Receiver, engine: &E) {
    let with_news = |entity: Entity<'_>| {
        let binding = bodies.bindings.get(&entity.id())?;
        (binding.last?.context.captured_at != Some(entity.captured_at())).then_some(binding.handle)
    };
    let mut to_visit: Vec<_> = receiver.active().filter_map(with_news).collect();
    while let Some(handle) = to_visit.pop() {
        for joint in engine.joints(handle) {
            if bodies.ids.get(&joint.other).is_some_and(|&id| !receiver.is_active(id) && receiver.wake(id)) {
                to_visit.push(joint.other);
            }
        }
    }
}

/// The riders whose carriers may move, and those that wait for a carrier.
pub(super) fn riders<E: Engine>(bodies: &Bodies<E>, receiver: &mut Receiver, riders: &BTreeSet<EntityId>) {
    let carrier = |id: &EntityId| match bodies.bindings.get(id)?.last?.way {
        Way::Riding(carrier) => Some(carrier),
        _ => None,
    };
    for rider in riders {
        let mut carriers = std::iter::successors(carrier(rider), carrier).take(MAX_ANCESTORS);
        if carrier(rider).is_none()
            || carriers.any(|id| receiver.is_active(id) || receiver.entity(id).is_none())
        {
            receiver.wake(*rider);
        }
    }
}
