use crate::endpoint::disconnect::DisconnectReason;
use crate::state::{EntityId, Message, PeerId};

/// An event from a [`Server`](super::Server).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client has joined.
    Joined(PeerId),
    /// A client has sent a message.
    #[non_exhaustive]
    Message {
        /// The client.
        peer: PeerId,
        /// Its [entity](Message::entity) is `None` unless it exists and the client sees it.
        message: Message,
    },
    /// A client is gone. It is the last event about it.
    #[non_exhaustive]
    Left {
        /// The handle that it had.
        peer: PeerId,
        /// Why it went.
        reason: DisconnectReason,
        /// The entities that it controlled. They stay until they are despawned.
        entities: Vec<EntityId>,
        /// The reliable messages to it that are not known to have arrived, as plain bytes.
        undelivered: Vec<Message>,
    },
}
