//! The short-key JSON format of gg-web-engine, without a stream around it.
//!
//! A JSON stream speaks this format by itself. Use this module for traces, or to exchange snapshots
//! with no acknowledgements. `schema/message.schema.json` is its JSON Schema.
//!
//! ```
//! use snapwire::json::{Item, Message, Reader, write_state};
//! use snapwire::{Attributes, D2, RigidBodyNetState, Timestamp};
//!
//! let ball = RigidBodyNetState::<D2>::new([640.25, 360.0], 0.5);
//! let sent = [Item::new("ball", 1, Timestamp::from_millis(16), ball, Attributes::new("host"))];
//! let mut packet = Vec::new();
//! write_state(&mut packet, &sent, None, None)?;
//!
//! let mut reader = Reader::new();
//! let Message::State(message) = reader.read(&packet)? else { unreachable!() };
//! assert_eq!(message.items(), sent);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod control;
mod error;
mod item;
mod limits;
mod number;
mod payloads;
mod read_item;
mod read_motion;
mod reader;
mod round;
mod scan;
mod sink;
pub(super) mod stream;
mod write_item;
mod writer;

pub(crate) use control::{Kind, kind, read_feedback, write_feedback, write_ping, write_pong};
pub use error::{Error, Fault, ItemError};
pub use item::Item;
pub(crate) use item::{ItemRef, StreamHeader};
pub use reader::{Message, Reader, StateMessage};
pub(crate) use round::round_state;
pub(crate) use writer::{PacketWriter, largest_packet};
pub use writer::{write_state, write_state_with_plain_data};
