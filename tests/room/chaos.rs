//! Random play over a bad network has to end in agreement.
//!
//! `SNAPWIRE_ROOM_SEEDS` sets how many seeds run, or which, as `10000` or `417..418`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;
use snapwire::link::Conditions;
use snapwire::room::{Entity, Event, Following, Room, RoomError, Spawn};
use snapwire::{EntityId, Payload};

use crate::net::{Net, RELAY, Shape, at, ms};

const PEERS: [&str; 5] = [RELAY, "b", "c", "d", "e"];
const SCENE: [&str; 4] = ["s0", "s1", "s2", "s3"];

/// Seeds that once found a fault: a spoke forgot a removal that another spoke still lacked.
const FOUND: [u64; 3] = [7041, 8941, 9435];

pub fn seeds(by_default: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SNAPWIRE_ROOM_SEEDS") else { return 0..by_default };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("SNAPWIRE_ROOM_SEEDS is a count or a range");
    number(first)..number(end)
}

#[test]
fn random_play_ends_in_agreement() {
    assert_none_fails(seeds(36).chain(FOUND), Faults::Partitions);
}

#[test]
fn random_play_with_one_way_links_ends_in_agreement() {
    assert_none_fails(seeds(12), Faults::OneWayLinksToo);
}

#[derive(Clone, Copy, PartialEq)]
enum Faults {
    Partitions,
    OneWayLinksToo,
}

