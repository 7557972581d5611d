//! Rapier as an [`Engine`]. A whole `PhysicsWorld` knows its joints and scenery, and a `RigidBodySet` does not.

use super::engine::dynamics::{
    GenericJoint, JointAxesMask, RigidBody, RigidBodyHandle, RigidBodySet, RigidBodyType,
};
use super::engine::geometry::{ActiveCollisionTypes, Ball, ColliderSet, Ray};
use super::engine::math::{Pose as EnginePose, Vector};
use super::engine::parry::query::ShapeCastOptions;
use super::engine::pipeline::{PhysicsWorld, QueryFilter};
use super::multibody::{fit_joints, move_kinematic_root};
use super::{Space, report_contacts, rotation_from_engine};
use crate::bind::{BodySource, Engine, Joint};
use crate::correct::{Body, BodyKind, Forecast, Pose, capture_rigid_body};
use crate::state::{Dim, RigidBodyNetState};

type Array = <Space as Dim>::Vector;

/// A sweep moves a ball of this share of the body's thickness, so that what the body only slides along is no obstacle.
const CORE: f32 = 0.8;

impl BodySource for RigidBodySet {
    type Dim = Space;
    type Handle = RigidBodyHandle;

    fn state(&self, body: RigidBodyHandle) -> Option<RigidBodyNetState<Space>> {
        self.get(body).map(capture_rigid_body)
    }

    fn is_enabled(&self, body: RigidBodyHandle) -> bool {
        self.get(body).is_some_and(|body| body.is_enabled())
    }

    fn is_ready_to_sleep(&self, body: RigidBodyHandle) -> bool {
        self.get(body).is_some_and(|body| body.activation().is_eligible_for_sleep())
    }
}

/// Removing a body takes the rest of the world, so here it is only disabled.
impl Engine for RigidBodySet {
    fn edit<R>(
        &mut self,
        body: RigidBodyHandle,
        edit: impl FnOnce(&mut dyn Body<Dim = Space>) -> R,
    ) -> Option<R> {
        self.get_mut(body).map(|body| edit(body))
    }

    fn set_enabled(&mut self, body: RigidBodyHandle, enabled: bool) {
        if let Some(body) = self.get_mut(body) {
            body.set_enabled(enabled);
        }
    }

    fn remove(&mut self, body: RigidBodyHandle) {
        self.set_enabled(body, false);
    }

    fn next_pose(&self, body: RigidBodyHandle) -> Option<Pose<Space>> {
        let pose = self.get(body).filter(|body| body.kind() == BodyKind::KinematicPosition)?.next_position();
        Some(Pose::new(pose.translation.into(), rotation_from_engine(&pose.rotation)))
    }

    // A body that is put to sleep beside an awake one still falls, and through the floor.
    fn relax_sleep(&mut self, body: RigidBodyHandle) {
        if let Some(body) = self.get_mut(body).filter(|body| body.is_dynamic()) {
            body.wake_up(false);
        }
    }

    fn is_link(&self, _: RigidBodyHandle) -> Option<bool> {
        None
    }
}

impl BodySource for PhysicsWorld {
    type Dim = Space;
    type Handle = RigidBodyHandle;

    fn state(&self, body: RigidBodyHandle) -> Option<RigidBodyNetState<Space>> {
        self.bodies.state(body)
    }

    fn is_enabled(&self, body: RigidBodyHandle) -> bool {
        self.bodies.is_enabled(body)
    }

    fn is_ready_to_sleep(&self, body: RigidBodyHandle) -> bool {
        self.bodies.is_ready_to_sleep(body)
    }

    fn sweep(&self, body: RigidBodyHandle, from: Array, to: Array) -> Option<f32> {
        let colliders =
            self.bodies.get(body)?.colliders().iter().filter_map(|&collider| self.colliders.get(collider));
        let Some(collider) =
            colliders.filter(|collider| !collider.is_sensor()).max_by(|a, b| a.mass().total_cmp(&b.mass()))
        else {
            return Some(1.0);
        };
        let (from, way) = (Vector::from(from), Vector::from(to) - Vector::from(from));
        let radius = CORE * collider.shape().ccd_thickness();
        if way == Vector::ZERO || !(way.length_squared() + from.length_squared() + radius).is_finite() {
            return Some(1.0);
        }
        let filter = QueryFilter::only_fixed().exclude_sensors().groups(collider.collision_groups());
        let options =
            ShapeCastOptions { stop_at_penetration: false, ..ShapeCastOptions::with_max_time_of_impact(1.0) };
        let hit =
            self.cast_shape(&EnginePose::from_translation(from), way, &Ball::new(radius), options, filter);
        match hit.map_or(1.0, |(_, hit)| hit.time_of_impact) {
            // An owner that has only sunk into a wall is stopped by it. One that is inside, as a door in its wall is, is not.
            0.0 => {
                let ahead = self.cast_ray(&Ray::new(from, way), 1.0, true, filter);
                Some(if ahead.is_some_and(|(_, share)| share > 0.0) { 0.0 } else { 1.0 })
            }
            share => Some(share),
        }
    }

    fn report_contacts(&self, body: RigidBodyHandle, forecast: &mut Forecast<Space>) {
        report_contacts(&self.narrow_phase, &self.bodies, body, forecast);
    }
}

impl Engine for PhysicsWorld {
    fn edit<R>(
        &mut self,
        body: RigidBodyHandle,
        edit: impl FnOnce(&mut dyn Body<Dim = Space>) -> R,
    ) -> Option<R> {
        let body = self.bodies.get_mut(body)?;
        let was_dynamic = body.is_dynamic();
        let result = edit(body);
        if body.is_dynamic() != was_dynamic {
            adapt_collision_types(body, &mut self.colliders);
        }
        Some(result)
    }

