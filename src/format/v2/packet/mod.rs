//! The layout of a state packet: a header, a roster of entities, marks on those that need more than motion,
//! sections, and then the motion.

mod block;
mod cast;
mod header;
mod marks;
mod parcels;
mod roster;
mod sections;

pub(super) use block::{Block, members};
pub(super) use header::{
    Anchor, Contents, Echo, Header, Opening, ReadHeader, SHORT_REACH, echo_of, is_intact, read_header, seal,
    seal_bytes,
};
pub(super) use marks::{Mark, MarkReader, MarkWriter, Outgoing, Settings};
pub(super) use roster::{Reference, RosterError, RosterReader, RosterWriter};
pub(super) use sections::{parcel_overhead, read_sections, write_sections};

pub(crate) const VERSION: u8 = 2;

/// The most updates in one packet, which bounds the work that a packet can cause.
pub(super) const MAX_UPDATES: usize = 1024;

/// The most states of an entity that a receiver keeps.
pub(super) const RETENTION: usize = 32;

/// A trend begins this many states before the baseline.
pub(super) const TREND_STATES: usize = 2;

/// From this many on, a packet's motions alternate between two runs of bits.
pub(super) const SPLIT_MOTIONS: usize = 24;
/// The order of the number that gives the first run's length.
pub(super) const SPLIT_ORDER: u32 = 12;
