//! The layout of packets.

mod header;
mod lone;
mod meter;
mod ops;
mod read_motion;
mod reader;
mod scheme;
mod write_motion;
mod writer;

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
