//! Sequence numbers, acknowledgements, baselines, clock sync, and what to send next.

mod config;
mod error;
mod pool;
mod receive;
mod recipient;
mod send;
mod stats;

pub use config::{Config, Format};
pub use error::{ReceiveError, SendError};
pub use receive::{Entity, Event, PacketKind, Received, Receiver};
pub use recipient::Recipient;
pub use send::{Outbox, Sender};
pub use stats::Stats;

#[cfg(doctest)]
#[doc = include_str!("../../docs/streams.md")]
struct Manual;

/// Grows a large list by a sixteenth rather than doubling it, since memory per entity is a promise.
fn make_room<T>(list: &mut Vec<T>) {
    if list.len() == list.capacity() {
        list.reserve_exact(list.len() / 16 + 4);
    }
}
