use super::Space;
use super::engine::dynamics::{RigidBodyHandle, RigidBodySet};
use super::engine::geometry::{ContactManifold, NarrowPhase};
use crate::correct::Forecast;

/// Feeds the contacts that pushed a body in the last step to its forecast's impact window. Call it after
/// each step. It needs no collision events, and does nothing for a body that sleeps or is gone.
pub fn report_contacts(
    narrow_phase: &NarrowPhase,
    bodies: &RigidBodySet,
    handle: RigidBodyHandle,
    forecast: &mut Forecast<Space>,
) {
    let Some(body) = bodies.get(handle).filter(|body| !body.is_sleeping()) else { return };
    for &collider in body.colliders() {
        for pair in narrow_phase.contact_pairs_with(collider) {
            let pushed =
                |manifold: &&ContactManifold| manifold.points.iter().any(|point| point.data.impulse > 0.0);
            for contact in pair.solver_manifolds().iter().filter(pushed).map(|manifold| &manifold.data) {
                let (normal, other) = if pair.collider1 == collider {
                    (-contact.normal, contact.rigid_body2)
                } else {
                    (contact.normal, contact.rigid_body1)
                };
                let other_velocity = other.and_then(|other| bodies.get(other)).map(|other| other.linvel());
                forecast.report_contact(normal.into(), other_velocity.unwrap_or_default().into());
            }
        }
    }
}
