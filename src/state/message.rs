use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::finite::Finite;
use super::id::{EntityId, PeerId};
use super::limits::{MAX_MESSAGE_BYTES, MAX_QUEUED_BYTES};

/// Something that happens once, such as a shot or a line of chat. Clones share the bytes.
///
/// Unless it is made [`unreliable`](Self::unreliable), it arrives exactly once, and after every reliable
/// message that was sent to that peer before it.
///
/// ```
/// use snapwire::Message;
///
/// let message = Message::from_json(&("goal", 3))?;
/// assert_eq!(message.to_json::<(String, u8)>()?, ("goal".to_owned(), 3));
/// # Ok::<(), snapwire::MessageError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub(crate) bytes: Bytes,
    pub(crate) is_reliable: bool,
    pub(crate) entity: Option<EntityId>,
    pub(crate) waits_for_playback: bool,
}

/// Why a [`Message`] could not be made, sent or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// It has this many bytes, more than [`MAX_MESSAGE_BYTES`].
    #[error("a message of {0} bytes is over the limit of {MAX_MESSAGE_BYTES}")]
    TooLong(usize),
    /// The value could not be encoded, or decoded as the requested type, for this reason.
    #[error("the message is invalid: {0}")]
    Invalid(String),
    /// The message was not sent to these peers, because they already have [`MAX_QUEUED_BYTES`] queued. It was sent
    /// to any others. On a client, the list is empty.
    #[error("the queue of messages is at its limit of {MAX_QUEUED_BYTES} bytes")]
    QueueFull(Vec<PeerId>),
    /// The peer has left, or this end has.
    #[error("the peer is not connected")]
    NotConnected,
    /// The entity that it is about is gone.
    #[error("the message is about an entity that does not exist")]
    UnknownEntity,
    /// The peer does not see the entity that it is about.
    #[error("the message is about an entity that the peer does not see")]
    NotVisible,
}

impl Message {
    /// Plain bytes.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self, MessageError> {
        let bytes = bytes.into();
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(MessageError::TooLong(bytes.len()));
        }
        Ok(Self::received(bytes, true))
    }

    pub(crate) fn received(bytes: Bytes, is_reliable: bool) -> Self {
        Self { bytes, is_reliable, entity: None, waits_for_playback: false }
    }

    /// Any serialisable value, as JSON. NaN or an infinity anywhere in it is an error, as JSON has neither.
    pub fn from_json<T: Serialize + ?Sized>(value: &T) -> Result<Self, MessageError> {
        Self::from_bytes(serde_json::to_vec(&Finite(value)).map_err(invalid)?)
    }

    /// Any value that derives `bitcode::Encode`.
    #[cfg(feature = "bitcode")]
    pub fn from_bitcode<T: bitcode::Encode + ?Sized>(value: &T) -> Result<Self, MessageError> {
        Self::from_bytes(bitcode::encode(value))
    }

    /// Sends the message only once. It may be lost or reordered, but never arrives twice or delays another message.
    #[must_use]
    pub fn unreliable(self) -> Self {
        Self { is_reliable: false, ..self }
    }

    /// Sends the message only to peers that see this entity. They get it after its spawn and before its removal.
    #[must_use]
    pub fn about(self, entity: EntityId) -> Self {
        Self { entity: Some(entity), ..self }
    }

    /// Delays the message until the receiver's playback reaches the time when it was sent, so that an explosion
    /// appears where the shell is drawn. Later reliable messages wait behind it. A server has no playback, so it
    /// gets the message at once.
    #[must_use]
    pub fn at_playback(self) -> Self {
        Self { waits_for_playback: true, ..self }
    }

    /// The entity that the message is about, as a handle that is valid at this end.
    pub fn entity(&self) -> Option<EntityId> {
        self.entity
    }

    /// Whether it is sent until it arrives.
    pub fn is_reliable(&self) -> bool {
        self.is_reliable
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Reads what [`from_json`](Self::from_json) made.
    pub fn to_json<T: DeserializeOwned>(&self) -> Result<T, MessageError> {
        serde_json::from_slice(&self.bytes).map_err(invalid)
    }

    /// Reads what [`from_bitcode`](Self::from_bitcode) made. The warnings at
    /// [`Payload::to_bitcode`](crate::Payload::to_bitcode) apply.
    #[cfg(feature = "bitcode")]
    pub fn to_bitcode<T: bitcode::DecodeOwned>(&self) -> Result<T, MessageError> {
        bitcode::decode(&self.bytes).map_err(invalid)
    }
}

fn invalid(error: impl std::fmt::Display) -> MessageError {
    MessageError::Invalid(error.to_string())
}
