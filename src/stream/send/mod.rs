//! The owner's end of a stream.

mod connection;
mod fields;
mod large;
mod outbox;
mod peer;
mod peers;
mod select;
mod sender;
mod shared;
mod teleports;
mod tolerance;
mod turns;

pub use outbox::Outbox;
pub use sender::Sender;
