use super::Format;
use crate::format::v1::PacketError;
use crate::json;
use crate::state::{SettingError, StateError};

/// Why a [`Sender`](crate::Sender) refused a call. It is left as it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// One of an entity's values cannot be sent.
    #[error(transparent)]
    State(#[from] StateError),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// Another entity has this name.
    #[error("there is already an entity named {0:?}")]
    NameTaken(String),
    /// The entity was despawned. A handle means nothing to another sender, which may take it for its own.
    #[error("there is no such entity")]
    UnknownEntity,
    /// The peer was removed. A handle means nothing to another sender, which may take it for its own.
    #[error("there is no such peer")]
    UnknownPeer,
    /// The sender has this many entities, which is its limit.
    #[error("the limit of {0} entities is reached")]
    TooManyEntities(usize),
    /// The sender has this many peers, which is its limit.
    #[error("the limit of {0} peers is reached")]
    TooManyPeers(usize),
}

/// Why a packet was refused. Nothing of it was applied, and later packets are read as usual.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ReceiveError {
    /// A fault in a binary packet.
    #[error(transparent)]
    Binary(#[from] PacketError),
    /// A fault in a JSON message.
    #[error(transparent)]
    Json(#[from] json::Error),
    /// The packet is not in this format, which is the one that this end is set to.
    #[error("the packet is not in the {} format that this end is set to", match .0 {
        Format::Binary => "binary",
        Format::Json => "JSON",
    })]
    WrongFormat(Format),
    /// The packet is for the other end of a stream; see [`Recipient`](crate::Recipient).
    #[error("the packet is meant for the other end of a stream")]
    WrongRecipient,
    /// The packet is over [`MAX_PACKET_BYTES`](crate::limits::MAX_PACKET_BYTES), with this many.
    #[error("a packet of {0} bytes is over the limit of {limit}", limit = crate::limits::MAX_PACKET_BYTES)]
    TooLong(usize),
    /// The packet would take the receiver past its limit of this many entities.
    #[error("the packet is over the limit of {0} entities")]
    TooManyEntities(usize),
    /// The peer acknowledged the packet with this number, which was never sent.
    #[error("packet {0} is acknowledged, but was never sent")]
    NeverSent(u64),
    /// The packet's number is too far ahead of those before it.
    #[error("packet {0} is too far ahead of the stream")]
    TooFarAhead(u64),
    /// The peer was removed. A handle means nothing to another sender, which may take it for its own.
    #[error("there is no such peer")]
    UnknownPeer,
}
