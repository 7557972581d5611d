//! The owner's end of a stream.

mod outbox;
mod peer;
mod select;
mod sender;
mod shared;
mod tolerance;

pub use outbox::Outbox;
pub use sender::Sender;
