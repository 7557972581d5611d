//! The server's end. From the top: `frame` drives it, `schedules` orders a tick's work, `peers`, `entities`,
//! `fields`, `commands`, `messages` and `interest` do that work, and `resource` holds its state.

mod commands;
mod entities;
mod fields;
mod frame;
mod interest;
mod messages;
mod peers;
mod resource;
mod schedules;

pub(crate) use commands::add_command;
pub(crate) use fields::add_field;
pub(crate) use frame::{Closing, close, handle_events, install, receive, run_ticks, start, transmit};
pub use interest::InterestRadius;
pub(crate) use interest::set_interests;
pub(crate) use messages::add_message;
pub use peers::{ControlledBy, Controls, Peer, PeerJoined, PeerLeft};
pub use resource::NetServer;
pub(crate) use schedules::{AfterTick, Publish};
