//! Rooms joined by seeded links, on a virtual clock.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use snapwire::link::{Conditions, Link};
use snapwire::room::{Entity, Event, Room, RoomConfig, RoomError, Spawn};
use snapwire::{
    Bytes, Config, D3, Dim, EntityId, NetworkApplyContext, Profile, RigidBodyNetState, Timestamp,
};

pub const MTU: usize = 1200;
/// In a star, the name of the relay.
pub const RELAY: &str = "a";

/// What the peers of a room send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Version1,
    Version2,
    /// The peers take turns at the two versions as they start, so one may also restart in the other.
    Mixed,
    Json,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub wire: Wire,
    pub star: bool,
}

impl Shape {
    pub const MESH: Self = Self::mesh(Wire::Mixed);
    pub const STAR: Self = Self::star(Wire::Mixed);
    pub const ALL: [Self; 6] = [
        Self::mesh(Wire::Version1),
        Self::star(Wire::Version1),
        Self::mesh(Wire::Json),
        Self::star(Wire::Json),
        Self::mesh(Wire::Version2),
        Self::star(Wire::Version2),
    ];

    pub const fn mesh(wire: Wire) -> Self {
        Self { wire, star: false }
    }

    pub const fn star(wire: Wire) -> Self {
        Self { wire, star: true }
    }

    /// The shapes that a seed of random play runs in. A binary one runs again in version 2, or with both versions.
    pub fn for_seed(seed: u64) -> Vec<Self> {
        let first = Self::ALL[seed as usize % 4];
        let wire = if seed % 8 < 4 { Wire::Version2 } else { Wire::Mixed };
        if first.is_json() { vec![first] } else { vec![first, Self { wire, ..first }] }
    }

    pub fn is_json(self) -> bool {
        self.wire == Wire::Json
    }

    /// The settings of a peer's streams, when so many have started before it.
    pub fn stream(self, earlier_starts: usize) -> Config {
        match self.wire {
            Wire::Json => Config::json(),
            Wire::Version1 => Config::default(),
            Wire::Mixed if earlier_starts % 2 == 1 => Config::default(),
            Wire::Version2 | Wire::Mixed => Config::binary_v2(Profile::default()),
        }
    }

    pub fn config(self, stream: Config) -> RoomConfig {
        if self.star { RoomConfig::star(stream, RELAY) } else { RoomConfig::mesh(stream) }
    }
}

/// Runs a test in every format, as a mesh and as a star.
pub fn in_every_shape(test: impl Fn(Shape)) {
    for shape in Shape::ALL {
        println!("{shape:?}");
        test(shape);
    }
}

/// Runs a test in each version of the binary format.
pub fn in_both_versions(test: impl Fn(Wire)) {
    for wire in [Wire::Version1, Wire::Version2] {
        println!("{wire:?}");
        test(wire);
    }
}

pub struct Node {
    pub room: Room,
    pub events: Vec<Event>,
    pub errors: Vec<RoomError>,
    /// What the last tick handed out.
    pub contexts: BTreeMap<String, NetworkApplyContext>,
    pub is_frozen: bool,
    pub bytes_sent: usize,
    pub clock_ahead: Duration,
}

#[derive(Clone)]
pub struct Sent {
    pub from: String,
    pub to: String,
    pub packet: Bytes,
}

pub struct Net {
    pub shape: Shape,
    pub nodes: BTreeMap<String, Node>,
    pub time: Timestamp,
    pub tick: Duration,
    pub adjust_stream: Box<dyn Fn(Config) -> Config>,
    pub adjust: Box<dyn Fn(RoomConfig) -> RoomConfig>,
    /// Whether to call `Room::tick`, which a test with a physics world does itself.
    pub hands_out_contexts: bool,
    /// Packets between peers on different sides are lost. The default side is 0.
    pub sides: BTreeMap<String, u8>,
    /// Packets from the first of a pair to the second are lost.
    pub broken: BTreeSet<(String, String)>,
    /// If it is `Some`, every packet that is sent is added, lost or not.
    pub log: Option<Vec<Sent>>,
    links: BTreeMap<(String, String), Link>,
    conditions: Conditions,
    random: fastrand::Rng,
    starts: usize,
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn at(x: f32) -> RigidBodyNetState<D3> {
    RigidBodyNetState::new([x, 0.0, 0.0], D3::IDENTITY)
}

impl Net {
    /// An empty network with 50 ms each way and no loss.
    pub fn new(shape: Shape) -> Self {
        Self::with_conditions(shape, Conditions::default().with_delay(ms(50)), 1)
    }

