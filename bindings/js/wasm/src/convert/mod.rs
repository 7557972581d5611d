//! Between JavaScript's values and the crate's.

pub mod argument;
pub mod entity;
pub mod error;
pub mod fields;
pub mod object;
pub mod options;
pub mod payload;
pub mod rows;