fn assert_none_fails(seeds: impl Iterator<Item = u64>, faults: Faults) {
    let failed: Vec<u64> = seeds.filter(|&seed| fails(seed, faults)).take(10).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn fails(seed: u64, faults: Faults) -> bool {
    Shape::for_seed(seed).into_iter().any(|shape| {
        let outcome = std::panic::catch_unwind(|| play(seed, shape, faults));
        outcome.inspect_err(|_| println!("that was seed {seed} in {shape:?}")).is_err()
    })
}

fn play(seed: u64, shape: Shape, faults: Faults) {
    let mut random = Rng::with_seed(seed);
    let clean = Conditions::default().with_delay(ms(random.u64(20..150))).with_jitter(ms(random.u64(..20)));
    let loss = [0.0, 0.1, 0.2, 0.3, 0.3][random.usize(..5)];
    let bad = clean.clone().with_loss(loss).with_reordering(0.2, ms(200)).with_duplication(0.05);
    let mut net = Net::with_conditions(shape, bad, seed);
    // A short timeout makes loss look like silence, and has removals forgotten within the run.
    let timeout = if random.bool() { 4000 } else { 1000 };
    let following = if random.bool() { Following::Dynamic } else { Following::Kinematic };
    net.adjust = Box::new(move |config| config.with_timeout(ms(timeout)).with_following(following));
    net.tick = ms(50);
    let mut game = Game {
        net,
        random,
        memories: BTreeMap::new(),
        removed: BTreeSet::new(),
        spawned: 0,
        reused: BTreeSet::new(),
    };

    PEERS[..game.random.usize(1..4)].iter().for_each(|name| game.join(name));
    for _ in 0..game.random.usize(100..500) {
        game.disturb();
        if faults == Faults::OneWayLinksToo {
            game.break_a_link();
        }
        game.act();
        game.step();
    }
    game.calm_down();
    if timeout < 4000 {
        game.net.set_conditions(clean);
    }
    // A takeover can wait for a silence, a withdrawal and a missing successor, one after the other.
    (0..(3 * timeout + 4000) / 50).for_each(|_| game.step());
    game.check_agreement();
}

struct Game {
    net: Net,
    random: Rng,
    memories: BTreeMap<String, Memory>,
    /// The entities that any peer has removed, by serial.
    removed: BTreeSet<String>,
    /// The names that more than one entity has had.
    reused: BTreeSet<String>,
    spawned: u32,
}

/// What one peer's application has done and been told since it started.
#[derive(Default)]
struct Memory {
    told: BTreeMap<EntityId, Told>,
    moved: BTreeSet<String>,
    gone: BTreeSet<String>,
    /// The persistent entities that it has known, by serial, with their names.
    known: BTreeMap<String, String>,
    is_leaving: bool,
}

#[derive(Debug, Default, PartialEq)]
struct Told {
    serial: String,
    is_persistent: bool,
    is_shown: bool,
    is_kinematic: bool,
    owner: Option<String>,
}

/// Tells apart the entities that have had one name.
fn serial(entity: Entity<'_>) -> String {
    entity.description().map_or(entity.name().to_owned(), |serial| serial.to_json().unwrap())
}

impl Game {
    fn join(&mut self, name: &str) {
        self.net.join(name);
        self.memories.insert(name.to_owned(), Memory::default());
        SCENE.iter().for_each(|body| self.spawn(name, Spawn::scene(*body, at(0.0))));
    }

    fn spawn(&mut self, peer: &str, spawn: Spawn) {
        let id = self.net.spawn(peer, spawn);
        let entity = self.net[peer].entity(id).unwrap();
        let told = Told { serial: serial(entity), is_persistent: entity.is_persistent(), ..Told::default() };
        self.memories.get_mut(peer).unwrap().told.insert(id, told);
    }

    fn spawn_anew(&mut self, peer: &str, name: Option<String>) {
        self.spawned += 1;
        let serial = format!("r{}", self.spawned);
        let name = name.unwrap_or(serial.clone());
        let spawn = if self.random.bool() {
            Spawn::persistent(name, at(1.0))
        } else {
            Spawn::transient(name, at(1.0))
        };
        self.spawn(peer, spawn.with_description(Payload::from_json(&serial).unwrap()));
    }

    fn disturb(&mut self) {
        let name = PEERS[self.random.usize(..PEERS.len())];
        let is_there = self.net.nodes.contains_key(name);
        match self.random.u32(..400) {
            0..12 if !is_there => self.join(name),
            12 => self.join(name),
            13..16 => self.net.crash(name),
            16..20 if !is_there => self.net.forget(name),
            20..22 if is_there => {
                self.net[name].leave();
                self.memories.get_mut(name).unwrap().is_leaving = true;
            }
            22..25 => self.net.sides = PEERS.map(|name| (name.to_owned(), self.random.u8(..2))).into(),
            25..28 => self.net.heal(),
            28..30 if is_there => self.net.node(name).is_frozen = true,
            30..44 if is_there => self.net.node(name).is_frozen = false,
            _ => {}
        }
    }

    fn break_a_link(&mut self) {
        if self.random.u32(..30) == 0 {
            let [from, to] = [(); 2].map(|()| PEERS[self.random.usize(..PEERS.len())]);
            self.net.break_link(from, to);
        }
    }

    fn act(&mut self) {
        for peer in PEERS {
            if self.net.nodes.get(peer).is_none_or(|node| node.is_frozen) || self.memories[peer].is_leaving {
                continue;
            }
            let names: Vec<String> =
                self.net[peer].entities().map(|entity| entity.name().to_owned()).collect();
            let action = self.random.u32(..200);
            if action < 2 {
                self.spawn_anew(peer, None);
            } else if let Some(name) = self.random.choice(names) {
                match self.act_on(peer, &name, action) {
                    Ok(()) | Err(RoomError::NotOwner(_) | RoomError::Locked(_) | RoomError::Hidden(_)) => {}
                    Err(error) => panic!("{error}"),
                }
            }
        }
    }

    /// Whatever a peer takes it also moves, so only a claim by timer is ever at the starting pose.
    fn act_on(&mut self, peer: &str, name: &str, action: u32) -> Result<(), RoomError> {
        let (id, now) = (self.net.id(peer, name), self.net.now(peer));
        let room = &mut self.net[peer];
        match action {
            2..7 => room.grab(id)?,
            7..9 => room.take(id)?,
            9..30 => return room.release(id),
            30 | 31 => room.set_locked(id, action == 30)?,
            32 => return self.remove(peer, name),
            33..50 => {}
            _ => return Ok(()),
        }
        room.set_state(id, now, at(self.random.u32(1..1000) as f32))
    }

    fn remove(&mut self, peer: &str, name: &str) -> Result<(), RoomError> {
        let serial = serial(self.net.entity(peer, name));
        self.net.call(peer, name, Room::remove)?;
        self.memories.get_mut(peer).unwrap().gone.insert(serial.clone());
        self.removed.insert(serial);
        if self.random.u32(..3) == 0 && self.net[peer].find(name).is_none() {
            self.reused.insert(name.to_owned());
            self.spawn_anew(peer, Some(name.to_owned()));
        }
        Ok(())
    }

    fn calm_down(&mut self) {
        self.net.heal();
        self.net.nodes.values_mut().for_each(|node| node.is_frozen = false);
        self.net.nodes.retain(|name, _| !self.memories[name].is_leaving);
        if !self.net.nodes.contains_key(RELAY) && (self.net.shape.star || self.net.nodes.is_empty()) {
            self.join(RELAY);
        }
    }

    fn step(&mut self) {
        self.net.step();
        self.net.nodes.retain(|_, node| !node.room.has_left());
        for (peer, node) in self.net.nodes.iter_mut().filter(|(_, node)| !node.is_frozen) {
            let memory = self.memories.get_mut(peer).unwrap();
            // After a restart, packets for the peer's earlier run are refused, and nothing else is.
            node.errors
                .drain(..)
                .for_each(|error| assert!(matches!(error, RoomError::Receive(_)), "{error}"));
            node.events.drain(..).for_each(|event| memory.apply(event, &node.room, &self.reused));
            memory.check(&node.room);
        }
    }

    fn check_agreement(&self) {
        let picture = |room: &Room| -> BTreeMap<_, _> {
            let facts = |entity: Entity<'_>| {
                let x = self.net.x(room.name(), entity.name()).map(|x| x.round() as i32);
                (serial(entity), entity.owner().map(str::to_owned), entity.epoch(), entity.is_held(), x)
            };
            room.entities().map(|entity| (entity.name().to_owned(), facts(entity))).collect()
        };
        let agreed = picture(&self.net.nodes.values().next().unwrap().room);
        for (name, (_, owner, ..)) in &agreed {
            let owner = owner.as_deref().filter(|owner| self.net.nodes.contains_key(*owner));
            self.net.assert_owner(name, owner.unwrap_or_else(|| panic!("{name} has no owner: {agreed:?}")));
        }
        let serials: BTreeSet<_> = agreed.values().map(|(serial, ..)| serial).collect();
        for (peer, node) in &self.net.nodes {
            let memory = &self.memories[peer];
            assert_eq!(picture(&node.room), agreed, "at {peer}");
            assert_eq!(node.room.members().count(), self.net.nodes.len() - 1, "the members at {peer}");
            for (serial, name) in &memory.known {
                let may_be_gone = self.removed.contains(serial) || self.reused.contains(name);
                assert!(may_be_gone || serials.contains(serial), "{serial}, which {peer} knew, was lost");
            }
        }
    }
}

