//! Several peers share one physics world, and any of them can grab any body.
//!
//! Each peer runs the whole world and a [`Room`]. Every entity has one owner, whose state the others
//! follow. `docs/rooms.md` is the guide, and `schema/room.md` the protocol.

// From the top down: `facade`, `messages`, `timers`, `intake`, `ownership`, `session`, `notices`, then
// `membership` and `publisher`, then `entities`. Each uses only what comes after it.
mod claim;
mod clock;
mod config;
mod contexts;
mod entities;
mod entity;
mod error;
mod event;
mod facade;
mod frame;
mod intake;
mod membership;
mod messages;
mod notices;
mod ownership;
mod priorities;
mod publisher;
mod save;
mod session;
mod spawn;
mod stats;
mod timers;
mod wire;

pub use claim::Claim;
pub use config::{Following, RoomConfig};
pub use entity::Entity;
pub use error::{DeliveryFailure, RestoreError, RoomError};
pub use event::Event;
pub use facade::Room;
pub use frame::{to_parent_frame, to_world_frame};
pub use spawn::Spawn;
pub use stats::RoomStats;

#[cfg(all(doctest, feature = "rapier3d"))]
#[doc = include_str!("../../docs/rooms.md")]
struct Guide;
