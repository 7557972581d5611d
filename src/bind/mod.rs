//! Ties the bodies of any physics engine to a server, a client, a [`Receiver`](crate::Receiver) or a
//! [`Room`](crate::room::Room).
//!
//! [`StreamBinding`] and [`RoomBinding`] keep a corrector for each replica. They correct and draw jointed and
//! attached bodies as groups, hide changes of owner and parent, and leave sleepers alone. An engine implements
//! [`Engine`], as Rapier's `PhysicsWorld` does.
//!
//! For a game with players, a [`ServerBinding`] runs the game's [`Simulation`] on the server. A [`ClientBinding`]
//! runs it on each client, where it predicts the player's own entities and corrects the rest.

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
pub use predict::{ClientBinding, PredictionSettings, ServerBinding, Simulation, Tick};
pub use room::RoomBinding;
pub use stream::{BindingEvent, StreamBinding};
