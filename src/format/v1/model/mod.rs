//! Predicts quantised states from a baseline.
//!
//! All that both ends must reproduce is integer arithmetic that wraps. Floats appear only where one end
//! decides alone, and then only in operations that IEEE 754 fixes to the bit.

mod batch;
mod constants;
mod fixed;
mod predict;
mod rotation;

pub(crate) use batch::{ANGULAR, Batch, LINEAR, Memo, POSITION};
pub(crate) use constants::Model;
pub(crate) use fixed::{LANES, Row};
pub(crate) use predict::IMPACT_SIZE;
