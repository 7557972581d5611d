//! A body's colliders, and what they touch.

use bevy::prelude::*;
use snapwire::correct::Forecast;

use super::avian::math::Vector;
use super::avian::prelude::*;
use super::{Space, swing};

pub(super) fn colliders_of(world: &World, body: Entity) -> impl Iterator<Item = Entity> {
    world.get::<RigidBodyColliders>(body).into_iter().flatten()
}

/// Tells a forecast of the contacts that pushed its body in the last step, so that it lets an impact play out.
pub(super) fn report(world: &World, body: Entity, forecast: &mut Forecast<Space>) {
    if world.get::<Sleeping>(body).is_some() {
        return;
    }
    let graph = world.resource::<ContactGraph>();
    for pair in colliders_of(world, body).flat_map(|collider| graph.contact_pairs_with(collider)) {
        for manifold in &pair.manifolds {
            for point in manifold.points.iter().filter(|point| point.normal_impulse > 0.0) {
                // Avian's normal points away from the first body, and the forecast's toward its own.
                let (arm, normal, other_velocity) = if pair.body1 == Some(body) {
                    (point.anchor1, -manifold.normal, velocity_at(world, pair.body2, point.anchor2))
                } else {
                    (point.anchor2, manifold.normal, velocity_at(world, pair.body1, point.anchor1))
                };
                forecast.report_contact_at(arm.into(), normal.into(), other_velocity.into());
            }
        }
    }
}

fn velocity_at(world: &World, body: Option<Entity>, arm: Vector) -> Vector {
    let velocities =
        body.and_then(|body| world.get::<LinearVelocity>(body).zip(world.get::<AngularVelocity>(body)));
    velocities.map_or(Vector::ZERO, |(linear, angular)| linear.0 + swing(angular.0, arm))
}
