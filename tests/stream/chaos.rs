//! Anything may happen, in any order. Each packet is labelled with the tick that made it, so each update
//! can be held against what the sender had then.

use std::collections::BTreeMap;

use fastrand::Rng;
use snapwire::link::{Conditions, Link};
use snapwire::{
    Attributes, Config, Entity, EntityId, Event, Format, NetState, PeerId, Profile, Receiver, Sender,
    Timestamp, VelocityPrecision,
};

use crate::support::*;

#[derive(Clone)]
struct Truth {
    kind: u8,
    state: NetState,
    attributes: Attributes,
    hidden: [bool; 2],
}

type World = BTreeMap<String, Truth>;

struct Remote {
    peer: PeerId,
    receiver: Receiver,
    /// The entities that its events have announced, each with the tick of its last update.
    known: BTreeMap<EntityId, usize>,
    down: Link,
    up: Link,
}

struct Trial {
    rng: Rng,
    config: Config,
    /// What each of the two peers is sent. The first is the sender's own.
    formats: [Format; 2],
    mtu: usize,
    names: u8,
    /// Whether states jump about the profile's whole range rather than fly.
    is_wild: bool,
    sender: Sender,
    remotes: Vec<Remote>,
    world: World,
    past: Vec<World>,
    updates: usize,
    /// Until an end restarts, no network is a reason to refuse a packet or to start over.
    has_restarted: bool,
}

fn conditions(rng: &mut Rng) -> Conditions {
    let delay = rng.u64(..150);
    network(delay, rng.u64(..=delay), [0.0, 0.1, 0.3, 0.6, 1.0][rng.usize(..5)])
        .with_burst_loss(rng.f32() * 0.03, 1.0 + rng.f32() * 40.0)
        .with_duplication(rng.f32() * 0.3)
        .with_reordering(rng.f32() * 0.3, ms(1 << rng.u8(4..13)))
}

/// Each kind of velocity is predicted in its own way.
fn usual_profile(seed: u64) -> Profile {
    let velocity = [VelocityPrecision::Step(0.01), VelocityPrecision::Omitted, VelocityPrecision::Half]
        [seed as usize % 3];
    Profile::new(0.001, 0.001, velocity, velocity).unwrap()
}

impl Trial {
    fn new(seed: u64, formats: [Format; 2]) -> Self {
        let (mut rng, format) = (Rng::with_seed(seed), formats[0]);
        // A crowd takes several packets a tick, and the layouts that only large packets have.
        let names = if format != Format::Json && seed % 8 == 7 { 120 } else { 24 };
        let (is_wild, mtu) =
            (rng.u8(..3) == 0, rng.usize(if format == Format::Json { 1000 } else { 400 }..1400));
        let profile = if is_wild { random::profile(&mut rng) } else { usual_profile(seed) };
        let mut config = match format {
            Format::Json => Config::json(),
            Format::Binary => Config::binary(profile),
            _ => Config::binary_v2(profile),
        };
        config = config.with_mtu(mtu).with_max_entities(names.into()).with_nonce(rng.u32(..));
        if rng.u8(..3) == 0 {
            config = config.with_budget(rng.u32(2 * mtu as u32..6 * mtu as u32));
        }
        if rng.u8(..3) == 0 {
            config = config.with_tolerance(rng.f32() * 0.2, rng.f32() * 0.2);
        }
        if rng.u8(..3) == 0 {
            config = config.with_send_rate(2.0 + rng.f32() * 60.0);
        }
        let mut sender = Sender::new("host", &config).unwrap();
        let remote = |format| {
            let [down, up] = [(); 2].map(|()| Link::new(&conditions(&mut rng), rng.u64(..)).unwrap());
            let (peer, receiver) =
                (sender.add_peer_with_format(format).unwrap(), Receiver::new(&config).unwrap());
            Remote { peer, receiver, known: BTreeMap::new(), down, up }
        };
        let remotes = formats.into_iter().map(remote).collect();
        Self {
            rng,
            config,
            formats,
            mtu,
            names,
            is_wild,
            sender,
            remotes,
            world: World::new(),
            past: Vec::new(),
            updates: 0,
            has_restarted: false,
        }
    }

