//! One peer's Rapier world, in 2D or 3D behind one interface. Bodies go by their index in the layout.

// `d2` and `d3` compile the same file, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

pub mod d2;
pub mod d3;
mod input;
mod interface;

pub use input::Input;
pub use interface::{Hit, World};

use super::layout::Layout;

/// A world in which everything stands still where the layout puts it.
pub fn build(layout: &Layout) -> Box<dyn World> {
    if layout.planar { Box::new(d2::Physics::new(layout)) } else { Box::new(d3::Physics::new(layout)) }
}
