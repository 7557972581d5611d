//! [`Body`](crate::correct::Body) for Rapier's `RigidBody`, and a character on its controller.
//!
//! A body needs no wrapper: pass `&mut world.bodies[handle]` to any corrector.

// `d2` and `d3` compile the same files, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

#[cfg(feature = "rapier2d")]
pub mod d2;
#[cfg(feature = "rapier3d")]
pub mod d3;