    fn set_enabled(&mut self, body: RigidBodyHandle, enabled: bool) {
        self.bodies.set_enabled(body, enabled);
    }

    fn remove(&mut self, body: RigidBodyHandle) {
        self.remove_body(body);
    }

    fn next_pose(&self, body: RigidBodyHandle) -> Option<Pose<Space>> {
        self.bodies.next_pose(body)
    }

    fn awake_bodies(&self) -> Option<impl Iterator<Item = RigidBodyHandle>> {
        Some(self.islands.active_bodies())
    }

    fn joints(&self, body: RigidBodyHandle) -> impl Iterator<Item = Joint<Space, RigidBodyHandle>> {
        let impulse = self
            .impulse_joints
            .attached_enabled_joints(body)
            .map(|(first, second, _, joint)| (first, second, &joint.data));
        let articulated = self.multibody_joints.attached_joints(body).filter_map(|(first, second, joint)| {
            let (multibody, link) = self.multibody_joints.get(joint)?;
            Some((first, second, &multibody.link(link)?.joint.data))
        });
        impulse
            .chain(articulated)
            .map(move |(first, second, joint)| seen_from(body == first, [first, second], joint))
    }

    // Rapier solves no joint to a sleeper, so whatever hangs on a sleeping kinematic body would drop off.
    fn relax_sleep(&mut self, body: RigidBodyHandle) {
        let is_jointed = self.joints(body).next().is_some();
        match self.bodies.get_mut(body) {
            Some(body) if is_jointed && body.is_kinematic() => body.wake_up(false),
            _ => self.bodies.relax_sleep(body),
        }
    }

    // Only a multibody's root may be kinematic.
    fn is_link(&self, body: RigidBodyHandle) -> Option<bool> {
        Some(self.multibody_joints.rigid_body_link(body).is_some_and(|link| link.id > 0))
    }

    fn update_queries(&mut self, moved: &[RigidBodyHandle]) {
        self.bodies.propagate_modified_body_positions_to_colliders(&mut self.colliders);
        for &handle in moved.iter().filter_map(|&body| self.bodies.get(body)).flat_map(RigidBody::colliders) {
            if let Some(collider) = self.colliders.get(handle).filter(|collider| collider.is_enabled()) {
                self.broad_phase.set_aabb(&self.integration_parameters, handle, collider.compute_aabb());
            }
        }
    }

    fn fit_links(&mut self, links: &[RigidBodyHandle]) {
        make_links_dynamic(self);
        let mut fitted = Vec::new();
        for &handle in links {
            let Some(index) = self.multibody_joints.rigid_body_link(handle).map(|link| link.multibody) else {
                continue;
            };
            if !fitted.contains(&index)
                && let Some(multibody) = self.multibody_joints.get_multibody_mut(index)
            {
                fitted.push(index);
                move_kinematic_root(&mut self.bodies, multibody);
                // A link that nobody wrote to gives way to those that were corrected.
                fit_joints(
                    &mut self.bodies,
                    multibody,
                    |link| if links.contains(&link) { 1.0 } else { 0.01 },
                );
            }
        }
    }
}

/// A replica may have been made kinematic before its joint was there, and Rapier would panic.
fn make_links_dynamic(world: &mut PhysicsWorld) {
    for link in world.multibody_joints.multibodies().flat_map(|multibody| multibody.links().skip(1)) {
        let handle = link.rigid_body_handle();
        if world.bodies.get(handle).is_some_and(RigidBody::is_kinematic) {
            world.bodies[handle].set_kinematic(false);
            adapt_collision_types(&world.bodies[handle], &mut world.colliders);
        }
    }
}

/// By default a kinematic body meets only dynamic ones. One that we made kinematic goes on meeting what it met
/// before, so that it still fires sensors.
///
/// The flags have four bits for each type of body. Rapier's named flags treat its two kinematic types alike, so
/// the bits of the one that we never use remember what the game had set.
fn adapt_collision_types(body: &RigidBody, colliders: &mut ColliderSet) {
    let shift = |kind: RigidBodyType| 4 * kind as u16;
    for &handle in body.colliders() {
        let Some(collider) = colliders.get_mut(handle) else { continue };
        let bits = collider.active_collision_types().bits();
        let met_by = |kind| (bits >> shift(kind)) & 0b1111;
        let inherited = if body.is_dynamic() { 0 } else { met_by(RigidBodyType::Dynamic) };
        let met = met_by(RigidBodyType::KinematicVelocityBased) | inherited;
        let ours = shift(RigidBodyType::KinematicPositionBased);
        let bits = (bits & !(0b1111 << ours)) | (met << ours);
        collider.set_active_collision_types(ActiveCollisionTypes::from_bits_retain(bits));
    }
}

fn seen_from(
    is_first: bool,
    bodies: [RigidBodyHandle; 2],
    joint: &GenericJoint,
) -> Joint<Space, RigidBodyHandle> {
    let anchors = [joint.local_anchor1(), joint.local_anchor2()];
    let (own, other) = if is_first { (0, 1) } else { (1, 0) };
    Joint {
        locks_position: joint.locked_axes.contains(JointAxesMask::LIN_AXES),
        locks_rotation: joint.locked_axes.contains(JointAxesMask::ANG_AXES),
        ..Joint::new(bodies[other], anchors[own].into(), anchors[other].into())
    }
}
