use std::time::Duration;

use snapwire::link::{Conditions, Link};
use snapwire::{
    Bytes, Config, D3, EntityId, Event, Format, NetState, NetworkApplyContext, PacketKind, Payload, PeerId,
    Receiver, SendError, Sender, Timestamp,
};

/// About 60 Hz, and a whole number of the wire's quarter milliseconds.
pub const TICK: Duration = Duration::from_millis(16);

/// An event, with names in place of handles.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Spawned(String),
    Removed(String),
    Input(Option<Payload>),
    /// The names of the fields that changed.
    Fields(Vec<String>),
    Restarted,
}

/// A sender and a receiver. Packets are carried by hand, or over the links by [`Pair::step`].
pub struct Pair {
    pub sender: Sender,
    pub peer: PeerId,
    format: Format,
    pub receiver: Receiver,
    /// The sender's clock, and how far the receiver's is ahead of it.
    pub now: Timestamp,
    pub skew: Duration,
    pub down: Link,
    pub up: Link,
    pub seen: Vec<Seen>,
    /// The time and length of each packet from the sender.
    pub sent: Vec<(Timestamp, usize)>,
    /// The arrival time and name of each update.
    pub updates: Vec<(Timestamp, String)>,
}

impl Pair {
    pub fn new(config: &Config) -> Self {
        Self::over(config, &Conditions::default(), 0)
    }

    pub fn over(config: &Config, conditions: &Conditions, seed: u64) -> Self {
        let mut sender = Sender::new("host", config).unwrap();
        Self {
            peer: sender.add_peer().unwrap(),
            sender,
            format: config.format(),
            receiver: Receiver::new(config).unwrap(),
            now: Timestamp::ZERO,
            skew: Duration::ZERO,
            down: Link::new(conditions, 2 * seed).unwrap(),
            up: Link::new(conditions, 2 * seed + 1).unwrap(),
            seen: Vec::new(),
            sent: Vec::new(),
            updates: Vec::new(),
        }
    }

    /// A pair that has exchanged one entity, named "a".
    pub fn with_entity(config: &Config, state: impl Into<NetState>) -> (Self, EntityId) {
        let mut pair = Self::new(config);
        let entity = pair.spawn("a", state);
        pair.settle();
        pair.seen.clear();
        (pair, entity)
    }

    pub fn set_network(&mut self, conditions: &Conditions) {
        self.down.set_conditions(conditions).unwrap();
        self.up.set_conditions(conditions).unwrap();
    }

    pub fn spawn(&mut self, name: &str, state: impl Into<NetState>) -> EntityId {
        let entity = self.sender.spawn(name).unwrap();
        self.set(entity, state);
        entity
    }

    /// Entities named by their numbers, without states.
    pub fn spawn_many(&mut self, count: usize) -> Vec<EntityId> {
        (0..count).map(|index| self.sender.spawn(&index.to_string()).unwrap()).collect()
    }

    pub fn set(&mut self, entity: EntityId, state: impl Into<NetState>) {
        self.sender.set_state(entity, self.now, state).unwrap();
    }

    /// Sets a payload that has to fit one packet: the data, or in version 2, which fragments data, the input.
    pub fn set_whole_payload(&mut self, entity: EntityId, payload: Option<Payload>) -> Result<(), SendError> {
        match self.format {
            Format::BinaryV2 => self.sender.set_input(entity, payload),
            _ => self.sender.set_data(entity, payload),
        }
    }

    pub fn seconds(&self) -> f32 {
        self.now.since(Timestamp::ZERO).as_secs_f32()
    }

    /// Ends the sender's tick, and returns its packets.
    pub fn transmit(&mut self) -> Vec<Bytes> {
        let now = self.now;
        let packets: Vec<_> = std::iter::from_fn(|| Some(self.sender.poll_transmit(now)?.1)).collect();
        self.sent.extend(packets.iter().map(|packet| (now, packet.len())));
        self.now += TICK;
        packets
    }