    fn now(&self) -> Timestamp {
        Timestamp::ZERO + TICK * self.past.len() as u32
    }

    fn disturb_an_end(&mut self) {
        let (rng, remote) = (&mut self.rng, &mut self.remotes[self.past.len() % 2]);
        let fresh = self.config.clone().with_nonce(rng.u32(..));
        match rng.u32(..300) {
            0 => {
                (remote.receiver, remote.known) = (Receiver::new(&fresh).unwrap(), BTreeMap::new());
                self.has_restarted = true;
            }
            1 if rng.bool() => {
                self.sender = Sender::new("host", &fresh).unwrap();
                for (remote, format) in self.remotes.iter_mut().zip(self.formats) {
                    remote.peer = self.sender.add_peer_with_format(format).unwrap();
                }
                self.world.clear();
                self.has_restarted = true;
            }
            2..8 => remote.down.set_conditions(&conditions(rng)).unwrap(),
            8..14 => remote.up.set_conditions(&conditions(rng)).unwrap(),
            _ => {}
        }
    }

    fn change_an_entity(&mut self) {
        let (rng, sender) = (&mut self.rng, &mut self.sender);
        let name = format!("entity {}", rng.u8(..self.names));
        let Some((entity, truth)) = sender.find(&name).zip(self.world.get_mut(&name)) else {
            sender.spawn(&name).unwrap();
            let (kind, attributes) = (rng.u8(..5), Attributes::new("host"));
            self.world.insert(name, Truth { kind, state: NetState::Empty, attributes, hidden: [false; 2] });
            return;
        };
        let someone = |rng: &mut Rng| ["host", "ann", "bo"][rng.usize(..3)].to_owned();
        let payload =
            |rng: &mut Rng| [None, number(rng.u64(..3)), filler(rng.usize(..24))][rng.usize(..3)].take();
        let attributes = &mut truth.attributes;
        match rng.u8(..16) {
            0 | 1 => {
                self.world.remove(&name);
                return sender.despawn(entity).unwrap();
            }
            2 | 3 => {
                let (side, relevant) = (rng.usize(..2), rng.u8(..3) > 0);
                truth.hidden[side] = !relevant;
                sender.set_relevant(self.remotes[side].peer, entity, relevant).unwrap();
            }
            4 => truth.kind = rng.u8(..5),
            5 => sender.set_priority(entity, 0.2 + rng.f32() * 5.0).unwrap(),
            6 => (attributes.owner, attributes.epoch) = (someone(rng), rng.i64(-1..3)),
            7 => attributes.holder = rng.bool().then(|| someone(rng)),
            8 => attributes.parent = rng.bool().then(|| someone(rng)),
            9 => attributes.teleports += 1,
            10 => attributes.data = payload(rng),
            11 => attributes.description = payload(rng),
            12 | 13 => attributes.input = payload(rng),
            _ => {}
        }
        sender.set_attributes(entity, attributes).unwrap();
    }

    fn move_entities(&mut self) {
        let (now, tick, profile) = (self.now(), self.past.len(), self.config.profile().unwrap_or_default());
        for (name, truth) in &mut self.world {
            let entity = self.sender.find(name).unwrap();
            // Some move on every tick, some now and then, and some hardly ever.
            if self.rng.u32(..[1, 4, 80][entity.index() % 3]) == 0 {
                truth.state = match self.is_wild {
                    true => random::state(&mut self.rng, &profile, truth.kind),
                    false => random::flight(truth.kind, entity.index() as f32, tick as f32 * 0.016),
                };
                self.sender.set_state(entity, now, truth.state).unwrap();
            }
        }
    }

