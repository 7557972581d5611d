use crate::state::fields::FieldSet;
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
        /// Why it went.
        reason: RemovalReason,
    },
    /// An entity's input changed. Each change is reported once, in order. A packet carries only the last four
    /// changes, so older ones are lost if more happen between two packets that arrive.
    #[non_exhaustive]
    Input {
        /// The entity.
        id: EntityId,
        /// The new input; none is neutral.
        input: Option<Payload>,
    },
    /// Some of an entity's [fields](crate::fields) were set, changed or unset.
    #[non_exhaustive]
    Fields {
        /// The entity.
        id: EntityId,
        /// Those that differ from before.
        changed: FieldSet,
    },
    /// The stream began anew, because one of its ends restarted. Every entity is removed next, and those
    /// that the sender still has are spawned again.
    Restarted,
}

/// Why a replica was removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemovalReason {
    /// The entity was despawned. A sender of the first release gives this reason for every removal.
    Despawned,
    /// It is still there, but out of this peer's range or hidden from it.
    OutOfRange,
    /// The stream [began anew](Event::Restarted).
    Restarted,
}
