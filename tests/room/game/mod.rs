//! Three peers that play a game on Rapier through a room, in 2D or in 3D. Up is y in both.

// `d2` and `d3` compile the same files, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

#[allow(dead_code, unused_imports, reason = "only the rules are tested in 2D")]
pub mod d2;
pub mod d3;
mod setup;

pub use setup::{Corrector, DT, FIRST_OWNER, Helper, PEERS, Setup, TIMEOUT, for_each, ticks};
