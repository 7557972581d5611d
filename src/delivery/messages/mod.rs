//! Gets messages across, once each: reliable ones in order, and unreliable ones if they arrive.
//!
//! Messages are cut into pieces, which travel in numbered frames. A lost frame's reliable pieces go again in a
//! new one. A *record* is a message with whatever header the layer above gives it.

mod frame;
mod incoming;
mod outgoing;
mod part;

pub(crate) use frame::{MAX_RECORD_BYTES, MessageFrame, Piece, queued_bytes};
pub(crate) use incoming::{FrameFault, IncomingMessages, Record};
pub(crate) use outgoing::{OutgoingMessages, QueueFull};
