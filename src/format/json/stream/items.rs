//! Checks and applies a message's items, whoever sent them.

use crate::format::json::{Item, StateMessage};
use crate::format::receive_error::ReceiveError;
use crate::format::target::Target;
use crate::state::{EntityId, Timestamp};
use crate::world::{Inputs, Replica, Replicas, Snapshot, attribute_bytes};

/// The entity that a removal in packet `sequence` applies to: one whose state is from an earlier packet.
pub(super) fn removable(replicas: &Replicas, name: &str, sequence: u64) -> Option<EntityId> {
    replicas.find(name).filter(|known| known.sequence < sequence).map(|known| known.id)
}

/// Refuses a message that would take the receiver past one of its limits.
pub(super) fn check_limits(
    target: &Target,
    message: &StateMessage,
    sequence: u64,
    is_new_stream: bool,
) -> Result<(), ReceiveError> {
    let none = Replicas::default();
    let (limit, replicas) = (target.max_entities, if is_new_stream { &none } else { &target.replicas });
    let held = if is_new_stream { 0 } else { target.bytes_held() };
    let bytes = |item: &Item| Replica::bytes_for(&item.name) + attribute_bytes(&item.attributes);
    let added: usize = message.items().iter().map(bytes).sum();
    if held + added <= target.max_bytes && replicas.len() + message.items().len() <= limit {
        return Ok(());
    }
    // The replicas that go, or are replaced.
    let names = message.removed().iter().chain(message.items().iter().map(|item| &item.name));
    let mut freed: Vec<_> = names.filter_map(|name| removable(replicas, name, sequence)).collect();
    freed.sort_unstable();
    freed.dedup();
    let is_outdated =
        |item: &&Item| replicas.find(&item.name).is_some_and(|known| known.sequence >= sequence);
    let arriving = || message.items().iter().filter(|item| !is_outdated(item));
    if replicas.len() + arriving().count() > limit + freed.len() {
        return Err(ReceiveError::TooManyEntities(limit));
    }
    let freed: usize = freed.iter().filter_map(|&id| replicas.get(id)).map(Replica::bytes).sum();
    target.check_growth(held, arriving().map(bytes).sum::<usize>() as isize - freed as isize)
}

/// Spawns the entity, unless it is `known`. Its fields are as of `sent_at`.
pub(super) fn apply_item(
    target: &mut Target,
    known: Option<EntityId>,
    item: &Item,
    sequence: u64,
    sent_at: Timestamp,
) {
    let inputs = if target.inbound.current.is_some() { Inputs::Counted } else { Inputs::MaybeCounted };
    let replicas = &mut target.replicas;
    let id = known.unwrap_or_else(|| replicas.spawn(item.name.clone(), item.incarnation));
    replicas.edit(id, inputs(&item.inputs), |attributes| attributes.copy_from(&item.attributes));
    replicas.lift_fields(id, sent_at);
    let Item { state, captured_at, .. } = *item;
    replicas.set_state(id, Snapshot { state, captured_at, received_at: target.now, sequence });
}

/// Whether the packet being read has changed any replica.
pub(super) fn has_changed(replicas: &Replicas) -> bool {
    !replicas.updated.is_empty() || !replicas.events.is_empty()
}
