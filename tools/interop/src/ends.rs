//! What the drivers need of a release. Entities go by name, and time by tick.

use crate::values::{Attributes, Payload, Settings, State};

pub trait Release {
    fn sender(&self, settings: Settings, peers: usize) -> Box<dyn Sender>;
    fn receiver(&self, settings: Settings) -> Box<dyn Receiver>;
    /// A peer of a star if there is a relay, and otherwise of a mesh.
    fn room(&self, name: &str, settings: Settings, relay: Option<&str>) -> Box<dyn Room>;
}

pub struct Outgoing<Peer> {
    pub to: Peer,
    pub packet: Vec<u8>,
}

pub trait Sender {
    fn edit(&mut self, tick: u32, name: &str, edit: Edit) -> Result<(), String>;
    fn transmit(&mut self, tick: u32) -> Vec<Outgoing<usize>>;
    fn receive(&mut self, tick: u32, peer: usize, packet: &[u8]) -> Result<(), String>;
    fn is_acknowledged(&self) -> bool;
}

pub enum Edit {
    Spawn,
    Despawn,
    State(State),
    Attributes(Attributes),
    Priority(f32),
    Relevance { peer: usize, is_relevant: bool },
}

pub trait Receiver {
    fn receive(&mut self, tick: u32, packet: &[u8]) -> Result<Received, String>;
    fn transmit(&mut self, tick: u32) -> Vec<Vec<u8>>;
    fn replicas(&self) -> Vec<Replica>;
}

pub struct Received {
    pub events: Vec<Event>,
    pub updated: Vec<Replica>,
    pub refused_items: Vec<String>,
}

#[derive(Debug)]
pub enum Event {
    Spawned(String),
    Removed(String),
    Input { name: String, input: Option<Payload> },
    Restarted,
}

#[derive(Debug)]
pub struct Replica {
    pub name: String,
    pub state: State,
    pub attributes: Attributes,
    /// The tick of capture, if the sender's clock started at zero.
    pub captured: usize,
}

pub trait Room {
    /// Does nothing if the peer has been added.
    fn add_peer(&mut self, name: &str) -> Result<(), String>;
    /// What the rules of ownership forbid is no error: it gives `false`.
    fn act(&mut self, tick: u32, name: &str, action: Action) -> Result<bool, String>;
    fn leave(&mut self);
    fn has_left(&self) -> bool;
    fn transmit(&mut self, tick: u32) -> Vec<Outgoing<String>>;
    fn receive(&mut self, tick: u32, from: &str, packet: &[u8]) -> Result<(), String>;
    fn events(&mut self, tick: u32) -> Vec<String>;
    /// In order of name.
    fn entities(&self) -> Vec<RoomEntity>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lifetime {
    Scene,
    Persistent,
    Transient,
}

pub enum Action {
    Spawn(Lifetime, State),
    Remove,
    Grab,
    Release,
    Take,
    Lock(bool),
    Move(State),
    SetData(Payload),
}

#[derive(Debug)]
pub struct RoomEntity {
    pub facts: Facts,
    pub is_mine: bool,
    pub state: Option<State>,
}

/// What all the peers of a room have to agree on exactly.
#[derive(Debug, PartialEq)]
pub struct Facts {
    pub name: String,
    pub owner: Option<String>,
    pub epoch: i64,
    pub is_held: bool,
    pub is_locked: bool,
    pub is_persistent: bool,
    pub data: Option<Payload>,
    pub description: Option<Payload>,
}
