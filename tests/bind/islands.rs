//! An engine without Rapier, in which all bodies form one island: they sleep and wake together.

use snapwire::bind::{BodySource, ClientBinding, Engine, Simulation, StreamBinding, Tick, capture};
use snapwire::correct::{Body, BodyKind, Follower, Forecast, History, Interpolation};
use snapwire::endpoint::{EndpointConfig, Server};
use snapwire::fields::{Key, Kind, Schema};
use snapwire::{D2, Entity, EntityId, Profile, RigidBodyNetState, VelocityPrecision};

use crate::network::{DT, Network, TICK, config, delayed};
use crate::table::{Table, stream};

type State = RigidBodyNetState<D2>;

/// The owner's side, which can only be read.
struct Owner([State; 2]);

impl BodySource for Owner {
    type Dim = D2;
    type Handle = usize;

    fn state(&self, body: usize) -> Option<State> {
        self.0.get(body).copied()
    }
}

#[derive(Default)]
struct Island {
    bodies: Vec<State>,
    is_asleep: bool,
    /// How often it was put to sleep.
    naps: u32,
}

impl Island {
    fn step(&mut self) {
        if !self.is_asleep {
            self.bodies.iter_mut().for_each(advance);
        }
    }
}

fn advance(state: &mut State) {
    state.position = [0, 1].map(|axis| state.position[axis] + state.linear_velocity[axis] * DT);
}

struct Member<'a> {
    island: &'a mut Island,
    index: usize,
}

macro_rules! fields {
    ($($field:ident, $setter:ident: $type:ty;)*) => {$(
        fn $field(&self) -> $type {
            self.island.bodies[self.index].$field
        }

        fn $setter(&mut self, value: $type) {
            self.island.bodies[self.index].$field = value;
        }
    )*};
}

impl Body for Member<'_> {
    type Dim = D2;

    fields! {
        position, set_position: [f32; 2];
        rotation, set_rotation: f32;
        linear_velocity, set_linear_velocity: [f32; 2];
        angular_velocity, set_angular_velocity: f32;
    }

    fn kind(&self) -> BodyKind {
        if self.island.bodies[self.index].kinematic { BodyKind::KinematicVelocity } else { BodyKind::Dynamic }
    }

    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        std::mem::replace(&mut self.island.bodies[self.index].kinematic, kinematic) != kinematic
    }

    fn is_asleep(&self) -> bool {
        self.island.is_asleep
    }

    fn sleep(&mut self) {
        self.island.naps += u32::from(!self.island.is_asleep);
        self.island.is_asleep = true;
    }

    fn wake(&mut self) {
        self.island.is_asleep = false;
    }
}

impl BodySource for Island {
    type Dim = D2;
    type Handle = usize;

    fn state(&self, body: usize) -> Option<State> {
        Some(self.bodies.get(body)?.with_asleep(self.is_asleep))
    }
}

impl Engine for Island {
    fn edit<R>(&mut self, index: usize, edit: impl FnOnce(&mut dyn Body<Dim = D2>) -> R) -> Option<R> {
        Some(edit(&mut Member { island: self, index }))
    }

    fn set_enabled(&mut self, _: usize, _: bool) {}

    fn remove(&mut self, _: usize) {}

    fn island(&self, _: usize) -> impl Iterator<Item = usize> {
        0..self.bodies.len()
    }
}

/// A crate that sleeps at its owner, and a door.
struct Game {
    network: Network,
    owner: Owner,
    entities: [EntityId; 2],
    island: Island,
    binding: StreamBinding<D2, usize>,
}

const DOOR: usize = 1;

fn games() -> [Game; 4] {
    let gravity = [0.0; 2];
    [
        Follower::blend(),
        Forecast::new(gravity).into(),
        History::new(gravity).into(),
        Interpolation::new().into(),
    ]
    .map(|follower| {
        let mut network = Network::new(&config(), &delayed(50), 1);
        Game {
            entities: ["crate", "door"].map(|name| network.sender.spawn(name).unwrap()),
            network,
            owner: Owner([1.0, 2.0].map(|y| State::new([0.0, y], 0.0).with_asleep(true))),
            island: Island::default(),
            binding: StreamBinding::new(follower),
        }
    })
}

