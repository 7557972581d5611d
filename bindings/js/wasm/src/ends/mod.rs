//! The classes that packets go in and out of. Their methods are the crate's, with checked arguments.

pub mod client;
mod owning;
pub mod receiver;
mod replicas;
pub mod room;
mod room_entities;
mod sender;
pub mod server;
mod ticks;
pub mod updates;
