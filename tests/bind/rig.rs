//! An owner's world and a replica's, with a floor whose top is at y = 0.

use std::collections::{BTreeMap, HashMap};

use snapwire::EntityId;
use snapwire::bind::{BindingEvent, StreamBinding, capture};
use snapwire::correct::{Follower, Forecast, History, Interpolation};

use super::engine::prelude::*;
use super::{Space, cuboid, engine_pose, vector};
use crate::network::{Network, TICK, config, delayed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Corrector {
    Blend,
    Forecast,
    History,
    Interpolation,
}

pub const CORRECTORS: [Corrector; 4] =
    [Corrector::Blend, Corrector::Forecast, Corrector::History, Corrector::Interpolation];

impl Corrector {
    pub fn follower(self) -> Follower<Space> {
        let gravity = vector(0.0, -9.81).into();
        match self {
            Self::Blend => Follower::blend(),
            Self::Forecast => Forecast::new(gravity).into(),
            Self::History => History::new(gravity).into(),
            Self::Interpolation => Interpolation::new().into(),
        }
    }
}

pub struct Owned {
    pub entity: EntityId,
    pub handle: RigidBodyHandle,
}

#[derive(Clone)]
pub struct JointSpec {
    pub names: [String; 2],
    pub joint: GenericJoint,
    pub is_multibody: bool,
}

impl JointSpec {
    fn insert(&self, world: &mut PhysicsWorld, [first, second]: [RigidBodyHandle; 2]) {
        if self.is_multibody {
            world.insert_multibody_joint(first, second, self.joint).unwrap();
        } else {
            world.insert_impulse_joint(first, second, self.joint);
        }
    }
}

struct Prefab {
    body: RigidBodyBuilder,
    collider: ColliderBuilder,
}

/// What the replica's game knows: how to make each name, and what it has made.
#[derive(Default)]
struct Factory {
    prefabs: BTreeMap<String, Prefab>,
    joints: Vec<JointSpec>,
    made: BTreeMap<String, RigidBodyHandle>,
}

impl Factory {
    /// A joint is made with the later of its two bodies.
    fn create(&mut self, world: &mut PhysicsWorld, name: &str) -> RigidBodyHandle {
        let Prefab { body, collider } = &self.prefabs[name];
        let (handle, _) = world.insert(body.clone().translation(vector(-70.0, 30.0)), collider.clone());
        self.made.insert(name.to_owned(), handle);
        for spec in self.joints.iter().filter(|spec| spec.names.iter().any(|end| end == name)) {
            self.join_if_made(world, spec);
        }
        handle
    }

    fn join_if_made(&self, world: &mut PhysicsWorld, spec: &JointSpec) {
        if let [Some(&first), Some(&second)] = spec.names.each_ref().map(|end| self.made.get(end)) {
            spec.insert(world, [first, second]);
        }
    }
}

pub struct Rig {
    pub network: Network,
    pub owner: PhysicsWorld,
    pub owned: BTreeMap<String, Owned>,
    pub replica: PhysicsWorld,
    pub binding: StreamBinding<Space, RigidBodyHandle>,
    factory: Factory,
    /// Whether the replica's game declines to create bodies.
    pub is_loading: bool,
    /// With this, each replica has a bare `Follower` and the binding is not used.
    pub by_hand: Option<Corrector>,
    followers: HashMap<RigidBodyHandle, Follower<Space>>,
    pub events: Vec<BindingEvent>,
}

/// It starts at this place, moving at this velocity, and nothing pulls it down.
pub fn flying(position: Vector, velocity: Vector) -> RigidBodyBuilder {
    RigidBodyBuilder::dynamic().translation(position).linvel(velocity).gravity_scale(0.0)
}

impl Rig {
    /// 20 updates a second, 50 ms late.
    pub fn new(corrector: Corrector) -> Self {
        Self::over(Network::new(&config(), &delayed(50), 1), corrector)
    }

    pub fn over(network: Network, corrector: Corrector) -> Self {
        let mut rig = Self {
            network,
            owner: PhysicsWorld::new(),
            owned: BTreeMap::new(),
            replica: PhysicsWorld::new(),
            binding: StreamBinding::new(corrector.follower()),
            factory: Factory::default(),
            is_loading: false,
            by_hand: None,
            followers: HashMap::new(),
            events: Vec::new(),
        };
        rig.add_scenery(cuboid(60.0, 0.5).translation(vector(0.0, -0.5)));
        rig
    }

    /// Returns its handle in the replica's world.
    pub fn add_scenery(&mut self, collider: ColliderBuilder) -> ColliderHandle {
        self.owner.insert_collider(collider.clone(), None);
        self.replica.insert_collider(collider, None)
    }

    pub fn spawn(&mut self, name: &str, body: RigidBodyBuilder, collider: ColliderBuilder) -> EntityId {
        let (handle, _) = self.owner.insert(body.clone(), collider.clone());
        let entity = self.network.sender.spawn(name).unwrap();
        self.owned.insert(name.to_owned(), Owned { entity, handle });
        self.factory.prefabs.insert(name.to_owned(), Prefab { body: body.linvel(Vector::ZERO), collider });
        entity
    }

    /// A box on the floor.
    pub fn spawn_crate(&mut self, name: &str, x: f32) -> EntityId {
        self.spawn(name, RigidBodyBuilder::dynamic().translation(vector(x, 0.3)), cuboid(0.3, 0.3))
    }

    pub fn join(&mut self, spec: JointSpec) {
        spec.insert(&mut self.owner, spec.names.each_ref().map(|name| self.owned[name].handle));
        self.factory.join_if_made(&mut self.replica, &spec);
        self.factory.joints.push(spec);
    }

    pub fn despawn(&mut self, name: &str) {
        let Owned { entity, handle } = self.owned.remove(name).unwrap();
        self.network.sender.despawn(entity).unwrap();
        self.owner.remove_body(handle);
    }

    pub fn teleport(&mut self, name: &str, way: Vector) {
        let body = self.owner_body(name);
        body.set_translation(body.translation() + way, true);
        self.network.sender.teleport(self.owned[name].entity).unwrap();
    }

    pub fn set_parent(&mut self, name: &str, parent: Option<&str>) {
        let (sender, entity) = (&mut self.network.sender, self.owned[name].entity);
        let mut attributes = sender.attributes(entity).unwrap().clone();
        attributes.parent = parent.map(str::to_owned);
        sender.set_attributes(entity, &attributes).unwrap();
    }

    pub fn tick(&mut self) {
        let now = self.network.now;
        for &Owned { entity, handle } in self.owned.values() {
            self.network.sender.set_state(entity, now, capture(&self.owner, handle).unwrap()).unwrap();
        }
        self.network.exchange();
        match self.by_hand {
            Some(corrector) => self.follow_by_hand(corrector),
            None => self.binding.correct(
                &mut self.network.receiver,
                &mut self.replica,
                now,
                TICK,
                |world, entity| (!self.is_loading).then(|| self.factory.create(world, entity.name())),
            ),
        }
        self.events.extend(self.binding.events());
        self.owner.step();
        self.replica.step();
        self.binding.finish_step(&self.replica);
        self.network.advance();
    }

    fn follow_by_hand(&mut self, corrector: Corrector) {
        let visits: Vec<_> = (self.network.receiver.tick(self.network.now, TICK)).collect();
        for (entity, _) in &visits {
            if !self.factory.made.contains_key(entity.name()) {
                self.followers
                    .insert(self.factory.create(&mut self.replica, entity.name()), corrector.follower());
            }
        }
        for (entity, context) in visits {
            let handle = self.factory.made[entity.name()];
            let follower = self.followers.get_mut(&handle).unwrap();
            follower.correct(&mut self.replica.bodies[handle], &entity.body().unwrap(), &context);
        }
    }

    pub fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.tick());
    }

    /// Returns how many ticks it took.
    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> u32 {
        let ticks = (1..=600).find(|_| {
            self.tick();
            is_done(self)
        });
        ticks.expect("it did not happen in ten seconds")
    }

    pub fn owner_body(&mut self, name: &str) -> &mut RigidBody {
        &mut self.owner.bodies[self.owned[name].handle]
    }

    pub fn replica_body(&mut self, name: &str) -> &mut RigidBody {
        &mut self.replica.bodies[self.factory.made[name]]
    }

    /// The receiver's handle, for as long as the entity is bound.
    pub fn id(&self, name: &str) -> Option<EntityId> {
        self.binding.id(*self.factory.made.get(name)?)
    }

    pub fn truth(&self, name: &str) -> Pose {
        *self.owner.bodies[self.owned[name].handle].position()
    }

    pub fn drawn(&self, name: &str) -> Option<Pose> {
        self.drawn_between(name, 1.0)
    }

    pub fn drawn_between(&self, name: &str, fraction: f32) -> Option<Pose> {
        self.binding.pose_between(self.id(name)?, fraction).map(engine_pose)
    }

    /// Where it is drawn, which it must be.
    #[track_caller]
    pub fn place(&self, name: &str) -> Vector {
        self.drawn(name).expect("it is hidden").translation
    }

    #[track_caller]
    pub fn error(&self, name: &str) -> f32 {
        self.place(name).distance(self.truth(name).translation)
    }

    /// The widest gap between the drawn anchors of a joint.
    pub fn joint_gap(&self, fraction: f32) -> f32 {
        let gap = |spec: &JointSpec| {
            let [first, second] = spec.names.each_ref().map(|name| self.drawn_between(name, fraction));
            Some((first? * spec.joint.local_anchor1()).distance(second? * spec.joint.local_anchor2()))
        };
        self.factory.joints.iter().filter_map(gap).fold(0.0, f32::max)
    }
}
