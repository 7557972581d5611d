//! The layout of packets.

mod attributes;
mod control;
mod header;
mod lone;
mod meter;
mod ops;
mod read_motion;
mod reader;
mod scheme;
mod write_motion;
mod writer;

pub(crate) use attributes::{Change, ChangeRef, largest_packet};
pub(crate) use control::{Control, read_control, write_feedback, write_ping, write_pong};
pub(crate) use header::{Anchor, Header, SHORT_REACH, StreamRef, read_header};
pub(crate) use meter::Meter;
pub(crate) use ops::Listed;
pub(crate) use reader::{Baseline, Baselines, Decoded, Found, PacketContext, read_updates};
pub(crate) use writer::{Outgoing, PacketStart, UpdateWriter, WriterBuffers};

pub(crate) const VERSION: u8 = 1;

/// The most updates in one packet, which bounds the work that a packet can cause.
pub(crate) const MAX_UPDATES: usize = 1024;

/// The most states of an entity that a receiver keeps, and so how far back a baseline can be.
pub(crate) const RETENTION: u16 = 30;

/// What a packet is, by its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lead {
    Opening = 1,
    Long = 2,
    Ack = 3,
    Reset = 4,
    Ping = 5,
    Pong = 6,
    /// Any byte with its top bit set.
    Short = 0x80,
}

impl Lead {
    pub fn of(packet: &[u8]) -> Option<Self> {
        match *packet.first()? {
            0x80.. => Some(Self::Short),
            byte => [Self::Opening, Self::Long, Self::Ack, Self::Reset, Self::Ping, Self::Pong]
                .into_iter()
                .find(|&lead| lead as u8 == byte),
        }
    }
}

/// Whether a receiver sends such a packet; nothing if it is not of this format.
pub(crate) fn is_for_sender(packet: &[u8]) -> Option<bool> {
    Lead::of(packet).map(|lead| matches!(lead, Lead::Ack | Lead::Reset | Lead::Ping))
}
