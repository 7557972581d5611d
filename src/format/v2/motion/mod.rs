//! Codes a state against a baseline, up to 32 entities at a time.
//!
//! A `batch` holds each number of its states as a row, with a lane for each entity. `predict` works on those
//! rows in loops without branches, which the compiler turns into vector instructions. `write` and `read` turn
//! what the prediction missed into bits and back.
//!
//! Predictions use only `+ − × ÷` and square roots of floats that cannot become NaN, so every processor gives
//! the same bits.

mod batch;
mod full;
mod head;
mod layout;
mod model;
mod parts;
mod predict;
mod read;
mod rotation;
#[cfg(test)]
mod round_trip;
mod rows;
mod vector;
mod write;

pub(super) use batch::{Baseline, Sample};
pub(super) use full::FullStates;
pub(super) use model::Model;
pub(super) use read::{MotionReader, Readers, SymbolLog, Wanted};
pub(super) use rows::LANES;
pub(super) use write::{MAX_UPDATE_BYTES, MotionWriter};
