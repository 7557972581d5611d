//! A layout in Rapier. This file is compiled once for each dimension.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use glam::Vec3;
use snapwire::bind::StreamBinding;
use snapwire::correct::{Body, Follower, Mover, MoverCorrection, capture_mover, capture_rigid_body};
use snapwire::{MoverNetState, NetState, NetworkApplyContext, Payload, Receiver, Timestamp};

use super::engine::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use super::engine::math::rotation_from_angle;
use super::engine::prelude::{
    CoefficientCombineRule, ColliderBuilder, PhysicsWorld, QueryFilter, Ray, RigidBody, RigidBodyBuilder,
    RigidBodyHandle, RigidBodyType, SharedShape,
};
use super::{Character, Space, angular, cuboid, facing, joint, vector};
use crate::sim::corrector::{self, Corrector};
use crate::sim::layout::{BodySpec, Drive, Joint, Layout, Shape};
use crate::sim::motion::{Embedded, Pose};
use crate::sim::observe::{Correction, Seen};
use crate::sim::time::{DT, TICK};
use crate::sim::world::{Hit, Input, World};

const WALKING_SPEED: f32 = 4.0;
const CROUCHING_SPEED: f32 = 2.0;
const JUMPING_SPEED: f32 = 5.0;
/// With Rapier's defaults for these two, most ragdolls twitch on the floor for ever.
const JOINTED_EXTRA_ITERATIONS: usize = 8;
const JOINTED_SLEEP_SPEED: f32 = 0.2;

pub struct Physics {
    pub engine: PhysicsWorld,
    actors: Vec<Actor>,
    /// The body of each name.
    names: BTreeMap<String, usize>,
    replicas: StreamBinding<Space, RigidBodyHandle>,
    /// The latest correction of each body.
    corrections: Vec<Option<Correction>>,
    /// The kinematic bodies that a script has ever moved, and whether it has for the coming step.
    scripted: BTreeMap<usize, bool>,
    teleports: Vec<u32>,
}

enum Actor {
    Rigid(RigidBodyHandle),
    Walker(Box<Walker>),
}

struct Walker {
    character: Character,
    input: Input,
}

impl Physics {
    pub fn new(layout: &Layout) -> Self {
        let mut engine = PhysicsWorld::new();
        engine.gravity = vector(Vec3::ZERO);
        engine.integration_parameters.dt = DT;
        for block in &layout.scenery {
            let collider = ColliderBuilder::new(cuboid(block.half_size))
                .translation(vector(block.centre))
                .rotation(angular(block.rotation.to_scaled_axis()));
            engine.insert_collider(collider, None);
        }
        let mut physics = Self {
            engine,
            actors: Vec::new(),
            names: layout.bodies.iter().enumerate().map(|(body, spec)| (spec.name.clone(), body)).collect(),
            replicas: StreamBinding::new(Follower::blend()),
            corrections: vec![None; layout.bodies.len()],
            scripted: BTreeMap::new(),
            teleports: vec![0; layout.bodies.len()],
        };
        for spec in &layout.bodies {
            let actor = match spec.shape {
                Shape::Ball { radius } => physics.add_rigid(spec, SharedShape::ball(radius)),
                Shape::Cuboid { half_size } => physics.add_rigid(spec, cuboid(half_size.into())),
                Shape::Walker { radius, half_height } => {
                    Actor::Walker(Box::new(Walker::new(spec.position, layout.up() * half_height, radius)))
                }
            };
            physics.actors.push(actor);
        }
        layout.joints.iter().for_each(|joint| physics.add_joint(joint));
        // Rapier wakes a body when it first finds its contacts, so a weightless step has to find them
        // before it sleeps. `detect_collisions` would not do: it keeps new bodies out of the islands.
        physics.engine.step();
        for body in (0..layout.bodies.len()).filter(|&body| layout.bodies[body].asleep) {
            physics.rigid(body).map(RigidBody::sleep);
        }
        physics.engine.gravity = vector(layout.up() * -Layout::GRAVITY);
        physics
    }

    /// The handle of a rigid body; `None` for a character.
    pub fn handle(&self, body: usize) -> Option<RigidBodyHandle> {
        self.actors[body].handle()
    }

    fn rigid(&mut self, body: usize) -> Option<&mut RigidBody> {
        self.handle(body).map(|handle| &mut self.engine.bodies[handle])
    }

