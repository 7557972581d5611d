//! A server and its clients, each with its own frames, and a seeded bad link each way between them.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_snapwire::prelude::*;
use bevy_snapwire::snapwire::Timestamp;
use bevy_snapwire::snapwire::link::{Conditions, Link};

/// The server's place among the apps. Each app's address is its place.
pub const SERVER: usize = 0;
pub const JOIN: Role = Role::Client(Address::Id(SERVER as u64));

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn usual_link() -> Conditions {
    Conditions::default().with_delay(ms(50)).with_jitter(ms(10)).with_loss(0.05)
}

/// Every message of one type that an app has had.
#[derive(Resource, Deref, DerefMut)]
struct Log<M: Message>(Vec<M>);

pub fn log<M: Message + Clone>(app: &mut App) {
    let note = |mut messages: MessageReader<M>, mut log: ResMut<Log<M>>| log.extend(messages.read().cloned());
    app.insert_resource(Log::<M>(Vec::new())).add_systems(Last, note);
}

pub struct End {
    pub app: App,
    /// When its first frame was.
    pub started: Timestamp,
    frames: u32,
    up: Link,
    down: Link,
}

pub struct Network {
    pub ends: Vec<End>,
    pub now: Timestamp,
    /// Whether the transport says how long a packet has waited, as `Udp` does.
    pub knows_arrivals: bool,
    frame_rate: u32,
}

impl Network {
    /// The first app serves, unless it has a role already. No two apps' frames fall together.
    pub fn new(apps: Vec<App>, conditions: &Conditions, frame_rate: u32, seed: u64) -> Self {
        let frame = Duration::from_secs(1) / frame_rate;
        let end = |(place, mut app): (usize, App)| {
            if *app.world().resource::<Role>() == Role::Offline {
                app.insert_resource(if place == SERVER { Role::Server } else { JOIN });
            }
            app.insert_resource(TimeUpdateStrategy::ManualDuration(frame))
                .add_plugins(log::<NetError>)
                .finish();
            // Multiples of the golden ratio spread the seeds' phases over the frame.
            let started = Timestamp::ZERO + frame.mul_f64((0.618_034 * seed as f64 * place as f64).fract());
            let seed = 100 * seed + 2 * place as u64;
            let [up, down] = [seed, seed + 1].map(|seed| Link::new(conditions, seed).unwrap());
            End { app, started, frames: 0, up, down }
        };
        Self {
            ends: apps.into_iter().enumerate().map(end).collect(),
            now: Timestamp::ZERO,
            knows_arrivals: true,
            frame_rate,
        }
    }

    pub fn world(&mut self, place: usize) -> &mut World {
        self.ends[place].app.world_mut()
    }

    pub fn set_link(&mut self, client: usize, conditions: &Conditions) {
        let End { up, down, .. } = &mut self.ends[client];
        [up, down].into_iter().for_each(|link| link.set_conditions(conditions).unwrap());
    }

    /// Takes the messages that an app has [logged](log).
    pub fn take<M: Message>(&mut self, place: usize) -> Vec<M> {
        std::mem::take(&mut self.world(place).resource_mut::<Log<M>>())
    }

    #[track_caller]
    pub fn assert_no_errors(&mut self) {
        for place in 0..self.ends.len() {
            assert_eq!(self.take::<NetError>(place), [], "on app {place}");
        }
    }

    pub fn run(&mut self, seconds: f32) {
        self.watch(seconds, |_, _| {});
    }

    /// Calls `after_frame` with the place of each app that has just run a frame.
    pub fn watch(&mut self, seconds: f32, mut after_frame: impl FnMut(&mut Self, usize)) {
        let until = self.now + Duration::from_secs_f32(seconds);
        loop {
            let due = |end: &End| end.started + Duration::from_secs(1) / self.frame_rate * end.frames;
            let (now, place) = self.ends.iter().map(due).zip(0..).min().unwrap();
            self.now = now.min(until);
            if now > until {
                return;
            }
            self.frame(place);
            after_frame(self, place);
        }
    }

    /// A packet waits for the next frame of its recipient, as it would in a socket.
    fn frame(&mut self, place: usize) {
        let (now, knows_arrivals, mut incoming) = (self.now, self.knows_arrivals, Vec::new());
        let mut collect = |link: &mut Link, from: usize| {
            let arrived = std::iter::from_fn(|| link.poll(now));
            incoming.extend(arrived.map(|(arrival, bytes)| {
                let waited = if knows_arrivals { now.since(arrival) } else { Duration::ZERO };
                Packet { address: Address::Id(from as u64), bytes, waited }
            }));
        };
        match place {
            SERVER => self.ends.iter_mut().enumerate().for_each(|(from, end)| collect(&mut end.up, from)),
            _ => collect(&mut self.ends[place].down, SERVER),
        }
        self.world(place).resource_mut::<Packets>().incoming.extend(incoming);
        self.ends[place].app.update();
        self.ends[place].frames += 1;
        for Packet { address, bytes, .. } in
            std::mem::take(&mut self.world(place).resource_mut::<Packets>().outgoing)
        {
            match address {
                Address::Id(to) if place == SERVER => self.ends[to as usize].down.send(now, bytes),
                _ => self.ends[place].up.send(now, bytes),
            }
        }
    }

    /// A client's copy of one of the server's entities.
    pub fn find_replica(&mut self, client: usize, original: Entity) -> Option<Entity> {
        let world = self.world(client);
        let mut replicas = world.query::<(Entity, &Replica)>();
        replicas
            .iter(world)
            .find(|(_, replica)| replica.server_entity() == original)
            .map(|(entity, _)| entity)
    }

    #[track_caller]
    pub fn replica(&mut self, client: usize, original: Entity) -> EntityWorldMut<'_> {
        let replica = self.find_replica(client, original).expect("the client has a replica");
        self.world(client).entity_mut(replica)
    }

    /// The server's entity for a client.
    #[track_caller]
    pub fn peer(&mut self, client: usize) -> Entity {
        let (world, address) = (self.world(SERVER), Some(Address::Id(client as u64)));
        let mut peers = world.query::<(Entity, &Peer)>();
        peers.iter(world).find(|(_, peer)| peer.address() == address).expect("the client has joined").0
    }
}
