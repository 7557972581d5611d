use crate::endpoint::disconnect::DisconnectReason;
use crate::state::fields::FieldSet;
use crate::state::{EntityId, Message};
use crate::stream::RemovalReason;

/// An event from a [`Client`](super::Client).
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
    /// The server has sent a message. If it is about an entity, that entity can be read at least until the next
    /// tick. The entity can be missing only if the session ended without a goodbye.
    Message(Message),
    /// An entity is gone, or is no longer relevant to this client. This event waits for a tick and for the messages
    /// about the entity, so another entity may have been spawned under its name by then.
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
