//! A small game, which a server and its predicting clients all run by the same rules.
//!
//! A name says what an entity is: a `hero` walks and jumps, a `puck` has a thruster that burns fuel, a `lift` goes
//! to and fro, a `target` flies level, and anything else is a crate. A `slow crate` is always interpolated.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use snapwire::bind::{ClientBinding, ServerBinding, Simulation, Tick};
use snapwire::correct::{Follower, History, Interpolation, Mover};
use snapwire::endpoint::{Client, ClientEvent, Command, EndpointConfig, Server};
use snapwire::fields::{Key, Kind, Schema};
use snapwire::link::Conditions;
use snapwire::{Entity, EntityId};

use super::engine::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use super::engine::prelude::*;
use super::{Character, Space, cuboid, vector};
use crate::network::{DT, TICK};
use crate::table::{Table, stream};

pub struct Keys {
    pub walk: Key<f32>,
    pub jump: Key<bool>,
    pub fuel: Key<f32>,
    pub score: Key<u32>,
    /// For the holder only. The rules count each tick of thrust in it.
    pub wear: Key<i64>,
    pub config: EndpointConfig,
}

pub static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let (mut commands, mut fields) = (Schema::new(), Schema::new());
    Keys {
        walk: commands.add("walk", Kind::Float { step: 0.01 }).unwrap(),
        jump: commands.add("jump", Kind::Bool).unwrap(),
        fuel: fields.add("fuel", Kind::Float { step: 0.01 }).unwrap(),
        score: fields.add("score", Kind::Integer { min: 0, max: 1_000_000 }).unwrap(),
        wear: fields.add_holder_only("wear", Kind::Float { step: 1.0 }).unwrap(),
        config: EndpointConfig::new(stream().with_fields(fields))
            .with_commands(commands)
            .with_forwarded_commands(true),
    }
});

pub fn followers() -> [Follower<Space>; 2] {
    [Interpolation::new().into(), History::new(vector(0.0, -9.81).into()).into()]
}

pub const WALKING_SPEED: f32 = 5.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    pub walk: f32,
    pub jump: bool,
}

impl Input {
    fn of(command: Option<Command>) -> Self {
        command.map_or(Self::default(), |it| Self {
            walk: it.get(KEYS.walk).unwrap(),
            jump: it.get(KEYS.jump).unwrap(),
        })
    }
}

pub struct Level {
    pub world: PhysicsWorld,
    pub heroes: BTreeMap<EntityId, Character>,
    pub bodies: BTreeMap<EntityId, (String, RigidBodyHandle)>,
    /// The names that a client predicts besides what it controls begin with one of these.
    pub also_predicted: Vec<&'static str>,
    /// Whether it ignores all commands.
    pub is_stunned: bool,
}

impl Level {
    /// A floor whose top is at zero, with a ramp and a step to the right.
    fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world.integration_parameters.dt = DT;
        world.insert_collider(cuboid(200.0, 0.5).translation(vector(0.0, -0.5)), None);
        world
            .insert_collider(cuboid(3.0, 0.2).translation(vector(8.0, 0.2)).rotation(super::spin(0.2)), None);
        world.insert_collider(cuboid(1.0, 0.1).translation(vector(3.0, 0.1)), None);
        world.step();
        Self {
            world,
            heroes: BTreeMap::new(),
            bodies: BTreeMap::new(),
            also_predicted: Vec::new(),
            is_stunned: false,
        }
    }

    fn add_body(&mut self, id: EntityId, name: &str, at: Vector) -> RigidBodyHandle {
        let (body, collider) = match name {
            "lift" => (RigidBodyBuilder::kinematic_position_based(), cuboid(3.0, 0.2)),
            "target" => (RigidBodyBuilder::dynamic().gravity_scale(0.0), ColliderBuilder::ball(0.25)),
            _ if name.starts_with("puck") => {
                (RigidBodyBuilder::dynamic().lock_rotations(), cuboid(0.3, 0.3).friction(0.0))
            }
            _ => (RigidBodyBuilder::dynamic(), cuboid(0.3, 0.3)),
        };
        let handle = self.world.insert(body.translation(at), collider).0;
        self.bodies.insert(id, (name.to_owned(), handle));
        handle
    }

    fn hero(&mut self, id: EntityId, at: Vector) -> &mut Character {
        let step =
            CharacterAutostep { max_height: CharacterLength::Absolute(0.3), ..CharacterAutostep::default() };
        let controller = KinematicCharacterController { autostep: Some(step), ..Default::default() };
        self.heroes
            .entry(id)
            .or_insert_with(|| Character::new(controller, SharedShape::capsule_y(0.5, 0.3), at))
    }

    pub fn body(&mut self, id: EntityId) -> &mut RigidBody {
        &mut self.world.bodies[self.bodies[&id].1]
    }

    /// Returns the fuel that is left, if the entity has a tank.
    fn drive(&mut self, id: EntityId, tick: u64, input: Input, fuel: Option<f32>) -> Option<f32> {
        let name = self.bodies.get(&id)?.0.clone();
        if name == "lift" {
            let phase = tick as f32 * DT;
            self.body(id)
                .set_next_kinematic_translation(vector(-20.0 + 4.0 * phase.sin(), 3.0 + (2.0 * phase).sin()));
        }
        let (fuel, body) = (fuel?, self.body(id));
        let thrust = if fuel > 0.0 { input.walk } else { 0.0 };
        if thrust != 0.0 {
            body.set_linvel(body.linvel() + vector(20.0 * thrust * DT, 0.0), true);
        }
        Some((fuel - thrust.abs() * 0.1).max(0.0))
    }

    fn walk(&mut self, id: EntityId, input: Input) {
        let Some(hero) = self.heroes.get_mut(&id) else { return };
        if input.jump {
            hero.jump(5.0);
        }
        hero.step(
            &self.world.query_pipeline(),
            self.world.gravity,
            vector(WALKING_SPEED * input.walk, 0.0),
            TICK,
        );
    }
}