    fn add_rigid(&mut self, spec: &BodySpec, shape: SharedShape) -> Actor {
        let material = spec.material;
        let kind = match spec.drive {
            Drive::Free => RigidBodyType::Dynamic,
            Drive::Carrier | Drive::Obstacle => RigidBodyType::KinematicPositionBased,
        };
        let body = RigidBodyBuilder::new(kind)
            .translation(vector(spec.position))
            .linear_damping(material.linear_damping)
            .angular_damping(material.angular_damping);
        let mut collider = ColliderBuilder::new(shape)
            .density(material.density)
            .friction(material.friction)
            .restitution(material.restitution);
        if material.bounciest_wins {
            collider = collider.restitution_combine_rule(CoefficientCombineRule::Max);
        }
        Actor::Rigid(self.engine.insert(body, collider).0)
    }

    fn add_joint(&mut self, spec: &Joint) {
        let [Some(first), Some(second)] = spec.bodies.map(|body| self.handle(body)) else { return };
        let joint = joint(spec.kind)
            .local_anchor1(vector(spec.anchors[0]))
            .local_anchor2(vector(spec.anchors[1]))
            .contacts_enabled(false);
        self.engine.insert_impulse_joint(first, second, joint);
        for handle in [first, second] {
            let body = &mut self.engine.bodies[handle];
            body.set_additional_solver_iterations(JOINTED_EXTRA_ITERATIONS);
            body.activation_mut().normalized_linear_threshold = JOINTED_SLEEP_SPEED;
        }
    }

    /// Zero for a character.
    fn velocity(&self, body: usize) -> Vec3 {
        self.handle(body)
            .map_or(Vec3::ZERO, |handle| Space::lift(self.engine.bodies[handle].linear_velocity()))
    }

    /// The binding leaves characters to its caller.
    fn follow_walkers(&mut self, receiver: &mut Receiver) -> Result<()> {
        for (id, context) in self.replicas.unbound() {
            let entity = receiver.entity(id).context("a listed entity is missing")?;
            let body = *self.names.get(entity.name()).context("an entity is not part of the scene")?;
            if let Actor::Walker(walker) = &mut self.actors[body] {
                walker.input = entity.input().map(Payload::to_json).transpose()?.unwrap_or_default();
                self.corrections[body] = entity.mover().map(|state| walker.follow(&state, &context));
                // A door or a carrier here may move it while its owner rests.
                receiver.wake(id);
            }
        }
        Ok(())
    }

    /// What the binding just did to a rigid body that had this velocity. It does nothing to a sleeper.
    fn correction(&self, receiver: &Receiver, body: usize, before: Vec3) -> Option<Correction> {
        let id = self.replicas.id(self.handle(body)?)?;
        let (follower, state) = (self.replicas.follower(id)?, receiver.entity(id)?.body()?);
        let outcome = self.replicas.outcome(id).unwrap_or_default();
        Some(corrector::describe(follower, outcome, &state, before, self.velocity(body)))
    }

    /// Rapier works out a kinematic body's velocity from its poses, and lets it sleep only at exactly zero.
    /// Rounding keeps one that has been turned awake for ever.
    fn rest_idle_kinematics(&mut self) {
        for (&body, was_moved) in &mut self.scripted {
            if !std::mem::take(was_moved)
                && let Actor::Rigid(handle) = &self.actors[body]
                && !self.engine.bodies[*handle].is_sleeping()
            {
                self.engine.bodies[*handle].sleep();
            }
        }
    }
}

impl World for Physics {
    fn body_count(&self) -> usize {
        self.actors.len()
    }

    fn step(&mut self) {
        self.engine.step();
        self.rest_idle_kinematics();
        self.replicas.finish_step(&self.engine);
        for actor in &mut self.actors {
            if let Actor::Walker(walker) = actor {
                walker.step(&self.engine);
            }
        }
    }

    fn capture(&self, body: usize) -> NetState {
        match &self.actors[body] {
            Actor::Rigid(handle) => capture_rigid_body(&self.engine.bodies[*handle]).into(),
            Actor::Walker(walker) => capture_mover(&walker.character).into(),
        }
    }

