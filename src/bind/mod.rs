//! Applies a [`Receiver`](crate::Receiver) or a [`Room`](crate::room::Room) to the bodies of any physics engine.
//!
//! [`StreamBinding`] and [`RoomBinding`] keep a corrector for each replica. They correct and draw jointed and
//! attached bodies as groups, hide changes of owner and parent, and leave sleepers alone. An engine implements
//! [`Engine`], as Rapier's `PhysicsWorld` does. [`Prediction`] does the same for a
//! [`Client`](crate::endpoint::Client), and runs the player's own entities ahead of the server's [`Host`].

mod binding;
mod bodies;
mod carry;
mod catch_up;
mod coupling;
mod draw;
mod engine;
mod follow;
mod groups;
mod own;
mod passengers;
mod predict;
mod probing;
mod replica;
mod rest;
mod ride;
mod room;
mod sleep;
mod stream;
mod tick;
mod view;
mod wake;

pub use bodies::BoundBodies;
pub use engine::{BodySource, Engine, Joint, capture};
pub use predict::{Host, Prediction, PredictionSettings, Simulation, Tick};
pub use room::RoomBinding;
pub use stream::{StreamBinding, StreamEvent};