impl Game {
    fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            let now = self.network.now;
            for (body, &entity) in self.entities.iter().enumerate() {
                self.network.sender.set_state(entity, now, capture(&self.owner, body).unwrap()).unwrap();
            }
            self.network.exchange();
            self.binding.correct(&mut self.network.receiver, &mut self.island, now, TICK, |island, _| {
                island.bodies.push(State::default());
                Some(island.bodies.len() - 1)
            });
            self.owner.0.iter_mut().for_each(advance);
            self.island.step();
            self.binding.finish_step(&self.island);
            self.network.advance();
        }
    }

    fn move_door(&mut self, speed: f32) {
        let door = &mut self.owner.0[DOOR];
        *door = door.with_velocities([speed, 0.0], 0.0).with_asleep(speed == 0.0);
    }

    fn door_error(&self) -> f32 {
        let id = self.network.receiver.find("door").unwrap().id();
        (self.binding.pose(id).unwrap().position[0] - self.owner.0[DOOR].position[0]).abs()
    }
}

#[test]
fn an_island_sleeps_only_while_all_of_its_owners_do() {
    for (number, mut game) in games().into_iter().enumerate() {
        for _ in 0..2 {
            let naps = game.island.naps;
            game.move_door(1.0);
            game.run(180);
            assert!(game.island.naps == naps && game.door_error() < 0.15, "corrector {number}");
            game.move_door(0.0);
            game.run(300);
            assert!(game.island.is_asleep && game.door_error() < 0.025, "corrector {number}");
        }
    }
}

#[test]
fn a_moving_body_of_this_peer_keeps_its_island_awake() {
    for (number, mut game) in games().into_iter().enumerate() {
        game.island.bodies.push(State::default().with_velocities([1.0, 0.0], 0.0));
        game.run(240);
        assert!(game.island.bodies.len() == 3 && game.island.naps == 0, "corrector {number}");
    }
}

/// A paddle, which goes at the speed that its command asks for.
struct Pong {
    island: Island,
    speed: Key<f32>,
}

impl Simulation for Pong {
    type Engine = Island;

    fn engine(&mut self) -> &mut Island {
        &mut self.island
    }

    fn create(&mut self, _: Entity) -> Option<usize> {
        self.island.bodies.push(State::default());
        Some(self.island.bodies.len() - 1)
    }

    fn step(&mut self, tick: &mut Tick<D2, usize>) {
        for id in tick.simulated() {
            let speed = tick.command_for(id).and_then(|command| command.get(self.speed));
            self.island.bodies[tick.handle(id).unwrap()].linear_velocity = [speed.unwrap_or(0.0), 0.0];
        }
        self.island.step();
    }
}

#[test]
fn a_body_is_followed_if_its_snapshots_have_no_velocities_to_replay_from() {
    let omitted = VelocityPrecision::Omitted;
    let config =
        EndpointConfig::new(stream().with_rounding(Profile::new(0.001, 0.001, omitted, omitted).unwrap()));
    let mut table = Table::new(&config, &delayed(50), 1, 1);
    let paddle = table.server.spawn_for(table.seats[0].peer.unwrap(), "paddle").unwrap();
    table.server.set_state(paddle, State::new([3.0, 0.0], 0.0)).unwrap();
    let speed = Schema::new().add("speed", Kind::Float { step: 0.1 }).unwrap();
    let (mut pong, mut prediction) =
        (Pong { island: Island::default(), speed }, ClientBinding::new(Follower::blend()));
    (0..30).for_each(|_| table.frame(|_| {}, |_, client| prediction.step(client, &mut pong)));
    let (id, pose) = prediction.poses(1.0).next().unwrap();
    assert!(!prediction.is_predicted(id) && pose.position == [3.0, 0.0]);
}

#[test]
fn a_second_step_on_one_tick_repeats_no_event() {
    let mut table = Table::new(&EndpointConfig::new(stream()), &delayed(50), 1, 1);
    let ball = table.server.spawn("ball").unwrap();
    table.server.set_state(ball, State::default()).unwrap();
    let (mut world, mut prediction) = (Archipelago::default(), ClientBinding::new(Follower::blend()));
    let mut events = 0;
    for _ in 0..30 {
        table.frame(
            |_| {},
            |_, client| {
                for _ in 0..2 {
                    prediction.step(client, &mut world);
                    events += prediction.replicas().events().len();
                }
            },
        );
    }
    assert_eq!(events, 1);
}

