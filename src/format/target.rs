//! The part of a receiver that decoders change, with the checks that all of them make.

use super::json::ItemError;
use super::receive_error::ReceiveError;
use crate::delivery::{Arrival, Inbound, Stream};
use crate::state::Timestamp;
use crate::state::fields::{Schema, SchemaError, check_agreement};
use crate::world::{Replicas, Tombstones};

/// What a packet is applied to.
#[derive(Debug)]
pub(crate) struct Target {
    /// The last time that the caller gave.
    pub now: Timestamp,
    pub inbound: Inbound,
    pub replicas: Replicas,
    /// The items of the last packet that were refused while the others applied.
    pub refused: Vec<ItemError>,
    pub tombstones: Tombstones,
    pub max_entities: usize,
    /// The most memory that the sender may make this end hold.
    pub max_bytes: usize,
    /// The only name that a stream may open under.
    pub expected_sender: Option<String>,
    /// Whether this end takes a stream's schema if it has none of its own.
    pub adopts_schema: bool,
}

impl Target {
    /// Whether to follow a new stream, whose packet with this number carries this time.
    pub fn admits(&mut self, stream: &Stream, sequence: u64, sent: Timestamp) -> Result<bool, ReceiveError> {
        if self.expected_sender.as_ref().is_some_and(|expected| *expected != stream.sender) {
            return Err(ReceiveError::WrongSender(stream.sender.clone()));
        }
        Ok(self.inbound.admits(self.now, stream.nonce, sequence, sent))
    }

    /// Refuses a stream that declares other fields than this end does.
    pub fn check_schema(&self, theirs: Option<&Schema>) -> Result<(), SchemaError> {
        match &self.replicas.declared_schema {
            Some(ours) => check_agreement(ours, theirs),
            None if self.adopts_schema => Ok(()),
            None => check_agreement(&Schema::new(), theirs),
        }
    }

    /// The memory of the replicas, and of what is remembered of removed ones.
    pub fn bytes_held(&self) -> usize {
        self.replicas.bytes_held() + self.tombstones.bytes_held()
    }

    /// Refuses a packet that takes what is `held` past the limit. One that adds nothing is always let in.
    pub fn check_growth(&self, held: usize, growth: isize) -> Result<(), ReceiveError> {
        if growth > 0 && held.saturating_add_signed(growth) > self.max_bytes {
            return Err(ReceiveError::TooManyBytes(self.max_bytes));
        }
        Ok(())
    }

    /// Follows a new stream, and removes the entities of the one before.
    pub fn open(&mut self, stream: Stream) {
        self.tombstones = Tombstones::default();
        self.replicas.adopted_schema = None;
        if self.inbound.open(stream) || self.replicas.len() > 0 {
            self.replicas.restart();
            self.inbound.clock.restart();
        }
    }

    /// The outcome of a packet of the current stream that is not to be read. `stream` is its nonce or tag.
    pub fn turn_away(
        &mut self,
        arrival: Arrival,
        stream: u32,
        sequence: u64,
    ) -> Option<Result<Outcome, ReceiveError>> {
        self.inbound.turn_away(arrival, stream, sequence);
        match arrival {
            Arrival::Newest | Arrival::Late => None,
            Arrival::Duplicate => Some(Ok(Outcome::numbered(PacketKind::Duplicate, sequence))),
            Arrival::TooOld => Some(Ok(Outcome::numbered(PacketKind::Stale, sequence))),
            Arrival::TooFarAhead => Some(Err(ReceiveError::TooFarAhead(sequence))),
        }
    }
}

/// What a packet turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PacketKind {
    /// States, removals or a keep-alive.
    State,
    /// An answer to a ping.
    Pong,
    /// A packet that had arrived before.
    Duplicate,
    /// A packet that was overtaken by newer ones, or belongs to a stream that is not being followed. Version 2
    /// cannot tell most damaged packets from such.
    Stale,
    /// A JSON message of another kind, which is the application's to read.
    Application,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome {
    pub kind: PacketKind,
    pub sequence: Option<u64>,
}

impl Outcome {
    pub fn numbered(kind: PacketKind, sequence: u64) -> Self {
        Self { kind, sequence: Some(sequence) }
    }

    pub fn unnumbered(kind: PacketKind) -> Self {
        Self { kind, sequence: None }
    }

    /// Of a state packet that was read.
    pub fn of_states(is_news: bool, sequence: Option<u64>) -> Self {
        Self { kind: if is_news { PacketKind::State } else { PacketKind::Stale }, sequence }
    }
}
