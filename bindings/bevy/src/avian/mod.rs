//! All that knows Avian. The files beside `d2` and `d3` are compiled once for each dimension.

#![allow(clippy::duplicate_mod, reason = "one source serves both of Avian's crates")]

#[cfg(feature = "2d")]
pub(crate) mod d2;
#[cfg(feature = "3d")]
pub(crate) mod d3;
mod physics;

pub(crate) use physics::Physics;
