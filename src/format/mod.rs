//! The formats of a stream's packets.

pub mod json;
pub(crate) mod v1;
