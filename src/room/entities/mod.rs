//! This peer's picture of the room's entities, and of which is attached to which.

mod entry;
mod hierarchy;
mod table;

pub use entry::{Announced, Entry, Published, Status, set_kinematic};
pub use table::Table;