#[test]
fn prediction_needs_only_the_required_methods_of_an_engine() {
    let mut commands = Schema::new();
    let speed = commands.add("speed", Kind::Float { step: 0.1 }).unwrap();
    let mut table = Table::new(&EndpointConfig::new(stream()).with_commands(commands), &delayed(50), 1, 1);
    let entities = ["paddle", "ball"].map(|name| table.server.spawn(name).unwrap());
    table.server.set_controller(entities[0], table.seats[0].peer).unwrap();
    let mut owned = [State::default(), State::default().with_velocities([0.0, 2.0], 0.0)];
    let (mut pong, mut prediction) =
        (Pong { island: Island::default(), speed }, ClientBinding::new(Follower::blend()));
    let mut replayed = 0;
    for frame in 0..240 {
        let serve = |server: &mut Server<usize>| {
            // The paddle meets a wall that the client knows nothing of.
            let asked = server.command_for(entities[0]).and_then(|command| command.get(speed));
            owned[0].linear_velocity = [asked.filter(|_| owned[0].position[0] < 1.0).unwrap_or(0.0), 0.0];
            owned.iter_mut().for_each(advance);
            (0..2).for_each(|body| server.set_state(entities[body], owned[body]).unwrap());
        };
        table.frame(serve, |_, client| {
            client.set_command(speed, if (60..150).contains(&frame) { 1.0 } else { 0.0 }).unwrap();
            prediction.step(client, &mut pong);
            replayed += prediction.replayed_ticks();
        });
    }
    let drawn =
        |name| prediction.pose(table.seats[0].client.receiver().find(name).unwrap().id()).unwrap().position;
    assert!(replayed > 10 && (drawn("paddle")[0] - owned[0].position[0]).abs() < 0.005);
    assert!((drawn("ball")[1] - owned[1].position[1]).abs() < 0.06);
}

/// Each body is an island of its own, and none falls asleep by itself.
#[derive(Default)]
struct Archipelago(Vec<Island>);

impl BodySource for Archipelago {
    type Dim = D2;
    type Handle = usize;

    fn state(&self, body: usize) -> Option<State> {
        self.0.get(body)?.state(0)
    }
}

impl Engine for Archipelago {
    fn edit<R>(&mut self, body: usize, edit: impl FnOnce(&mut dyn Body<Dim = D2>) -> R) -> Option<R> {
        self.0.get_mut(body)?.edit(0, edit)
    }

    fn set_enabled(&mut self, _: usize, _: bool) {}

    fn remove(&mut self, _: usize) {}

    fn island(&self, body: usize) -> impl Iterator<Item = usize> {
        std::iter::once(body)
    }
}

impl Simulation for Archipelago {
    type Engine = Self;

    fn engine(&mut self) -> &mut Self {
        self
    }

    fn create(&mut self, _: Entity) -> Option<usize> {
        self.0.push(Island { bodies: vec![State::default()], ..Island::default() });
        Some(self.0.len() - 1)
    }

    fn step(&mut self, _: &mut Tick<D2, usize>) {
        self.0.iter_mut().for_each(Island::step);
    }
}

#[test]
fn a_replay_does_not_wake_an_island_that_has_since_gone_to_sleep() {
    let mut table = Table::new(&EndpointConfig::new(stream()), &delayed(50), 1, 1);
    let player = table.server.spawn_for(table.seats[0].peer.unwrap(), "player").unwrap();
    let slider = table.server.spawn("slider").unwrap();
    let (mut world, mut prediction) = (Archipelago::default(), ClientBinding::new(History::new([0.0; 2])));
    let mut replays = 0;
    for frame in 0..180_u8 {
        let serve = |server: &mut Server<usize>| {
            // The player moves without a velocity, which no client can foresee.
            server.set_state(player, State::new([f32::from(frame), 0.0], 0.0)).unwrap();
            let speed = f32::from(frame < 60);
            let state =
                State::new([f32::from(frame.min(60)) * DT, 5.0], 0.0).with_velocities([speed, 0.0], 0.0);
            server.set_state(slider, state.with_asleep(frame >= 60)).unwrap();
        };
        table.frame(serve, |_, client| prediction.step(client, &mut world));
        replays += u32::from(prediction.replayed_ticks() > 0);
    }
    let id = table.seats[0].client.receiver().find("slider").unwrap().id();
    let island = &world.0[prediction.replicas().handle(id).unwrap()];
    assert!(replays > 60);
    assert_eq!((island.is_asleep, island.naps), (true, 1));
}
