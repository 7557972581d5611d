//! The formats of a stream's packets. Each has a folder, and implements the traits of `interface`.

mod binary;
mod binary_decoder;
mod bits;
mod cpu;
pub(crate) mod datagram;
mod dispatch;
mod inspection;
mod interface;
pub mod json;
mod meter;
mod packet_error;
mod packet_log;
mod quantise;
mod receive_error;
mod recipient;
pub(crate) mod room_messages;
mod shortcut;
mod target;
mod v1;
mod v2;

pub(crate) use dispatch::{AnyDecoder, AnyEncoder, AnyStore};
pub use inspection::{InspectedUpdate, Inspection};
pub(crate) use interface::{Capture, PacketPlan, PacketSize, Ping, Request, RoundEnd, Withdrawn};
pub use packet_error::PacketError;
pub use receive_error::{Format, ReceiveError};
pub use recipient::Recipient;
pub(crate) use recipient::check_format;
#[cfg(test)]
pub(crate) use shortcut::Shortcut;
pub use target::PacketKind;
pub(crate) use target::{Outcome, Target};
