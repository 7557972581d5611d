use super::Space;
use super::engine::dynamics::{RigidBody, RigidBodyHandle, RigidBodySet};
use super::engine::geometry::{ContactManifold, NarrowPhase};
use super::engine::math::Vector;
use crate::correct::Forecast;

/// Feeds the contacts that pushed a body in the last step to its forecast's impact window. Call it after
/// each step. It needs no collision events, and does nothing for a body that sleeps or is gone.
///
/// Speeds are taken at each contact point, so the spin of either body counts.
pub fn report_contacts(
    narrow_phase: &NarrowPhase,
    bodies: &RigidBodySet,
    handle: RigidBodyHandle,
    forecast: &mut Forecast<Space>,
) {
    let Some(body) = bodies.get(handle).filter(|body| !body.is_sleeping()) else { return };
    for &collider in body.colliders() {
        for pair in narrow_phase.contact_pairs_with(collider) {
            for manifold in pair.solver_manifolds() {
                report_manifold(manifold, pair.collider1 == collider, bodies, forecast);
            }
        }
    }
}

/// `is_first` says whether the forecast's body is the first of the pair.
fn report_manifold(
    manifold: &ContactManifold,
    is_first: bool,
    bodies: &RigidBodySet,
    forecast: &mut Forecast<Space>,
) {
    let data = &manifold.data;
    let first = Side::new(data.rigid_body1, data.relative_dominance > 0, bodies);
    let second = Side::new(data.rigid_body2, data.relative_dominance < 0, bodies);
    for point in manifold.points.iter().filter(|point| point.data.impulse > 0.0) {
        // The solver's lever arms are from before the step. Points that had turned with a rolling ball
        // since would seem to move along the normal.
        let (arm1, arm2) = (point.data.solver_dp1, point.data.solver_dp2);
        if is_first {
            let other_velocity = second.velocity(arm2);
            forecast.report_contact_at(
                first.offset(arm1).into(),
                (-data.normal).into(),
                other_velocity.into(),
            );
        } else {
            let other_velocity = first.velocity(arm1);
            forecast.report_contact_at(second.offset(arm2).into(), data.normal.into(), other_velocity.into());
        }
    }
}

/// One of the two bodies of a contact.
struct Side<'a> {
    body: Option<&'a RigidBody>,
    /// Rapier gives a dominant body's lever arm as a point in the world.
    is_dominant: bool,
}

impl<'a> Side<'a> {
    fn new(handle: Option<RigidBodyHandle>, is_dominant: bool, bodies: &'a RigidBodySet) -> Self {
        Self { body: handle.and_then(|handle| bodies.get(handle)), is_dominant }
    }

    /// From the centre of mass to the contact point.
    fn offset(&self, arm: Vector) -> Vector {
        self.body.filter(|_| self.is_dominant).map_or(arm, |body| arm - body.center_of_mass())
    }

    fn velocity(&self, arm: Vector) -> Vector {
        self.body
            .map_or(Vector::ZERO, |body| body.velocity_at_point(body.center_of_mass() + self.offset(arm)))
    }
}
