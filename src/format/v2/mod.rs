//! Version 2 of the binary format, as `schema/packet-v2.md` describes it.
//!
//! `motion` codes a state against a baseline with the prefix codes of `codes`. The result depends on nothing
//! else but the stream's `parameters`, so `encoder` makes it once and copies it to every peer. `packet` lays
//! out all that goes around it, and `fields` codes the game's own.

mod codes;
mod decoder;
mod encoder;
mod fields;
mod motion;
mod packet;
mod parameters;
mod ring;

pub(super) use decoder::V2Decoder as Decoder;
pub(super) use encoder::{V2Encoder as Encoder, V2Store as Store};
pub(super) use packet::VERSION;