    /// Sets a state, and returns the packet that carries it.
    pub fn packet_of(&mut self, entity: EntityId, state: impl Into<NetState>) -> Bytes {
        self.set(entity, state);
        self.transmit().pop().expect("a change is sent")
    }

    pub fn deliver(&mut self, packet: &[u8]) -> PacketKind {
        self.deliver_at(self.now, packet)
    }

    fn deliver_at(&mut self, arrival: Timestamp, packet: &[u8]) -> PacketKind {
        let schema = self.receiver.schema().cloned().unwrap_or_default();
        let field = |index: usize| schema.fields().get(index).map_or("", |field| field.name()).to_owned();
        let received = self.receiver.receive(arrival + self.skew, packet).unwrap();
        let name = |id| received.updated().find(|entity| entity.id() == id).unwrap().name().to_owned();
        self.seen.extend(received.events().iter().map(|event| match event {
            Event::Spawned(id) => Seen::Spawned(name(*id)),
            Event::Removed { name, .. } => Seen::Removed(name.clone()),
            Event::Input { input, .. } => Seen::Input(input.clone()),
            Event::Fields { changed, .. } => Seen::Fields(changed.indices().map(field).collect()),
            _ => Seen::Restarted,
        }));
        self.updates.extend(received.updated().map(|entity| (arrival, entity.name().to_owned())));
        received.kind()
    }

    /// All that the receiver has to say.
    pub fn replies(&mut self) -> Vec<Bytes> {
        std::iter::from_fn(|| self.receiver.poll_transmit(self.now + self.skew)).collect()
    }

    pub fn deliver_replies(&mut self, replies: &[Bytes]) {
        replies.iter().for_each(|reply| self.sender.receive(self.peer, self.now, reply).unwrap());
    }

    pub fn acknowledge(&mut self) {
        let replies = self.replies();
        self.deliver_replies(&replies);
    }

    /// One tick of both ends, over the links.
    pub fn step(&mut self) {
        while let Some((arrival, reply)) = self.up.poll(self.now) {
            self.sender.receive(self.peer, arrival, &reply).unwrap();
        }
        let now = self.now;
        self.transmit().into_iter().for_each(|packet| self.down.send(now, packet));
        while let Some((arrival, packet)) = self.down.poll(self.now) {
            self.deliver_at(arrival, &packet);
        }
        self.replies().into_iter().for_each(|reply| self.up.send(self.now, reply));
    }

    /// Steps for this many seconds, calling `before` ahead of each step.
    pub fn run(&mut self, seconds: f32, mut before: impl FnMut(&mut Self)) {
        let end = self.now + Duration::from_secs_f32(seconds);
        while self.now < end {
            before(self);
            self.step();
        }
    }

    pub fn wait(&mut self, seconds: f32) {
        self.run(seconds, |_| {});
    }

    /// Steps until all is acknowledged.
    #[track_caller]
    pub fn settle(&mut self) {
        for _ in 0..4000 {
            self.step();
            if self.sender.is_acknowledged(self.peer) {
                return;
            }
        }
        panic!("the stream did not settle");
    }

    /// Where the replica with this name is, to the millimetre.
    #[track_caller]
    pub fn x(&self, name: &str) -> f32 {
        let body = self.receiver.find(name).expect("the replica exists").body::<D3>().unwrap();
        (body.position[0] * 1000.0).round() / 1000.0
    }

    /// Ticks the receiver, and returns this entity's context.
    pub fn context(&mut self, name: &str) -> NetworkApplyContext {
        let contexts = self.receiver.tick(self.now + self.skew, TICK);
        contexts.filter(|(entity, _)| entity.name() == name).last().expect("the replica exists").1
    }

    pub fn updates_of(&self, name: &str) -> Vec<Timestamp> {
        self.updates.iter().filter(|(_, other)| other == name).map(|&(arrival, _)| arrival).collect()
    }

    pub fn bytes_sent(&self) -> usize {
        self.sent.iter().map(|(_, length)| length).sum()
    }
}
