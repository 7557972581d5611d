//! A player's end.

mod commands;
mod event;
mod facade;
mod greeting;
mod inbox;
mod intake;
mod lead;
mod play;
mod transmit;

pub use event::ClientEvent;
pub use facade::Client;
