use super::json;
use super::packet_error::PacketError;
use crate::state::fields::SchemaError;

/// The format of a stream's packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Version 1 of the binary format, which every release reads.
    Binary,
    /// Short-key JSON, which gg-web-engine also speaks.
    Json,
    /// Version 2 of the binary format: coded once for all peers, with checks, fields and large entities.
    BinaryV2,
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
        Format::Binary | Format::BinaryV2 => "binary",
        Format::Json => "JSON",
    })]
    WrongFormat(Format),
    /// The stream declares one of the game's fields otherwise than this end does.
    #[error(transparent)]
    Schema(#[from] SchemaError),
    /// The packet is for the other end of a stream; see [`Recipient`](crate::Recipient).
    #[error("the packet is meant for the other end of a stream")]
    WrongRecipient,
    /// The packet is over [`MAX_PACKET_BYTES`](crate::limits::MAX_PACKET_BYTES), with this many.
    #[error("a packet of {0} bytes is over the limit of {limit}", limit = crate::state::limits::MAX_PACKET_BYTES)]
    TooLong(usize),
    /// The packet would take the receiver past its limit of this many entities.
    #[error("the packet is over the limit of {0} entities")]
    TooManyEntities(usize),
    /// The packet would make the receiver hold more than this many bytes for its sender; see
    /// [`Config::with_max_bytes_per_peer`](crate::Config::with_max_bytes_per_peer).
    #[error("the packet is over the limit of {0} bytes of memory for one peer")]
    TooManyBytes(usize),
    /// The packet opens a stream under this name, and a room expects another on this connection.
    #[error("the packet opens a stream from {0:?}, which is not the peer that is expected")]
    WrongSender(String),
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
