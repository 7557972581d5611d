//! A [`Server`] that owns the world, and the [`Client`]s of its players.
//!
//! Each end puts states, acks, pings, [messages](crate::Message) and commands into one datagram, and runs its
//! game's ticks. Neither does any I/O. Encryption and proof of address are the transport's job.
//! `docs/players.md` is the manual.

mod client;
mod closing;
mod command;
mod config;
mod disconnect;
mod error;
mod server;
mod session;

pub use client::{Client, ClientEvent};
pub use command::Command;
pub use config::EndpointConfig;
pub use disconnect::DisconnectReason;
pub use error::{DatagramError, RewindError};
pub use server::{Server, ServerEvent};