    fn exchange(&mut self) {
        let (now, label) = (self.now(), self.past.len().to_le_bytes());
        self.past.push(self.world.clone());
        while let Some((peer, packet)) = self.sender.poll_transmit(now) {
            assert!(packet.len() <= self.mtu);
            self.remotes[peer.index()].down.send(now, [&label, &packet[..]].concat());
        }
        for (side, remote) in self.remotes.iter_mut().enumerate() {
            while let Some((_, labelled)) = remote.down.poll(now) {
                let (label, packet) = labelled.split_first_chunk().unwrap();
                let received = match remote.receiver.receive(now, packet) {
                    Err(_) if self.has_restarted => continue,
                    outcome => outcome.unwrap(),
                };
                assert_eq!(received.refused(), []);
                for event in received.events() {
                    match event {
                        Event::Spawned(id) => assert_eq!(remote.known.insert(*id, 0), None),
                        Event::Removed { id, .. } => assert!(remote.known.remove(id).is_some()),
                        Event::Restarted => assert!(self.has_restarted),
                        _ => {}
                    }
                }
                let tick = usize::from_le_bytes(*label);
                for replica in received.updated() {
                    assert!(remote.known.insert(replica.id(), tick).unwrap() <= tick);
                    assert_true_to(&self.past[tick], side, replica, &self.config);
                    if *replica.state() != NetState::Empty {
                        let captured = &self.past[(replica.captured_at().as_micros() / 16_000) as usize];
                        assert_alike(&captured[replica.name()].state, replica.state(), self.config.profile());
                    }
                    self.updates += 1;
                }
            }
            while let Some(reply) = remote.receiver.poll_transmit(now) {
                assert!(reply.len() <= self.mtu);
                remote.up.send(now, reply);
            }
            while let Some((_, reply)) = remote.up.poll(now) {
                self.sender.receive(remote.peer, now, &reply).unwrap();
            }
        }
    }

    fn converge(&mut self) {
        for link in self.remotes.iter_mut().flat_map(|remote| [&mut remote.down, &mut remote.up]) {
            link.set_conditions(&network(10, 0, 0.0)).unwrap();
        }
        // Long enough for the most delayed packet to arrive, and for what it upsets to be noticed.
        (0..350).for_each(|_| self.exchange());
        while !self.remotes.iter().all(|remote| self.sender.is_acknowledged(remote.peer)) {
            assert!(self.past.len() < 2000, "the streams did not settle");
            self.exchange();
        }
        for (side, remote) in self.remotes.iter().enumerate() {
            remote
                .receiver
                .entities()
                .for_each(|replica| assert_true_to(&self.world, side, replica, &self.config));
            let relevant = self.world.values().filter(|truth| !truth.hidden[side]).count();
            assert_eq!((remote.receiver.entities().count(), remote.known.len()), (relevant, relevant));
        }
    }
}

#[track_caller]
fn assert_true_to(world: &World, side: usize, replica: Entity, config: &Config) {
    let truth =
        world.get(replica.name()).filter(|truth| !truth.hidden[side]).expect("the entity is relevant");
    assert_alike(&truth.state, replica.state(), config.profile());
    assert_eq!(&truth.attributes, replica.attributes());
}

fn run(formats: [Format; 2]) {
    let (seeds, mut updates) = (amount("SNAPWIRE_CHAOS_SEEDS", 24), 0);
    let first = amount("SNAPWIRE_CHAOS_FIRST_SEED", 0);
    for seed in first..first + seeds {
        println!("seed {seed}");
        let mut trial = Trial::new(seed, formats);
        (24..trial.names).for_each(|_| trial.change_an_entity());
        for _ in 0..500 {
            trial.disturb_an_end();
            (0..trial.rng.u8(..3)).for_each(|_| trial.change_an_entity());
            trial.move_entities();
            trial.exchange();
        }
        trial.converge();
        updates += trial.updates as u64;
    }
    assert!(updates > 300 * seeds, "only {updates} updates were checked");
}

#[test]
fn binary_replicas_are_never_wrong_and_converge() {
    run([Format::Binary; 2]);
}

#[test]
fn version_2_replicas_are_never_wrong_and_converge() {
    run([Format::BinaryV2; 2]);
}

#[test]
fn replicas_of_both_versions_from_one_sender_are_never_wrong_and_converge() {
    run([Format::BinaryV2, Format::Binary]);
}

#[test]
fn json_replicas_are_never_wrong_and_converge() {
    run([Format::Json; 2]);
}