    pub fn with_conditions(shape: Shape, conditions: Conditions, seed: u64) -> Self {
        Self {
            shape,
            nodes: BTreeMap::new(),
            time: Timestamp::ZERO,
            tick: ms(20),
            adjust_stream: Box::new(|stream| stream),
            adjust: Box::new(|config| config),
            hands_out_contexts: true,
            sides: BTreeMap::new(),
            broken: BTreeSet::new(),
            log: None,
            links: BTreeMap::new(),
            conditions,
            random: fastrand::Rng::with_seed(seed),
            starts: 0,
        }
    }

    /// These peers, with a scene body "box" at the origin that "a" has come to own.
    pub fn with_box(mut self, names: &[&str]) -> Self {
        names.iter().for_each(|name| self.join_with_box(name));
        self.run(2000);
        self.assert_owner("box", "a");
        self
    }

    pub fn join_with_box(&mut self, name: &str) {
        self.join(name);
        self.spawn(name, Spawn::scene("box", at(0.0)));
    }

    /// Starts a peer, or restarts one, and introduces it to those that it exchanges packets with.
    pub fn join(&mut self, name: &str) {
        let stream = (self.adjust_stream)(self.shape.stream(self.starts).with_nonce(self.random.u32(..)));
        let config = (self.adjust)(self.shape.config(stream));
        self.starts += 1;
        let mut room = Room::new(name, &config).unwrap();
        self.nodes.remove(name);
        for (other, node) in &mut self.nodes {
            if !self.shape.star || name == RELAY || other == RELAY {
                room.add_peer(other).unwrap();
                if node.room.find_peer(name).is_none() {
                    node.room.add_peer(name).unwrap();
                }
                for ends in [(name.to_owned(), other.clone()), (other.clone(), name.to_owned())] {
                    let seed = self.random.u64(..);
                    self.links.entry(ends).or_insert_with(|| Link::new(&self.conditions, seed).unwrap());
                }
            }
        }
        let (events, errors, contexts) = Default::default();
        let clock_ahead = ms(self.random.u64(..100_000));
        let node = Node { room, events, errors, contexts, is_frozen: false, bytes_sent: 0, clock_ahead };
        self.nodes.insert(name.to_owned(), node);
    }

    pub fn crash(&mut self, name: &str) {
        self.nodes.remove(name);
    }

    /// Has every peer's application forget this one.
    pub fn forget(&mut self, name: &str) {
        for node in self.nodes.values_mut() {
            node.room.find_peer(name).inspect(|&peer| node.room.remove_peer(peer).unwrap());
        }
    }

    pub fn cut_off(&mut self, name: &str) {
        self.sides.insert(name.to_owned(), 1);
    }

    pub fn break_link(&mut self, from: &str, to: &str) {
        self.broken.insert((from.to_owned(), to.to_owned()));
    }

    /// Delivers a packet of the log again, if its recipient still has that peer.
    pub fn replay(&mut self, sent: &Sent) {
        let Some(node) = self.nodes.get_mut(&sent.to) else { return };
        if let Some(peer) = node.room.find_peer(&sent.from) {
            // An old packet may well be refused.
            let _ = node.room.receive(peer, self.time + node.clock_ahead, &sent.packet);
        }
    }

    pub fn heal(&mut self) {
        self.broken.clear();
        self.sides.clear();
    }

    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.links.values_mut().for_each(|link| link.set_conditions(&conditions).unwrap());
        self.conditions = conditions;
    }

    pub fn node(&mut self, name: &str) -> &mut Node {
        self.nodes.get_mut(name).unwrap()
    }

    pub fn now(&self, name: &str) -> Timestamp {
        self.time + self.nodes[name].clock_ahead
    }

    pub fn run(&mut self, millis: u64) {
        self.watch(millis, |_| {});
    }

    /// Runs, and looks at the network after every tick.
    pub fn watch(&mut self, millis: u64, mut look: impl FnMut(&mut Self)) {
        let end = self.time + ms(millis);
        while self.time < end {
            self.step();
            look(self);
        }
    }

