//! The owner's end of a stream.

mod cargo;
mod carrier;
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

pub(crate) use cargo::LastBudget;
pub(crate) use carrier::{Carrier, Sight};
pub use outbox::Outbox;
pub use sender::Sender;
