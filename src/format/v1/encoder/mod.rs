//! The sending end: the states that all peers share, and what each has acknowledged of them.

mod baselines;
mod rings;
mod store;
mod writing;

pub(crate) use store::V1Store;
pub(crate) use writing::V1Encoder;
