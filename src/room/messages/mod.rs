//! The game's messages between the peers of a room.
//!
//! From the top down: `exchange`, then `sending`, `receiving`, `relaying` and `transmit`, then `link`, `channel`
//! and `inbox`, then `record`.

mod channel;
mod exchange;
mod inbox;
mod link;
mod receiving;
mod record;
mod relaying;
mod sending;
mod transmit;

pub use exchange::Exchange;
pub use inbox::{Inbox, Undelivered};