impl Simulation for Level {
    type Engine = PhysicsWorld;

    fn engine(&mut self) -> &mut PhysicsWorld {
        &mut self.world
    }

    fn create(&mut self, entity: Entity) -> Option<RigidBodyHandle> {
        Some(self.add_body(entity.id(), entity.name(), Vector::ZERO))
    }

    fn follower(&mut self, entity: Entity) -> Option<Follower<Space>> {
        (entity.name() == "slow crate").then(|| Interpolation::new().into())
    }

    fn mover(&mut self, entity: EntityId) -> Option<&mut dyn Mover<Dim = Space>> {
        Some(self.hero(entity, Vector::ZERO))
    }

    fn is_predicted(&self, entity: Entity, is_controlled: bool) -> bool {
        is_controlled || self.also_predicted.iter().any(|start| entity.name().starts_with(start))
    }

    fn step(&mut self, tick: &mut Tick<Space, RigidBodyHandle>) {
        let is_stunned = self.is_stunned;
        let input = |tick: &Tick<_, _>, id| Input::of(tick.command_for(id).filter(|_| !is_stunned));
        for id in tick.simulated() {
            let (input, fuel) = (input(tick, id), tick.field(id, KEYS.fuel));
            if let Some(fuel) = self.drive(id, tick.number(), input, fuel) {
                tick.set_field(id, KEYS.fuel, fuel).unwrap();
                let wear = tick.field(id, KEYS.wear).unwrap_or(0) + i64::from(input.walk != 0.0);
                tick.set_field(id, KEYS.wear, wear).unwrap();
                if input.jump && tick.name(id) == Some("puck with a drop tank") {
                    tick.unset_field(id, KEYS.fuel).unwrap();
                }
            }
        }
        self.world.step();
        for id in self.heroes.keys().copied().collect::<Vec<_>>() {
            if tick.should_move(id) {
                self.walk(id, input(tick, id));
            }
        }
    }
}

pub struct Player {
    pub level: Level,
    pub prediction: ClientBinding<Space, RigidBodyHandle>,
    pub input: Input,
    /// For each tick that it has run, where each entity was drawn, by name.
    pub drawn: BTreeMap<u64, BTreeMap<String, Vector>>,
    /// How many ticks each of those replayed.
    pub replays: Vec<u32>,
    pub events: Vec<(u64, ClientEvent)>,
}

impl Player {
    fn tick(&mut self, client: &mut Client) {
        client.set_command(KEYS.walk, self.input.walk).unwrap();
        client.set_command(KEYS.jump, self.input.jump).unwrap();
        self.prediction.step(client, &mut self.level);
        while let Some(event) = client.poll_event() {
            if let ClientEvent::Removed { id, .. } = event {
                self.level.heroes.remove(&id);
            }
            self.events.push((client.tick_number(), event));
        }
        self.replays.push(self.prediction.replayed_ticks());
        let named = |(id, pose): (_, snapwire::correct::Pose<Space>)| {
            Some((client.entity(id)?.name().to_owned(), pose.position.into()))
        };
        self.drawn.insert(client.tick_number(), self.prediction.poses(1.0).filter_map(named).collect());
    }