    fn cast_at_scenery(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<Hit> {
        let ray = Ray::new(vector(origin), vector(direction));
        let (_, hit) = self.engine.cast_ray_and_get_normal(&ray, reach, true, QueryFilter::only_fixed())?;
        Some(Hit { distance: hit.time_of_impact, normal: Space::lift(hit.normal.into()) })
    }

    fn add_velocities(&mut self, body: usize, linear: Vec3, spin: Vec3) {
        if let Some(body) = self.rigid(body) {
            body.set_linvel(body.linvel() + vector(linear), true);
            body.set_angvel(body.angvel() + angular(spin), true);
        }
    }

    fn twist(&mut self, body: usize, impulse_per_mass: Vec3) {
        if let Some(body) = self.rigid(body) {
            body.apply_torque_impulse(angular(impulse_per_mass) * body.mass(), true);
        }
    }

    fn teleport(&mut self, body: usize, position: Vec3) {
        self.teleports[body] += 1;
        if let Some(body) = self.rigid(body) {
            body.set_translation(vector(position), true);
            body.set_linvel(vector(Vec3::ZERO), true);
            body.set_angvel(angular(Vec3::ZERO), true);
        }
    }

    fn teleports(&self, body: usize) -> u32 {
        self.teleports[body]
    }

    fn move_kinematic(&mut self, body: usize, pose: Pose) {
        self.scripted.insert(body, true);
        if let Some(body) = self.rigid(body) {
            body.set_next_kinematic_translation(vector(pose.position));
            body.set_next_kinematic_rotation(rotation_from_angle(angular(pose.rotation.to_scaled_axis())));
        }
    }

    fn add_drag(&mut self) {
        for (_, body) in self.engine.bodies.iter_mut() {
            body.set_linear_damping(1.0);
            body.set_angular_damping(2.0);
        }
    }

    fn input(&self, body: usize) -> Option<Input> {
        if let Actor::Walker(walker) = &self.actors[body] { Some(walker.input) } else { None }
    }

    fn set_input(&mut self, body: usize, input: Input) {
        if let Actor::Walker(walker) = &mut self.actors[body] {
            walker.input = input;
        }
    }

    fn set_corrector(&mut self, corrector: Corrector) {
        self.replicas = StreamBinding::new(corrector.follower(self.engine.gravity.into()));
    }

    fn follow(&mut self, receiver: &mut Receiver, now: Timestamp) -> Result<()> {
        let velocities: Vec<_> = (0..self.actors.len()).map(|body| self.velocity(body)).collect();
        // The level has the bodies already.
        self.replicas.correct(receiver, &mut self.engine, now, TICK, |_, entity| {
            self.actors[*self.names.get(entity.name())?].handle()
        });
        for (body, before) in velocities.into_iter().enumerate() {
            self.corrections[body] = self.correction(receiver, body, before);
        }
        self.follow_walkers(receiver)
    }

    fn seen(&self, body: usize) -> Seen {
        let mut motion = self.motion(body);
        if let Some(drawn) =
            self.handle(body).and_then(|handle| self.replicas.pose(self.replicas.id(handle)?))
        {
            motion.pose = Pose::lift::<Space>(drawn.position, drawn.rotation);
        }
        Seen { motion, correction: self.corrections[body], prediction: None }
    }
}

impl Actor {
    fn handle(&self) -> Option<RigidBodyHandle> {
        if let Self::Rigid(handle) = self { Some(*handle) } else { None }
    }
}

impl Walker {
    /// `spine` leads from the capsule's centre to the centre of its upper end.
    fn new(position: Vec3, spine: Vec3, radius: f32) -> Self {
        let autostep = CharacterAutostep {
            max_height: CharacterLength::Absolute(0.3),
            min_width: CharacterLength::Absolute(0.2),
            include_dynamic_bodies: false,
        };
        let up = vector(spine.normalize());
        let controller = KinematicCharacterController { up, autostep: Some(autostep), ..Default::default() };
        let capsule_up_to = |top| SharedShape::capsule(vector(-spine), vector(top), radius);
        let character = Character::new(controller, capsule_up_to(spine), vector(position))
            .with_crouched_shape(capsule_up_to(Vec3::ZERO));
        Self { character, input: Input::default() }
    }

    fn follow(&mut self, state: &MoverNetState<Space>, context: &NetworkApplyContext) -> Correction {
        let momentum = |of: &Character| Space::lift(of.fall_velocity()) + Space::lift(of.air_velocity());
        let before = momentum(&self.character);
        Correction {
            outcome: MoverCorrection::correct(&mut self.character, state, context),
            received: Space::lift(state.position),
            target: Space::lift(MoverCorrection::target_position(state, context.age, &context.tuning)),
            velocity_change: momentum(&self.character).distance(before),
            ..Correction::default()
        }
    }

    fn step(&mut self, engine: &PhysicsWorld) {
        let Input { stick: [x, y], jump, crouch } = self.input;
        let heading = Vec3::new(x.into(), y.into(), 0.0) / f32::from(Input::FULL_TILT);
        if heading != Vec3::ZERO {
            self.character.set_rotation(facing(heading));
        }
        self.character.set_crouching(crouch);
        if jump {
            self.character.jump(JUMPING_SPEED);
        }
        let walk = heading * if crouch { CROUCHING_SPEED } else { WALKING_SPEED };
        self.character.step(&engine.query_pipeline(), engine.gravity, vector(walk), TICK);
    }
}
