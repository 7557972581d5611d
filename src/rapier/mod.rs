//! [`Engine`](crate::bind::Engine) for Rapier's `PhysicsWorld`, [`Body`](crate::correct::Body) for its
//! `RigidBody`, and a character controller.
//!
//! Neither needs a wrapper: pass `&mut world` to a binding, or `&mut world.bodies[handle]` to any corrector.

// `d2` and `d3` compile the same files, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

#[cfg(feature = "rapier2d")]
pub mod d2;
#[cfg(feature = "rapier3d")]
pub mod d3;