    pub fn path(&self, name: &str) -> Vec<Vector> {
        self.drawn.values().filter_map(|poses| poses.get(name).copied()).collect()
    }

    pub fn share_replayed(&self) -> f32 {
        self.replays.iter().filter(|&&ticks| ticks > 0).count() as f32 / self.replays.len() as f32
    }
}

pub struct Game {
    pub table: Table,
    pub level: Level,
    pub players: Vec<Player>,
    /// For each tick of the server's, where each entity was, by name.
    pub truth: BTreeMap<u64, BTreeMap<String, Vector>>,
    host: ServerBinding<RigidBodyHandle>,
}

impl Game {
    pub fn new(conditions: &Conditions, players: usize, seed: u64) -> Self {
        Self::following(History::new(vector(0.0, -9.81).into()).into(), conditions, players, seed)
    }

    pub fn following(follower: Follower<Space>, conditions: &Conditions, players: usize, seed: u64) -> Self {
        let player = |_| Player {
            level: Level::new(),
            prediction: ClientBinding::new(follower.clone()),
            input: Input::default(),
            drawn: BTreeMap::new(),
            replays: Vec::new(),
            events: Vec::new(),
        };
        Self {
            table: Table::new(&KEYS.config, conditions, players, seed),
            level: Level::new(),
            players: (0..players).map(player).collect(),
            truth: BTreeMap::new(),
            host: ServerBinding::new(),
        }
    }

    pub fn spawn(&mut self, name: &str, at: Vector, controller: Option<usize>) -> EntityId {
        let server = &mut self.table.server;
        let id = server.spawn(name).unwrap();
        server.set_controller(id, controller.map(|seat| self.table.seats[seat].peer.unwrap())).unwrap();
        if name.starts_with("hero") {
            self.level.hero(id, at);
            self.host.add_mover(id);
        } else {
            self.host.add_body(id, self.level.add_body(id, name, at));
        }
        if name.starts_with("puck") {
            server.set_field(id, KEYS.fuel, 100.0).unwrap();
        }
        id
    }

    pub fn despawn(&mut self, id: EntityId) {
        self.table.server.despawn(id).unwrap();
        self.level.heroes.remove(&id);
        self.level.bodies.remove(&id);
    }

    /// `judge` is called after each tick of the server's.
    pub fn frame_with(&mut self, mut judge: impl FnMut(&mut Server<usize>)) {
        let Self { table, level, players, truth, host } = self;
        let serve = |server: &mut Server<usize>| {
            host.step(server, level).unwrap();
            assert_eq!(level.world.bodies.len(), level.bodies.len());
            let bodies =
                level.bodies.iter().map(|(&id, &(_, body))| (id, level.world.bodies[body].translation()));
            let places = bodies.chain(level.heroes.iter().map(|(&id, hero)| (id, hero.pose().translation)));
            let named = |(id, at)| (server.sender().name(id).unwrap().to_owned(), at);
            truth.insert(server.tick_number(), places.map(named).collect());
            judge(server);
        };
        table.frame(serve, |seat, client| players[seat].tick(client));
    }

    pub fn run(&mut self, frames: usize) {
        (0..frames).for_each(|_| self.frame_with(|_| {}));
    }

    /// Lets everything come to rest and the lead settle, and forgets what was drawn and replayed so far.
    pub fn settle(&mut self) {
        self.run(120);
        for player in &mut self.players {
            player.drawn.clear();
            player.replays.clear();
        }
    }

    /// How far a player drew an entity from where the server had it on the same tick, for the ticks that both have run.
    pub fn errors(&self, seat: usize, name: &str) -> Vec<f32> {
        let error = |(tick, poses): (_, &BTreeMap<String, Vector>)| {
            Some(poses.get(name)?.distance(*self.truth.get(tick)?.get(name)?))
        };
        let errors: Vec<_> = self.players[seat].drawn.iter().filter_map(error).collect();
        assert!(!errors.is_empty(), "{name} was never drawn");
        errors
    }
}
