//! One peer of the sandbox: a Rapier world and a room, used as a game would use them.

use anyhow::{Context, Result};
use glam::Vec3;
use rapier3d::prelude::{RigidBody, RigidBodyHandle, RopeJointBuilder};
use snapwire::bind::RoomBinding;
use snapwire::correct::{Body, capture_rigid_body};
use snapwire::room::{Entity, Event, Room, RoomConfig, Spawn};
use snapwire::{D3, EntityId, Payload, Timestamp};

use super::scene::{self, ROPE_ENDS, ROPE_LENGTH, SCENE_BODIES};
use crate::sim::corrector::Corrector;
use crate::sim::layout::Layout;
use crate::sim::motion::{Motion, Pose};
use crate::sim::observe::{Correction, Seen};
use crate::sim::time::TICK;
use crate::sim::world::World;
use crate::sim::world::d3::Physics;

pub struct Peer {
    pub room: Room,
    physics: Physics,
    bodies: RoomBinding<D3, RigidBodyHandle>,
    /// These three go by the index in the layout.
    handles: Vec<RigidBodyHandle>,
    entities: Vec<Option<EntityId>>,
    velocity_changes: Vec<f32>,
}

impl Peer {
    pub fn new(
        number: usize,
        config: &RoomConfig,
        layout: &Layout,
        corrector: Corrector,
        now: Timestamp,
        brings_a_crate: bool,
    ) -> Result<Self> {
        let mut physics = Physics::new(layout);
        let handles: Vec<_> = (0..layout.bodies.len()).filter_map(|body| physics.handle(body)).collect();
        let [near, far] = ROPE_ENDS.map(|end| handles[end]);
        physics.engine.insert_impulse_joint(near, far, RopeJointBuilder::new(ROPE_LENGTH));
        physics.engine.bodies.iter_mut().for_each(|(_, body)| body.set_enabled(false));
        let mut peer = Self {
            room: Room::new(&scene::name(number), config)?,
            bodies: RoomBinding::new(corrector.follower::<D3>(physics.engine.gravity.into())),
            entities: vec![None; handles.len()],
            velocity_changes: vec![0.0; handles.len()],
            physics,
            handles,
        };

        let (avatar, own_crate) = (scene::avatar_of(number), scene::crate_of(number));
        peer.body_mut(avatar).set_kinematic(true);
        for body in (0..SCENE_BODIES).chain([avatar]).chain(brings_a_crate.then_some(own_crate)) {
            let (name, state) = (&layout.bodies[body].name, capture_rigid_body(peer.body(body)));
            // All that another peer needs in order to create a body is its place in the layout.
            let spawn = match body {
                ..SCENE_BODIES => Spawn::scene(name, state),
                _ if body == avatar => {
                    Spawn::transient(name, state).with_description(Payload::from_json(&body)?)
                }
                _ => Spawn::persistent(name, state).with_description(Payload::from_json(&body)?),
            };
            let id = peer.room.spawn(now, spawn)?;
            peer.bind(body, id);
        }
        Ok(peer)
    }

    pub fn entity(&self, body: usize) -> Option<Entity<'_>> {
        self.room.entity(self.entities[body]?)
    }

    pub fn body(&self, body: usize) -> &RigidBody {
        &self.physics.engine.bodies[self.handles[body]]
    }

    pub fn body_mut(&mut self, body: usize) -> &mut RigidBody {
        &mut self.physics.engine.bodies[self.handles[body]]
    }

    pub fn apply_events(&mut self, now: Timestamp) -> Result<()> {
        while let Some(event) = self.room.poll_event(now) {
            if let Event::Spawned(id) = event {
                let description = self.room.entity(id).and_then(|entity| entity.description());
                self.bind(description.context("an entity has no description")?.to_json()?, id);
            }
            // A removed body stays disabled in the world, since its peer may come back with it.
            if let Event::Removed { id, .. } = event
                && let Some(handle) = self.bodies.unbind(&mut self.physics.engine, id)
            {
                self.physics.engine.bodies[handle].set_enabled(false);
            }
            self.bodies.apply(&mut self.physics.engine, &event);
        }
        Ok(())
    }

    /// Corrects the replicas at `now`, steps to `later`, and gives the room this peer's own bodies.
    pub fn step(&mut self, now: Timestamp, later: Timestamp) -> Result<()> {
        let velocity = |peer: &Self, body| Vec3::from(peer.body(body).linear_velocity());
        let before: Vec<Vec3> = (0..self.handles.len()).map(|body| velocity(self, body)).collect();
        self.bodies.correct(&mut self.room, &mut self.physics.engine, now, TICK);
        self.velocity_changes =
            before.iter().enumerate().map(|(body, was)| velocity(self, body).distance(*was)).collect();

        let engine = &mut self.physics.engine;
        engine.step();
        self.bodies.finish_step(engine);
        Ok(self.bodies.capture(&mut self.room, engine, later)?)
    }

    pub fn motion(&self, body: usize) -> Motion {
        let motion = self.physics.motion(body);
        // Rapier keeps a kinematic body awake for a while, though nothing moves it.
        Motion {
            asleep: motion.asleep || (self.body(body).is_kinematic() && !self.body(body).is_moving()),
            ..motion
        }
    }

    /// The replica of a body, unless it is hidden or this peer's own.
    pub fn seen(&self, body: usize) -> Option<Seen> {
        let entity = self.entity(body).filter(|entity| !entity.is_mine())?;
        let drawn = self.bodies.pose(entity.id())?;
        let correction = self.bodies.outcome(entity.id()).zip(entity.body::<D3>()).map(|(outcome, state)| {
            let target = self.bodies.follower(entity.id()).and_then(|follower| follower.target());
            Correction {
                outcome,
                received: state.position.into(),
                target: target.map_or(state.position, |target| target.position).into(),
                velocity_change: self.velocity_changes[body],
                ..Correction::default()
            }
        });
        let pose = Pose::lift::<D3>(drawn.position, drawn.rotation);
        Some(Seen { motion: Motion { pose, ..self.motion(body) }, correction, prediction: None })
    }

    fn bind(&mut self, body: usize, id: EntityId) {
        self.entities[body] = Some(id);
        self.bodies.bind(&self.room, &mut self.physics.engine, id, self.handles[body]);
    }
}
