use crate::state::fields::FieldError;
use crate::state::{SettingError, StateError};

/// Why a [`Sender`](crate::Sender) refused a call. The sender is unchanged, unless the call says otherwise.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// One of an entity's values cannot be sent.
    #[error(transparent)]
    State(#[from] StateError),
    /// One of the game's fields cannot be set.
    #[error(transparent)]
    Field(#[from] FieldError),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// Another entity has this name.
    #[error("there is already an entity named {0:?}")]
    NameTaken(String),
    /// The entity was despawned. A handle from another sender is not always caught: it may match an entity here.
    #[error("there is no such entity")]
    UnknownEntity,
    /// The peer was removed. A handle from another sender is not always caught: it may match a peer here.
    #[error("there is no such peer")]
    UnknownPeer,
    /// The sender has this many entities, which is its limit.
    #[error("the limit of {0} entities is reached")]
    TooManyEntities(usize),
    /// The sender has this many peers, which is its limit.
    #[error("the limit of {0} peers is reached")]
    TooManyPeers(usize),
}
