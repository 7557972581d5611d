//! Sequence numbers, acknowledgements, baselines, clock sync, and what to send next.

mod config;
mod error;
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

/// Grows a large pool by a sixteenth rather than doubling it, since memory per entity is a promise.
fn make_room<T>(pool: &mut Vec<T>) {
    if pool.len() == pool.capacity() {
        pool.reserve_exact(pool.len() / 16 + 4);
    }
}
