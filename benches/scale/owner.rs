//! The sender, and the bodies that it sends.

use std::collections::HashMap;

use glam::{Quat, Vec3};
use snapwire::json::{Message, Reader};
use snapwire::{
    Bytes, Config, D3, EntityId, Interest, NetState, PeerId, RigidBodyNetState, Sender, Timestamp,
};

/// Where bodies are as dense as 1,000 on 200 by 200 m, about 90 are in view at this radius.
const RADIUS: f32 = 33.0;

#[derive(Clone, Copy)]
pub enum Scene {
    /// Bouncing and spinning bodies at 60 Hz. With an interest, each peer sees only what is near it.
    Bouncing {
        moving: usize,
        sleeping: usize,
        has_interest: bool,
    },
    Recorded(&'static Recording),
}

pub struct Recording {
    rate: u32,
    bodies: usize,
    /// The bodies that were set in each tick, by number.
    pub ticks: Vec<Vec<(usize, RigidBodyNetState<D3>)>>,
}

pub struct Owner {
    pub sender: Sender,
    pub peers: Vec<PeerId>,
    pub bodies: usize,
    scene: Scene,
    tick: usize,
    ids: Vec<EntityId>,
    /// Where each peer starts its walk, if it has an interest.
    players: Vec<[f32; 3]>,
    moving: Vec<(usize, RigidBodyNetState<D3>)>,
}

impl Scene {
    pub fn bouncing(moving: usize) -> Self {
        Self::Bouncing { moving, sleeping: 0, has_interest: false }
    }

    pub fn rate(self) -> u32 {
        if let Self::Recorded(recording) = self { recording.rate } else { 60 }
    }

    pub fn has_interest(self) -> bool {
        matches!(self, Self::Bouncing { has_interest: true, .. })
    }
}

impl Recording {
    /// Reads a trace of 3D bodies that has a line for each tick.
    pub fn read(trace: &str, rate: u32) -> Self {
        let (mut reader, mut numbers) = (Reader::new().with_max_bytes(usize::MAX), HashMap::new());
        let read_tick = |line: &str| {
            let Ok(Message::State(message)) = reader.read(line.as_bytes()) else {
                panic!("not a state message")
            };
            let bodies = message.items().iter().map(|item| {
                let (NetState::Body3(body), next) = (item.state, numbers.len()) else {
                    panic!("not a 3D body")
                };
                (*numbers.entry(item.name.clone()).or_insert(next), body)
            });
            bodies.collect()
        };
        let ticks = trace.lines().map(read_tick).collect();
        Self { rate, bodies: numbers.len(), ticks }
    }
}

impl Owner {
    pub fn new(config: &Config, scene: Scene, peers: usize) -> Self {
        let mut sender = Sender::new("owner", config).unwrap();
        let peers = (0..peers).map(|_| sender.add_peer().unwrap()).collect();
        let bodies = match scene {
            Scene::Bouncing { moving, sleeping, .. } => moving + sleeping,
            Scene::Recorded(recording) => recording.bodies,
        };
        let ids = (0..bodies).map(|number| sender.spawn(&format!("body{number}")).unwrap()).collect();
        let mut owner =
            Self { sender, peers, bodies, scene, tick: 0, ids, players: Vec::new(), moving: Vec::new() };
        if let Scene::Bouncing { moving, has_interest, .. } = scene {
            owner.scatter(moving, has_interest);
        }
        owner
    }

    /// Spreads the moving bodies evenly among the sleeping ones, which are set only once.
    fn scatter(&mut self, moving: usize, has_interest: bool) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut vector = |reach: f32| [(); 3].map(|()| (2.0 * random.f32() - 1.0) * reach);
        let half_side = if has_interest { 100.0 * (self.bodies as f32 / 1000.0).sqrt() } else { 100.0 };
        for (number, &id) in self.ids.iter().enumerate() {
            let [x, y, z] = vector(half_side);
            let body = RigidBodyNetState::<D3>::new([x, y.abs() / 20.0, z], [0.0, 0.0, 0.0, 1.0]);
            if number % (self.bodies / moving) == 0 {
                self.moving.push((number, body.with_velocities(vector(5.0), vector(3.0))));
            } else {
                self.sender.set_state(id, Timestamp::ZERO, body.with_asleep(true)).unwrap();
            }
        }
        if has_interest {
            self.players = self.peers.iter().map(|_| vector(half_side - 1.5 * RADIUS)).collect();
        }
    }

    pub fn step(&mut self) {
        self.tick += 1;
        if let Scene::Recorded(recording) = self.scene {
            return self.moving.clone_from(&recording.ticks[self.tick - 1]);
        }
        let dt = 1.0 / self.scene.rate() as f32;
        for (_, body) in &mut self.moving {
            let fall = body.linear_velocity[1];
            body.linear_velocity[1] = if body.position[1] < 0.0 { fall.abs() } else { fall - 9.81 * dt };
            body.position = (Vec3::from(body.position) + Vec3::from(body.linear_velocity) * dt).into();
            let turn = Quat::from_scaled_axis(Vec3::from(body.angular_velocity) * dt);
            body.rotation = (turn * Quat::from_array(body.rotation)).normalize().into();
        }
    }

    pub fn capture(&mut self, now: Timestamp, acks: &[(PeerId, Bytes)]) {
        for (peer, packet) in acks {
            self.sender.receive(*peer, now, packet).unwrap();
        }
        let walked = 3.0 * now.since(Timestamp::ZERO).as_secs_f32();
        for (&peer, &[x, _, z]) in self.peers.iter().zip(&self.players) {
            self.sender.set_interest(peer, Some(Interest::new([x + walked, 0.0, z], RADIUS))).unwrap();
        }
        for &(number, body) in &self.moving {
            self.sender.set_state(self.ids[number], now, body).unwrap();
        }
    }
}
