//! The replica's end of a stream.

mod entity;
mod receiver;

pub use entity::Entity;
pub use receiver::{Received, Receiver};
