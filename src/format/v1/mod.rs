//! The binary format, as `schema/packet.md` specifies it.
//!
//! `model` turns states into integers and predicts them, `entropy` codes what the prediction missed,
//! and `packet` lays both out. Nothing here remembers a packet: that is the stream's job.

mod cpu;
mod entropy;
mod error;
mod model;
mod packet;

pub(crate) use cpu::accelerated;
pub(crate) use entropy::BitReader;
pub use error::PacketError;
pub(crate) use model::{Estimator, Flags, LANES, Memo, Model, Physics, Quantised, Tick};
pub(crate) use packet::*;
pub use packet::{InspectedUpdate, Inspection};
