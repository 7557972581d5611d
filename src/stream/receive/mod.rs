//! The replica's end of a stream.

mod cadence;
mod context;
mod entity;
mod receiver;

pub use entity::Entity;
pub use receiver::{Received, Receiver};
