//! One peer's world, and the helper that ties it to its room.

use glam::{Affine3A, Vec3};
use snapwire::bind::RoomBinding;
use snapwire::correct::CorrectionOutcome;
use snapwire::room::{Event, Room};
use snapwire::{EntityId, Timestamp};

use super::engine::prelude::*;
use super::{RoomBodies, Space, cuboid, lift, lift_rotation, lower, pin};
use crate::game::{DT, Helper, Setup};

/// A world whose bodies have names. It is weightless until it is given gravity.
pub struct Scene {
    pub world: PhysicsWorld,
    /// In the order in which they are spawned.
    pub bodies: Vec<(&'static str, RigidBodyHandle)>,
}

impl Scene {
    pub fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = Vector::ZERO;
        world.integration_parameters.dt = DT;
        Self { world, bodies: Vec::new() }
    }

    pub fn add(&mut self, name: &'static str, position: Vec3, collider: ColliderBuilder) -> &mut RigidBody {
        let (handle, _) =
            self.world.insert(RigidBodyBuilder::dynamic().translation(lower(position)), collider);
        self.bodies.push((name, handle));
        &mut self.world.bodies[handle]
    }

    pub fn add_ball(&mut self, name: &'static str, position: Vec3) -> &mut RigidBody {
        self.add(name, position, ColliderBuilder::ball(0.25))
    }

    pub fn add_wall(&mut self, center: Vec3, half: Vec3) {
        self.world.insert_collider(cuboid(half).translation(lower(center)), None);
    }

    /// Adds gravity, and a floor at a height of zero.
    pub fn add_ground(&mut self) {
        self.world.gravity = Vector::NEG_Y * 9.81;
        self.add_wall(Vec3::NEG_Y, Vec3::new(500.0, 1.0, 500.0));
    }

    /// Adds balls a metre apart along x, with a joint halfway between each and the next.
    pub fn add_chain(&mut self, names: &[&'static str], start: Vec3, is_multibody: bool) {
        for (index, name) in names.iter().enumerate() {
            self.add_ball(name, start + Vec3::X * index as f32);
        }
        for pair in names.windows(2) {
            let [first, second] = [pair[0], pair[1]].map(|name| self.handle(name));
            let joint = pin(Vec3::X * 0.5, Vec3::X * -0.5);
            if is_multibody {
                self.world.insert_multibody_joint(first, second, joint).unwrap();
            } else {
                self.world.insert_impulse_joint(first, second, joint);
            }
        }
    }

    pub fn handle(&self, name: &str) -> RigidBodyHandle {
        self.bodies.iter().find(|(known, _)| *known == name).unwrap().1
    }

    pub fn body(&mut self, name: &str) -> &mut RigidBody {
        let handle = self.handle(name);
        &mut self.world.bodies[handle]
    }
}

pub struct Peer {
    pub scene: Scene,
    bodies: Bodies,
}

enum Bodies {
    Binding(RoomBinding<Space, RigidBodyHandle>),
    Released(RoomBodies),
}

impl Peer {
    pub fn new(setup: &Setup, scene: Scene) -> Self {
        let follower = setup.corrector.follower::<Space>(scene.world.gravity.into());
        let bodies = match setup.helper {
            Helper::RoomBinding => Bodies::Binding(RoomBinding::new(follower)),
            Helper::RoomBodies => Bodies::Released(RoomBodies::new(follower)),
        };
        Self { scene, bodies }
    }

    pub fn bind(&mut self, room: &Room, id: EntityId, handle: RigidBodyHandle) {
        let world = &mut self.scene.world;
        match &mut self.bodies {
            Bodies::Binding(bodies) => bodies.bind(room, world, id, handle),
            Bodies::Released(bodies) => bodies.bind(room, &mut world.bodies, id, handle),
        }
    }

    pub fn apply(&mut self, event: &Event) {
        let world = &mut self.scene.world;
        match &mut self.bodies {
            Bodies::Binding(bodies) => bodies.apply(world, event),
            Bodies::Released(bodies) => {
                if let Some(handle) = bodies.apply(&mut world.bodies, event) {
                    world.remove_body(handle);
                }
            }
        }
    }

    pub fn correct(&mut self, room: &mut Room, now: Timestamp, dt: std::time::Duration) {
        let world = &mut self.scene.world;
        match &mut self.bodies {
            Bodies::Binding(bodies) => bodies.correct(room, world, now, dt),
            Bodies::Released(bodies) => bodies.correct(room, &mut world.bodies, now, dt),
        }
    }

    /// Keeps the attached bodies that this peer holds in their seats, now that their parents are corrected.
    pub fn carry(&mut self, room: &Room) {
        for entity in room.entities().filter(|entity| entity.is_mine() && entity.is_held()) {
            let Some(parent) = entity.attachment().and_then(|(parent, _)| room.entity(parent)) else {
                continue;
            };
            let parent = self.scene.body(parent.name()).clone();
            let next = match parent.is_kinematic() {
                true => *parent.next_position(),
                false => parent.predict_position_using_velocity(DT),
            };
            let body = self.scene.body(entity.name());
            body.set_next_kinematic_position(next * parent.position().inverse() * *body.position());
        }
    }

    pub fn step_and_capture(&mut self, room: &mut Room, later: Timestamp) {
        let world = &mut self.scene.world;
        world.step();
        match &mut self.bodies {
            Bodies::Binding(bodies) => {
                bodies.finish_step(world);
                bodies.capture(room, world, later).unwrap();
            }
            Bodies::Released(bodies) => {
                bodies.report_contacts(&world.narrow_phase, &world.bodies);
                bodies.capture(room, &world.bodies, later).unwrap();
            }
        }
    }

    pub fn drawn(&self, id: EntityId) -> Option<Affine3A> {
        let pose = match &self.bodies {
            Bodies::Binding(bodies) => bodies.pose(id),
            Bodies::Released(bodies) => bodies.pose(&self.scene.world.bodies, id),
        }?;
        Some(Affine3A::from_rotation_translation(lift_rotation(pose.rotation), lift(pose.position.into())))
    }

    pub fn outcome(&self, id: EntityId) -> Option<CorrectionOutcome> {
        match &self.bodies {
            Bodies::Binding(bodies) => bodies.outcome(id),
            Bodies::Released(bodies) => bodies.outcome(id),
        }
    }
}
