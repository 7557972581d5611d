//! States and times as whole steps of a profile, which every binary format starts from.
//!
//! The float operations here are those that IEEE 754 fixes to the bit, so every processor gives the same result.

mod lattice;
mod quantised;
mod quantiser;
mod rounding;
mod scale;
mod time;
mod triple;

pub(crate) use lattice::Lattice;
pub(crate) use quantised::{Flags, Kind, Quantised};
pub(crate) use quantiser::Quantiser;
pub(crate) use rounding::{ROUNDER, round};
pub(crate) use scale::Scale;
pub(crate) use time::WireTime;
pub(crate) use triple::Triple;
