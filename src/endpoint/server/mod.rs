//! The end that owns the world.

mod admission;
mod command_buffer;
mod entities;
mod event;
mod facade;
mod forwarding;
mod intake;
mod mentions;
mod messages;
mod player;
mod rewind;
mod roster;
mod ticker;
mod transmit;

pub use event::ServerEvent;
pub use facade::Server;
