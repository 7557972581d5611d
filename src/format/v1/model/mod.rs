//! States as integers, and their prediction from a baseline.
//!
//! All that both ends must reproduce is integer arithmetic that wraps. Floats appear only where one end
//! decides alone, and then only in operations that IEEE 754 fixes to the bit.

mod batch;
mod estimate;
mod fixed;
mod physics;
mod predict;
mod quantise;
mod quantised;
mod rotation;

pub(crate) use batch::{ANGULAR, Batch, LINEAR, Memo, POSITION};
pub(crate) use estimate::Estimator;
pub(crate) use fixed::{LANES, Row, Triple};
pub(crate) use physics::Physics;
pub(crate) use predict::IMPACT_SIZE;
pub(crate) use quantise::Model;
pub(crate) use quantised::{Flags, Kind, Quantised, Tick};
