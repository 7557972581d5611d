//! The owner's end of a stream.

mod connection;
mod outbox;
mod peer;
mod peers;
mod select;
mod sender;
mod shared;
mod tolerance;

pub use outbox::Outbox;
pub use sender::Sender;
