//! What an update's introduction, attributes or removal do to a replica.

use super::attributes::Change;
use crate::format::target::Target;
use crate::state::{Attributes, EntityId};
use crate::world::{AttributeSet, Inputs, RemovalReason, Replica, attribute_bytes};

/// The bytes that an update adds to the replicas. `known` is the one that has its number now.
pub(crate) fn replica_growth(
    known: Option<&Replica>,
    change: Option<&Change>,
    is_removal: bool,
    sender: &str,
) -> isize {
    let freed = || known.map_or(0, Replica::bytes) as isize;
    match change {
        Some(change @ Change { introduction: Some((name, _)), .. }) => {
            let fresh = Attributes::new(sender);
            (Replica::bytes_for(name) + attribute_bytes(&fresh) + change.growth(&fresh)) as isize - freed()
        }
        Some(change) => known.map_or(0, |known| change.growth(&known.details.attributes)) as isize,
        None if is_removal => -freed(),
        None => 0,
    }
}

/// Removes a replica. When it was last heard of, every earlier entity of its name had gone.
pub(crate) fn remove_replica(target: &mut Target, entity: Option<EntityId>, reason: RemovalReason) {
    if let Some(replica) = entity.and_then(|id| target.replicas.get(id)) {
        target.tombstones.add(&replica.details.name, replica.sequence, target.now);
        target.replicas.remove(replica.id, reason);
    }
}

/// Returns the entity that now has the number.
pub(crate) fn apply_change(
    target: &mut Target,
    mut entity: Option<EntityId>,
    change: &mut Change,
    sequence: u64,
) -> Option<EntityId> {
    let introduction = change.introduction.take();
    let is_introduced = introduction.is_some();
    if let Some((name, incarnation)) = introduction {
        let known = entity.and_then(|id| target.replicas.get(id));
        if !known.is_some_and(|known| known.details.name == name && known.details.incarnation == incarnation)
        {
            remove_replica(target, entity, RemovalReason::Despawned);
            // The name may have passed to another number since this packet was sent.
            let is_taken = target.replicas.find(&name).is_some_and(|other| other.sequence >= sequence);
            if is_taken || target.tombstones.buries(&name, sequence) {
                return None;
            }
            entity = Some(target.replicas.spawn(name, incarnation));
        }
    }
    let trail = change.fields.contains(AttributeSet::INPUT).then(|| std::mem::take(&mut change.inputs));
    let sender = target.inbound.sender_name().unwrap_or_default();
    target.replicas.edit(entity?, trail.as_ref().map_or(Inputs::Unchanged, Inputs::Counted), |attributes| {
        if is_introduced {
            *attributes = Attributes::new(sender);
        }
        change.apply(attributes);
    });
    entity
}
