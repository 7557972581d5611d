use crate::state::{EntityId, Payload};

/// Something that a packet changed besides states and attributes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// An entity was seen for the first time.
    Spawned(EntityId),
    /// An entity is gone, or no longer relevant to this peer.
    #[non_exhaustive]
    Removed {
        /// The handle that it had.
        id: EntityId,
        /// Its name.
        name: String,
    },
    /// An entity's forwarded input changed. Inputs come in order and once each, including up to three
    /// whose own packets were lost.
    #[non_exhaustive]
    Input {
        /// The entity.
        id: EntityId,
        /// The new input; none is neutral.
        input: Option<Payload>,
    },
    /// The stream began anew, because one of its ends restarted. Every entity is removed next, and those
    /// that the sender still has are spawned again.
    Restarted,
}