impl Memory {
    fn apply(&mut self, event: Event, room: &Room, reused: &BTreeSet<String>) {
        match event {
            Event::Spawned(id) => {
                let entity = room.entity(id).unwrap();
                let told =
                    Told { serial: serial(entity), is_persistent: entity.is_persistent(), ..Told::default() };
                assert!(self.told.insert(id, told).is_none(), "{entity:?} was spawned twice");
            }
            Event::Removed { id, name, .. } => {
                let told = self.told.remove(&id).unwrap();
                // An avatar returns with its peer, and a namesake can displace an entity for a while.
                if told.is_persistent && !reused.contains(&name) {
                    self.gone.insert(told.serial);
                } else {
                    self.moved.remove(&told.serial);
                }
            }
            Event::OwnerChanged(id) => {
                self.told(id).owner = room.entity(id).unwrap().owner().map(str::to_owned)
            }
            Event::MakeKinematic(id) => self.told(id).is_kinematic = true,
            Event::MakeDynamic(id) => self.told(id).is_kinematic = false,
            Event::Show(id) => self.told(id).is_shown = true,
            _ => {}
        }
    }

    fn told(&mut self, id: EntityId) -> &mut Told {
        self.told.get_mut(&id).expect("the event is for a known entity")
    }

    fn check(&mut self, room: &Room) {
        let peer = room.name();
        assert_eq!(self.told.len(), room.entities().count(), "at {peer}");
        for entity in room.entities() {
            let (told, state) = (&self.told[&entity.id()], entity.body::<snapwire::D3>());
            assert_eq!(
                (told.is_shown, told.owner.as_deref()),
                (state.is_some(), entity.owner()),
                "{entity:?} at {peer}"
            );
            assert!(!told.is_shown || told.is_kinematic == entity.is_kinematic(), "{entity:?} at {peer}");
            assert!(!self.gone.contains(&told.serial), "{entity:?} came back at {peer}");
            if state.is_some_and(|state| state.position[0] == 0.0) {
                assert!(!self.moved.contains(&told.serial), "{entity:?} was reset at {peer}");
            } else if state.is_some() && !self.moved.contains(&told.serial) {
                self.moved.insert(told.serial.clone());
            }
            if told.is_persistent && !self.known.contains_key(&told.serial) {
                self.known.insert(told.serial.clone(), entity.name().to_owned());
            }
        }
    }
}
