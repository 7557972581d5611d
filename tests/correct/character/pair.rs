//! An owner and its replica, each in a copy of a level, with a real stream between them.

use std::time::Duration;

use snapwire::correct::{CorrectionOutcome, Follower, capture_mover, capture_rigid_body, correct_mover};
use snapwire::link::{Conditions, Link};
use snapwire::{Config, EntityId, Event, Payload, PeerId, Profile, Receiver, Sender, Timestamp};

use super::engine::prelude::*;
use super::level::{DT, JUMP_SPEED, TICK, at, level};
use super::{Character, Space};

const JITTER_MS: u64 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Network {
    pub delay_ms: u64,
    pub rate: f32,
    pub loss: f32,
    pub seed: u64,
    pub sends_velocities: bool,
}

/// How the replica learns what the player does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Steering {
    /// Through the stream.
    Forwarded,
    /// At the same time as the owner, so that it is right without any correction.
    Shared,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Controls {
    pub walk: Vector,
    pub jump: bool,
}

pub struct End {
    pub world: PhysicsWorld,
    pub hero: Character,
    pub is_paused: bool,
}

struct Platform {
    entity: EntityId,
    /// It is the same in both worlds.
    body: RigidBodyHandle,
    follower: Follower<Space>,
}

pub struct Pair {
    pub owner: End,
    pub replica: End,
    pub steering: Steering,
    /// That of the replica's last correction.
    pub outcome: CorrectionOutcome,
    /// The age of the snapshot in that correction, in seconds. One at rest ages only once the owner has left.
    pub age: f32,
    sender: Sender,
    receiver: Receiver,
    peer: PeerId,
    entity: EntityId,
    down: Link,
    up: Link,
    now: Timestamp,
    platform: Option<Platform>,
}

impl Network {
    pub fn with_delay(delay_ms: u64) -> Self {
        Self { delay_ms, rate: 20.0, loss: 0.0, seed: 0, sends_velocities: true }
    }

    /// The longest that a changed input takes to have an effect without loss: the wait for a packet, the link,
    /// and a tick at each end.
    pub fn lateness(&self) -> f32 {
        1.0 / self.rate + (self.delay_ms + JITTER_MS) as f32 / 1000.0 + 2.0 * DT
    }
}

impl End {
    fn dt(&self) -> Duration {
        if self.is_paused { Duration::ZERO } else { TICK }
    }

    fn step(&mut self, controls: Controls) {
        if !self.is_paused {
            self.world.step();
        }
        if controls.jump {
            self.hero.jump(JUMP_SPEED);
        }
        self.hero.step(&self.world.query_pipeline(), self.world.gravity, controls.walk, self.dt());
    }
}

impl Pair {
    /// The clocks are in step and the character stands when it returns.
    pub fn new(network: Network, scenery: &[ColliderBuilder], hero: Character) -> Self {
        let poses =
            r#"{"position": 0.001, "rotation": 0.001, "linear_velocity": null, "angular_velocity": null}"#;
        let profile =
            if network.sends_velocities { Profile::default() } else { serde_json::from_str(poses).unwrap() };
        let config = Config::binary(profile).with_send_rate(network.rate);
        let conditions = Conditions::default()
            .with_delay(Duration::from_millis(network.delay_ms))
            .with_jitter(Duration::from_millis(JITTER_MS.min(network.delay_ms)))
            .with_loss(network.loss);
        let mut sender = Sender::new("owner", &config.clone().with_nonce(1)).unwrap();
        let end = || End { world: level(scenery.to_vec()), hero: hero.clone(), is_paused: false };
        sender.spawn("score").unwrap();
        let mut pair = Self {
            owner: end(),
            replica: end(),
            steering: Steering::Forwarded,
            outcome: CorrectionOutcome::None,
            age: 0.0,
            peer: sender.add_peer().unwrap(),
            entity: sender.spawn("hero").unwrap(),
            sender,
            receiver: Receiver::new(&config.with_nonce(2)).unwrap(),
            down: Link::new(&conditions, network.seed * 2).unwrap(),
            up: Link::new(&conditions, network.seed * 2 + 1).unwrap(),
            now: Timestamp::ZERO,
            platform: None,
        };
        for _ in 0..240 {
            pair.exchange();
            pair.now += TICK;
        }
        if !scenery.is_empty() {
            pair.settle();
        }
        pair
    }

