use crate::endpoint::disconnect::DisconnectReason;
use crate::state::fields::FieldSet;
use crate::state::{EntityId, Message};
use crate::stream::RemovalReason;

/// Something that a [`Client`](super::Client) has to tell.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The server has let this client in, and ticks begin.
    Joined,
    /// An entity was seen for the first time.
    Spawned(EntityId),
    /// Some of the game's [fields](crate::fields) of an entity were set, changed or unset.
    #[non_exhaustive]
    Fields {
        /// The entity.
        id: EntityId,
        /// Those that differ from before.
        changed: FieldSet,
    },
    /// The server has sent a message. An entity that it is about can be read until the next tick at least.
    /// Only when the session ends without a goodbye can a message come without its entity.
    Message(Message),
    /// An entity is gone, or out of this client's sight. It is told on a tick, after the messages about it, so another
    /// entity may have been spawned under its name by then.
    #[non_exhaustive]
    Removed {
        /// The handle that it had.
        id: EntityId,
        /// Its name.
        name: String,
        /// Why it went.
        reason: RemovalReason,
    },
    /// The session is over, or never began. It is the last event. To join again, make a new client.
    #[non_exhaustive]
    Left {
        /// Why.
        reason: DisconnectReason,
        /// The reliable messages to the server that are not known to have arrived, as plain bytes.
        undelivered: Vec<Message>,
    },
}