    pub fn step(&mut self) {
        for (name, node) in self.nodes.iter_mut().filter(|(_, node)| !node.is_frozen) {
            while let Some((to, packet)) = node.room.poll_transmit(self.time + node.clock_ahead) {
                assert!(packet.len() <= MTU, "a packet of {} bytes", packet.len());
                node.bytes_sent += packet.len();
                let to = node.room.peer_name(to).unwrap();
                let side = |name: &str| self.sides.get(name).copied().unwrap_or(0);
                if let Some(log) = &mut self.log {
                    log.push(Sent { from: name.clone(), to: to.to_owned(), packet: packet.clone() });
                }
                let ends = (name.clone(), to.to_owned());
                if side(name) == side(to)
                    && !self.broken.contains(&ends)
                    && let Some(link) = self.links.get_mut(&ends)
                {
                    link.send(self.time, packet);
                }
            }
        }
        self.time += self.tick;
        for ((from, to), link) in &mut self.links {
            // What is sent to a frozen peer waits in its socket.
            while !self.nodes.get(to).is_some_and(|node| node.is_frozen)
                && let Some((_, packet)) = link.poll(self.time)
            {
                if let Some(node) = self.nodes.get_mut(to)
                    && let Some(peer) = node.room.find_peer(from)
                {
                    node.errors.extend(node.room.receive(peer, self.time + node.clock_ahead, &packet).err());
                }
            }
        }
        for node in self.nodes.values_mut().filter(|node| !node.is_frozen) {
            let now = self.time + node.clock_ahead;
            node.events.extend(std::iter::from_fn(|| node.room.poll_event(now)));
            if self.hands_out_contexts {
                let contexts = node.room.tick(now, self.tick);
                node.contexts =
                    contexts.map(|(entity, context)| (entity.name().to_owned(), context)).collect();
            }
        }
    }

    pub fn spawn(&mut self, peer: &str, spawn: Spawn) -> EntityId {
        let now = self.now(peer);
        self[peer].spawn(now, spawn).unwrap()
    }

    #[track_caller]
    pub fn entity(&self, peer: &str, name: &str) -> Entity<'_> {
        self[peer].find(name).unwrap_or_else(|| panic!("{peer} has no {name}"))
    }

    #[track_caller]
    pub fn id(&self, peer: &str, name: &str) -> EntityId {
        self.entity(peer, name).id()
    }

    /// Calls a method of a peer's room on the entity of this name.
    #[track_caller]
    pub fn call<T>(&mut self, peer: &str, name: &str, method: impl FnOnce(&mut Room, EntityId) -> T) -> T {
        let id = self.id(peer, name);
        method(&mut self[peer], id)
    }

    #[track_caller]
    pub fn set(&mut self, peer: &str, name: &str, state: RigidBodyNetState<D3>) {
        let now = self.now(peer);
        self.call(peer, name, |room, id| room.set_state(id, now, state)).unwrap();
    }

    #[track_caller]
    pub fn grab_to(&mut self, peer: &str, name: &str, x: f32) {
        self.call(peer, name, Room::grab).unwrap();
        self.set(peer, name, at(x));
    }

    /// `None` while the peer lacks the entity or has no state of it.
    pub fn x(&self, peer: &str, name: &str) -> Option<f32> {
        Some(self[peer].find(name)?.body::<D3>()?.position[0])
    }

    pub fn take_events(&mut self, peer: &str) -> Vec<Event> {
        std::mem::take(&mut self.node(peer).events)
    }

    #[track_caller]
    pub fn assert_owner(&self, name: &str, owner: &str) {
        for peer in self.nodes.keys() {
            let entity = self.entity(peer, name);
            assert_eq!((entity.owner(), entity.is_mine()), (Some(owner), peer == owner), "{name} at {peer}");
        }
    }

    #[track_caller]
    pub fn assert_at(&self, name: &str, x: f32) {
        for peer in self.nodes.keys() {
            let found = self.x(peer, name);
            assert!(
                found.is_some_and(|found| (found - x).abs() < 2e-3),
                "{name} at {peer}: {found:?}, not {x}"
            );
        }
    }

    #[track_caller]
    pub fn assert_absent(&self, name: &str) {
        for (peer, node) in &self.nodes {
            assert!(node.room.find(name).is_none(), "{peer} has {name}");
        }
    }
}

impl Index<&str> for Net {
    type Output = Room;

    fn index(&self, name: &str) -> &Room {
        &self.nodes[name].room
    }
}

impl IndexMut<&str> for Net {
    fn index_mut(&mut self, name: &str) -> &mut Room {
        &mut self.node(name).room
    }
}
