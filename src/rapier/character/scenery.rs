//! Finds what a character's shape touches.

use super::engine::dynamics::RigidBody;
use super::engine::geometry::{Collider, ColliderHandle, ContactManifold, Ray, Shape};
use super::engine::math::{Pose, Rotation, Vector};
use super::engine::parry::bounding_volume::BoundingVolume;
use super::engine::parry::query::{DefaultQueryDispatcher, PersistentQueryDispatcher};
use super::engine::pipeline::QueryPipeline;

/// The colliders that the caller's filter lets through, without sensors, as one shape meets them.
#[derive(Clone, Copy)]
pub struct Scenery<'a> {
    pub queries: QueryPipeline<'a>,
    pub shape: &'a dyn Shape,
    pub rotation: Rotation,
    pub solids: Solids,
}

/// Which of the colliders are in the way.
#[derive(Clone, Copy)]
pub enum Solids {
    All,
    /// Those that never move.
    Fixed,
    /// Those that do not move at the moment.
    Still,
    /// All but this one and the others on its body.
    Except(ColliderHandle),
}

/// The place where a part of a collider is closest to the shape.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    pub collider: ColliderHandle,
    pub point: Vector,
    /// It points out of the collider.
    pub normal: Vector,
    /// It is negative where they overlap.
    pub distance: f32,
    pub is_moving: bool,
}

impl Scenery<'_> {
    /// The contacts within `reach` of the shape at this position.
    pub fn contacts(&self, position: Vector, reach: f32) -> Vec<Contact> {
        let pose = Pose::from_parts(position, self.rotation);
        let mut contacts = Vec::new();
        if !(pose.is_finite() && reach.is_finite()) {
            return contacts;
        }
        let bounds = self.shape.compute_aabb(&pose).loosened(reach.max(0.0));
        for (handle, collider) in self.queries.intersect_aabb_conservative(bounds) {
            if !self.is_solid(handle, collider) {
                continue;
            }
            let mut manifolds: Vec<ContactManifold> = Vec::new();
            // A pair of shapes that Parry does not support has no contacts, as in Rapier's own pipeline.
            let _ = DefaultQueryDispatcher.contact_manifolds(
                &pose.inv_mul(collider.position()),
                self.shape,
                collider.shape(),
                reach,
                &mut manifolds,
                &mut None,
            );
            let is_moving = self.is_moving(handle);
            contacts.extend(manifolds.iter().filter_map(|manifold| {
                let closest = manifold.find_deepest_contact().filter(|closest| closest.dist <= reach)?;
                let part = manifold.subshape_pos1().map_or(pose, |part| pose * *part);
                let normal = -(part.rotation * manifold.local_n1).try_normalize()?;
                let point = part * closest.local_p1 - normal * closest.dist;
                Some(Contact { collider: handle, point, normal, distance: closest.dist, is_moving })
            }));
        }
        contacts
    }

    /// The normal where a ray from outside a collider meets it within `reach`.
    pub fn normal_along(&self, handle: ColliderHandle, ray: &Ray, reach: f32) -> Option<Vector> {
        let collider = self.queries.colliders.get(handle)?;
        let hit = collider.shape().cast_ray_and_get_normal(collider.position(), ray, reach, true)?;
        (hit.time_of_impact > 0.0).then_some(hit.normal)
    }

    pub fn pose_of(&self, handle: ColliderHandle) -> Option<Pose> {
        self.queries.colliders.get(handle).map(|collider| *collider.position())
    }

    pub fn body_of(&self, handle: ColliderHandle) -> Option<&RigidBody> {
        self.queries.bodies.get(self.queries.colliders.get(handle)?.parent()?)
    }

    pub fn velocity_at(&self, handle: ColliderHandle, point: Vector) -> Vector {
        let body = self.body_of(handle).filter(|body| !body.is_fixed());
        body.map_or(Vector::ZERO, |body| body.velocity_at_point(point))
    }

    pub fn is_moving(&self, handle: ColliderHandle) -> bool {
        self.body_of(handle).is_some_and(|body| !body.is_fixed() && body.is_moving())
    }

    fn is_solid(&self, handle: ColliderHandle, collider: &Collider) -> bool {
        let is_chosen = match self.solids {
            Solids::All => true,
            Solids::Fixed => self.body_of(handle).is_none_or(RigidBody::is_fixed),
            Solids::Still => !self.is_moving(handle),
            Solids::Except(other) => {
                let body = self.queries.colliders.get(other).and_then(Collider::parent);
                handle != other && (body.is_none() || body != collider.parent())
            }
        };
        is_chosen && collider.is_enabled() && !collider.is_sensor()
    }
}
