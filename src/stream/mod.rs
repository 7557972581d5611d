//! `Sender` and `Receiver`: what to send next, and to whom.

mod config;
mod error;
mod receive;
mod send;
#[cfg(test)]
mod shortcut_tests;
mod stats;

pub use config::Config;
pub use error::SendError;
pub use receive::{Entity, Received, Receiver};
pub(crate) use send::{Carrier, LastBudget, Sight};
pub use send::{Outbox, Sender};
pub use stats::Stats;

pub use crate::format::{
    Format, InspectedUpdate, Inspection, PacketError, PacketKind, ReceiveError, Recipient,
};
pub use crate::world::{Event, Interest, RemovalReason, Visibility};

#[cfg(doctest)]
#[doc = include_str!("../../docs/streams.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/links.md")]
struct Links;

#[cfg(doctest)]
#[doc = include_str!("../../docs/large-worlds.md")]
struct LargeWorlds;

#[cfg(doctest)]
#[doc = include_str!("../../docs/fields.md")]
struct GameFields;