    /// Stands until the replica has heard of everything, however many packets are lost.
    pub fn settle(&mut self) {
        self.run(Vector::ZERO, 60);
        for _ in 0..1200 {
            if self.sender.is_acknowledged(self.peer) {
                break;
            }
            self.run(Vector::ZERO, 1);
        }
        self.run(Vector::ZERO, 30);
    }

    /// Adds a body that the owner drives, and whose replica this follower moves.
    pub fn add_platform(&mut self, collider: ColliderBuilder, follower: Follower<Space>) {
        let body = self.owner.world.insert(RigidBodyBuilder::kinematic_velocity_based(), collider.clone()).0;
        self.replica.world.insert(RigidBodyBuilder::kinematic_position_based(), collider);
        self.platform = Some(Platform { entity: self.sender.spawn("platform").unwrap(), body, follower });
    }

    /// The owner's.
    pub fn platform(&mut self) -> &mut RigidBody {
        &mut self.owner.world.bodies[self.platform.as_ref().unwrap().body]
    }

    pub fn teleport(&mut self, position: Vector) {
        snapwire::correct::Mover::set_position(&mut self.owner.hero, position.into());
        self.sender.teleport(self.entity).unwrap();
    }

    pub fn run(&mut self, walk: Vector, ticks: u32) {
        (0..ticks).for_each(|_| self.step(Controls { walk, jump: false }));
    }

    pub fn step(&mut self, controls: Controls) {
        self.sender.set_state(self.entity, self.now, capture_mover(&self.owner.hero)).unwrap();
        if let Some(Platform { entity, body, .. }) = self.platform {
            self.sender
                .set_state(entity, self.now, capture_rigid_body(&self.owner.world.bodies[body]))
                .unwrap();
        }
        if self.steering == Steering::Forwarded {
            let input = Payload::from_json(&(controls.walk.to_array(), controls.jump)).unwrap();
            self.sender.set_input(self.entity, Some(input)).unwrap();
        }
        let pressed =
            |event: &Event| matches!(event, Event::Input { input, .. } if read(input.as_ref()).jump);
        let mut forwarded = Controls { jump: self.exchange().iter().any(pressed), ..Controls::default() };
        self.owner.step(controls);

        for (entity, context) in self.receiver.tick(self.now, self.replica.dt()) {
            if let Some(state) = entity.mover::<Space>() {
                self.outcome = correct_mover(&mut self.replica.hero, &state, &context);
                let is_at_rest = state.velocity == Some(Default::default());
                let has_left = at(&self.owner.hero).distance(state.position.into()) > 0.01;
                self.age = match is_at_rest {
                    true if has_left => context.age.as_secs_f32().min(self.age + DT),
                    true => 0.0,
                    false => context.age.as_secs_f32(),
                };
                forwarded.walk = read(entity.input()).walk;
            } else if let Some((state, platform)) = entity.body::<Space>().zip(self.platform.as_mut()) {
                platform.follower.correct(&mut self.replica.world.bodies[platform.body], &state, &context);
            }
        }
        self.replica.step(if self.steering == Steering::Shared { controls } else { forwarded });
        self.now += TICK;
    }

    pub fn error(&self) -> f32 {
        at(&self.owner.hero).distance(at(&self.replica.hero))
    }

    /// The distance between the places that the two have on their own platforms.
    pub fn error_on_platform(&self) -> f32 {
        let body = self.platform.as_ref().unwrap().body;
        let place = |end: &End| end.world.bodies[body].position().inverse_transform_point(at(&end.hero));
        place(&self.owner).distance(place(&self.replica))
    }

    fn exchange(&mut self) -> Vec<Event> {
        while let Some((arrival, packet)) = self.up.poll(self.now) {
            self.sender.receive(self.peer, arrival, &packet).unwrap();
        }
        while let Some((_, packet)) = self.sender.poll_transmit(self.now) {
            self.down.send(self.now, packet);
        }
        let mut events = Vec::new();
        while let Some((arrival, packet)) = self.down.poll(self.now) {
            events.extend_from_slice(self.receiver.receive(arrival, &packet).unwrap().events());
        }
        while let Some(packet) = self.receiver.poll_transmit(self.now) {
            self.up.send(self.now, packet);
        }
        events
    }
}

fn read(input: Option<&Payload>) -> Controls {
    let (walk, jump): (<Space as snapwire::Dim>::Vector, bool) =
        input.and_then(|input| input.to_json().ok()).unwrap_or_default();
    Controls { walk: walk.into(), jump }
}
