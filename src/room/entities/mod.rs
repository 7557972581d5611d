//! This peer's picture of the room's entities, and of which is attached to which.

mod body_kind;
mod entry;
mod fields;
mod hierarchy;
mod pins;
mod table;

pub use body_kind::{KindWatch, kinematic_flag, set_kinematic};
pub use entry::{Announced, Entry, Published, Status};
pub use table::Table;
