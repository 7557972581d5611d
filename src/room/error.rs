use crate::state::limits::MAX_QUEUED_BYTES;
use crate::stream::{ReceiveError, SendError};

/// Why a [`Room`](super::Room) refused a call or a packet.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RoomError {
    /// The room has this many peers, which is its limit.
    #[error("the room is at its limit of {0} peers (max_peers)")]
    TooManyPeers(usize),
    /// The room has this many entities, which is its limit.
    #[error("the room is at its limit of {0} entities (max_entities)")]
    TooManyEntities(usize),
    /// The room remembers this many removals, which is its limit.
    #[error(
        "the room is at its limit of {0} remembered removals (max_removals); \
         each is kept until every added peer has acknowledged it or has left"
    )]
    TooManyRemovals(usize),
    /// A name cannot be used.
    #[error("the name {name:?} must be {expected}")]
    #[non_exhaustive]
    BadName {
        /// The name.
        name: String,
        /// What it has to be.
        expected: &'static str,
    },
    /// Another peer or entity has this name.
    #[error("the name {0:?} is in use")]
    NameTaken(String),
    /// The peer was removed. Use a handle only with the room that gave it out: another room may mistake it for one
    /// of its own.
    #[error("the room has no such peer")]
    UnknownPeer,
    /// The entity was removed. Use a handle only with the room that gave it out: another room may mistake it for
    /// one of its own.
    #[error("the room has no such entity")]
    UnknownEntity,
    /// In a star, the relay of this name is the only peer that the others can add.
    #[error("in this star, packets are exchanged only with the relay {0:?}")]
    NotTheRelay(String),
    /// A packet was handed in for one peer, but comes from another.
    #[error("the packet is from {found:?}, not from {expected:?}")]
    #[non_exhaustive]
    WrongPeer {
        /// The name that the peer was added under.
        expected: String,
        /// The name in the packet.
        found: String,
    },
    /// Only its owner may do that to this entity.
    #[error("entity {0:?} is not owned by this peer")]
    NotOwner(String),
    /// Another peer has locked this entity.
    #[error("entity {0:?} is locked by its owner")]
    Locked(String),
    /// This entity has had no owner yet, or waits for its parent.
    #[error("entity {0:?} is still hidden")]
    Hidden(String),
    /// The application's veto refused the claim to this entity.
    #[error("the claim to entity {0:?} was vetoed")]
    Vetoed(String),
    /// Only the peer of this name may own, spawn or remove anything.
    #[error("only the authority {0:?} may own, spawn or remove entities")]
    NotAuthority(String),
    /// The attachment would make this entity its own ancestor, or give it more than 16.
    #[error("entity {0:?} would be its own ancestor, or have more than 16")]
    BadParent(String),
    /// This peer has left the room.
    #[error("this peer has left the room")]
    Left,
    /// These peers did not get the message, because [`MAX_QUEUED_BYTES`] are already queued for each. Any other
    /// recipients did get it.
    #[error("the queue of messages for {0:?} is at its limit of {MAX_QUEUED_BYTES} bytes")]
    QueueFull(Vec<String>),
    /// A message cannot reach this peer.
    #[error("no message can be sent to {to:?}: {reason}")]
    #[non_exhaustive]
    Undeliverable {
        /// Its name.
        to: String,
        /// Why not.
        reason: DeliveryFailure,
    },
    /// A state or an attribute cannot be sent.
    #[error(transparent)]
    Send(#[from] SendError),
    /// A packet cannot be read.
    #[error(transparent)]
    Receive(#[from] ReceiveError),
}

/// Why a room gave up on a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeliveryFailure {
    /// The peer is not in the room or has restarted, or the link to it is broken.
    #[error("it is not in the room, has restarted or cannot be reached")]
    Disconnected,
    /// The peer, or the relay on the way, runs a release whose rooms have no messages.
    #[error("it or its relay runs a release whose rooms have no messages")]
    Unsupported,
    /// The peer took no message for twice the timeout, as when its application does not poll its events.
    #[error("it has taken no message for twice the timeout")]
    NotReading,
}

/// Why a saved room was refused. The room is left as it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes do not begin as a saved room does.
    #[error("this is not a saved room: it does not begin with \"SWRM\"")]
    NotASavedRoom,
    /// The bytes are in this version of the format, which this release cannot read.
    #[error("the saved room is in version {0} of the format, but this release reads only version 1")]
    Version(u32),
    /// Bytes are missing, or were added.
    #[error("the saved room should be {expected} bytes long, but is {found}")]
    #[non_exhaustive]
    Length {
        /// The length that its header gives.
        expected: u64,
        /// Its length.
        found: u64,
    },
    /// The bytes have changed since they were saved.
    #[error("the saved room is damaged: its checksum does not match")]
    Checksum,
    /// A line makes no sense.
    #[error("line {line} of the saved room is invalid: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// What was saved does not fit this room's settings.
    #[error("the saved room does not fit this one: {0}")]
    Room(#[from] RoomError),
}
