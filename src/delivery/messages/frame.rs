use bytes::Bytes;

use crate::state::limits::MAX_MESSAGE_BYTES;

/// A message and the longest header.
pub(crate) const MAX_RECORD_BYTES: usize = MAX_MESSAGE_BYTES + 512;

/// What a record of this length counts as in a queue, so that the limit bounds the memory of many small ones.
pub(crate) fn queued_bytes(length: usize) -> usize {
    length + 128
}

/// The pieces that one datagram carries.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct MessageFrame {
    pub number: u64,
    pub pieces: Vec<Piece>,
}

/// Some bytes of a record, at least one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Piece {
    pub is_reliable: bool,
    /// Reliable and unreliable records are each numbered from zero.
    pub id: u64,
    /// The length of the whole record, and where in it these bytes belong.
    pub length: usize,
    pub offset: usize,
    pub bytes: Bytes,
}

impl MessageFrame {
    /// The most that a frame takes on the wire besides its pieces, for numbers below 2^40.
    pub const OVERHEAD: usize = 10;
    /// The same for a piece besides its bytes.
    pub const PIECE_OVERHEAD: usize = 20;
    /// The most that an ack of frames takes, as this end writes it.
    pub const MAX_ACK_BYTES: usize = 32;

    /// About what it takes on the wire.
    pub fn wire_bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.bytes.len() + 4).sum::<usize>() + Self::OVERHEAD
    }
}

impl Piece {
    pub fn is_whole(&self) -> bool {
        self.bytes.len() == self.length
    }
}
