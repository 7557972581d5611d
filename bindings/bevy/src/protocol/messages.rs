//! The Bevy messages that carry the game's own, and their bytes: a tag for the type, and then the value.

use bevy::prelude::*;

use super::serialized::{Mapping, Serialized};
use crate::error::NetError;

/// Write it on a client or a host, and the server reads a [`FromClient`].
#[derive(Message, Clone, Debug)]
pub struct ToServer<M: Send + Sync + 'static> {
    pub(crate) message: M,
    pub(crate) is_reliable: bool,
}

impl<M: Send + Sync + 'static> ToServer<M> {
    /// It arrives exactly once, and after the earlier ones of its type.
    pub fn new(message: M) -> Self {
        Self { message, is_reliable: true }
    }

    /// It is sent once, so it may be lost or overtaken.
    #[must_use]
    pub fn unreliable(self) -> Self {
        Self { is_reliable: false, ..self }
    }
}

/// Write it on a server, and clients read a [`FromServer`]. It goes after the next tick, and arrives exactly once
/// and after the earlier ones of its type.
#[derive(Message, Clone, Debug)]
pub struct ToClients<M: Send + Sync + 'static> {
    pub(crate) message: M,
    pub(crate) recipients: Recipients,
    pub(crate) is_reliable: bool,
    pub(crate) subject: Option<Entity>,
    pub(crate) waits_for_playback: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Recipients {
    All,
    AllBut(Entity),
    One(Entity),
}

impl Recipients {
    pub fn include(self, peer: Entity) -> bool {
        match self {
            Self::All => true,
            Self::AllBut(other) => peer != other,
            Self::One(chosen) => peer == chosen,
        }
    }
}

impl<M: Send + Sync + 'static> ToClients<M> {
    /// For every [`Peer`](crate::Peer).
    pub fn all(message: M) -> Self {
        Self {
            message,
            recipients: Recipients::All,
            is_reliable: true,
            subject: None,
            waits_for_playback: false,
        }
    }

    /// For every peer but this one.
    pub fn all_but(peer: Entity, message: M) -> Self {
        Self { recipients: Recipients::AllBut(peer), ..Self::all(message) }
    }

    /// For one peer.
    pub fn one(peer: Entity, message: M) -> Self {
        Self { recipients: Recipients::One(peer), ..Self::all(message) }
    }

    /// It is sent once, so it may be lost or overtaken.
    #[must_use]
    pub fn unreliable(self) -> Self {
        Self { is_reliable: false, ..self }
    }

    /// It goes only to the peers that see this replicated entity, and arrives while their replica of it exists.
    #[must_use]
    pub fn about(self, entity: Entity) -> Self {
        Self { subject: Some(entity), ..self }
    }

    /// Delivers it when the drawn replicas reach the moment at which it was sent, so that an explosion appears
    /// where an interpolated shell is.
    #[must_use]
    pub fn at_playback(self) -> Self {
        Self { waits_for_playback: true, ..self }
    }
}

/// A client's message, which a server reads.
#[derive(Message, Clone, Debug, PartialEq)]
pub struct FromClient<M: Send + Sync + 'static> {
    /// The [`Peer`](crate::Peer) that sent it.
    pub peer: Entity,
    /// What it says.
    pub message: M,
}

/// The server's message, which a client or a host reads.
#[derive(Message, Clone, Debug, PartialEq, Deref)]
pub struct FromServer<M: Send + Sync + 'static>(pub M);

/// A hash of the type's name, so that ends whose lists of messages differ never take one for another.
pub(crate) type Tag = [u8; 4];

/// FNV-1a, which unlike the standard library's hash is the same in every build.
pub(super) fn tag_of(name: &str) -> Tag {
    name.bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        .to_le_bytes()
}

/// Finds what handles a message's type, and gives that with the bytes of the value.
pub(crate) fn untag<H>(
    message: &snapwire::Message,
    peer: Option<Entity>,
    find: impl FnOnce(&Tag) -> Option<H>,
) -> Result<(H, &[u8]), NetError> {
    let found = message.as_bytes().split_first_chunk().and_then(|(tag, bytes)| Some((find(tag)?, bytes)));
    found.ok_or_else(|| NetError::Unreadable {
        what: "a message".to_owned(),
        peer,
        reason: "its type is not registered on this end".to_owned(),
    })
}

#[derive(Resource)]
pub(crate) struct MessageCodec<M: Send + Sync + 'static> {
    pub tag: Tag,
    pub serialized: Serialized<M>,
}

impl<M: Clone + Send + Sync + 'static> MessageCodec<M> {
    pub fn encode(
        &self,
        message: &M,
        is_reliable: bool,
        mapping: Mapping,
    ) -> Result<snapwire::Message, String> {
        let bytes = [&self.tag[..], &self.serialized.encode(message, mapping)?].concat();
        let message = snapwire::Message::from_bytes(bytes).map_err(|error| error.to_string())?;
        Ok(if is_reliable { message } else { message.unreliable() })
    }
}
