//! Option objects as the crate's settings. What a caller gives is in the world's units, so only the defaults are scaled.

pub mod corrector;
pub mod endpoint;
pub mod room;
pub mod stream;
