//! Version 1 of the binary format, as `schema/packet.md` specifies it.
//!
//! `model` predicts quantised states, `entropy` codes what the prediction missed, and
//! `packet` lays both out. `encoder` and `decoder` remember the states that later packets build on.

mod decoder;
mod encoder;
mod entropy;
mod model;
mod packet;
mod pool;

pub(super) use decoder::V1Decoder as Decoder;
pub(super) use encoder::{V1Encoder as Encoder, V1Store as Store};
pub(super) use packet::VERSION;
