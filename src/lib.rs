#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

pub mod bind;
pub mod correct;
mod delivery;
pub mod endpoint;
mod format;
pub mod link;
#[cfg(any(feature = "rapier2d", feature = "rapier3d"))]
pub mod rapier;
pub mod recording;
pub mod room;
mod state;
mod stream;
mod world;

/// The game's own values on entities, such as health.
///
/// Declare them in a [`Schema`](fields::Schema), give that to [`Config::with_fields`], set them with
/// [`Sender::set_field`], and read them from [`Entity::fields`]. `docs/fields.md` is the manual.
pub mod fields {
    pub use crate::state::fields::{
        Declaration, FieldError, FieldSet, FieldType, Fields, Key, Kind, Lookup, Schema, SchemaError, Value,
    };
}

pub use bytes::Bytes;
pub use format::json;
pub use state::{
    Attributes, AxisLocks, CorrectionTuning, D2, D3, Dim, EntityId, Field, Message, MessageError,
    MoverNetState, NetState, NetworkApplyContext, Payload, PayloadError, PeerId, Problem, Profile,
    RigidBodyNetState, SettingError, StateError, Timestamp, VelocityPrecision, limits,
};
pub use stream::{
    Config, Entity, Event, Format, InspectedUpdate, Inspection, Interest, Outbox, PacketError, PacketKind,
    ReceiveError, Received, Receiver, Recipient, RemovalReason, SendError, Sender, Stats, Visibility,
};

#[cfg(all(doctest, feature = "rapier3d"))]
#[doc = include_str!("../docs/players.md")]
struct Players;

#[cfg(all(doctest, feature = "rapier3d"))]
#[doc = include_str!("../docs/game-loop.md")]
struct GameLoop;

#[cfg(all(doctest, feature = "rapier3d"))]
#[doc = include_str!("../docs/characters.md")]
struct Characters;

#[cfg(all(doctest, feature = "rapier3d"))]
#[doc = include_str!("../docs/engines.md")]
struct Engines;

#[cfg(doctest)]
#[doc = include_str!("../docs/moving-to-version-2.md")]
struct MovingToVersion2;
