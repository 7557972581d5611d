//! Checks and applies a message's items, whoever sent them.

use crate::format::interface::Target;
use crate::format::json::{Item, StateMessage};
use crate::format::receive_error::ReceiveError;
use crate::state::EntityId;
use crate::world::{Replicas, Snapshot};

/// The entity that a removal in packet `sequence` applies to: one whose state is from an earlier packet.
pub(super) fn removable(replicas: &Replicas, name: &str, sequence: u64) -> Option<EntityId> {
    replicas.find(name).filter(|known| known.sequence < sequence).map(|known| known.id)
}

/// Refuses a message that would take the receiver past its limit.
pub(super) fn check_limits(
    target: &Target,
    message: &StateMessage,
    sequence: u64,
    is_new_stream: bool,
) -> Result<(), ReceiveError> {
    let none = Replicas::default();
    let (limit, replicas) = (target.max_entities, if is_new_stream { &none } else { &target.replicas });
    if replicas.len() + message.items().len() <= limit {
        return Ok(());
    }
    let arriving = message.items().iter().filter(|item| replicas.find(&item.name).is_none()).count();
    let mut leaving: Vec<&String> =
        message.removed().iter().filter(|name| removable(replicas, name, sequence).is_some()).collect();
    leaving.retain(|name| message.items().iter().all(|item| item.name != **name));
    leaving.sort_unstable();
    leaving.dedup();
    if replicas.len() + arriving > limit + leaving.len() {
        return Err(ReceiveError::TooManyEntities(limit));
    }
    Ok(())
}

/// Spawns the entity, unless it is `known`.
pub(super) fn apply_item(target: &mut Target, known: Option<EntityId>, item: &Item, sequence: u64) {
    let replicas = &mut target.replicas;
    let id = known.unwrap_or_else(|| replicas.spawn(item.name.clone(), item.incarnation));
    replicas.edit(id, Some(&item.inputs), |attributes| attributes.copy_from(&item.attributes));
    let Item { state, captured_at, .. } = *item;
    replicas.set_state(id, Snapshot { state, captured_at, received_at: target.now, sequence });
}

/// Whether the packet being read has changed any replica.
pub(super) fn has_changed(replicas: &Replicas) -> bool {
    !replicas.updated.is_empty() || !replicas.events.is_empty()
}
