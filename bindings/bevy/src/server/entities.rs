//! Keeps the endpoint's entities the same as those that are marked.

use bevy::prelude::*;
use snapwire::SendError;

use super::peers::ControlledBy;
use super::resource::{NetServer, Published};
use crate::error::NetError;
use crate::markers::{AlwaysRelevant, Replica, Replicated};
use crate::protocol::name_of;

/// A replica of an earlier session is not this server's to send.
type IsSent = (With<Replicated>, Without<Replica>);

pub(super) fn spawn(
    mut server: ResMut<NetServer>,
    entities: Query<(Entity, Option<&ControlledBy>, Has<AlwaysRelevant>), IsSent>,
    mut errors: MessageWriter<NetError>,
) {
    for (entity, controlled_by, is_always_relevant) in entities {
        let outcome = publish(&mut server, entity, is_always_relevant).and_then(|id| {
            let peer = controlled_by.and_then(|peer| server.peer_id(peer.0));
            let peer = peer.filter(|&peer| server.endpoint.address(peer).is_some());
            server.endpoint.set_controller(id, peer)
        });
        if let Err(error) = outcome {
            errors.write(NetError::unsent::<Replicated>(format_args!("entity {entity}: {error}")));
        }
    }
}

fn publish(
    server: &mut NetServer,
    entity: Entity,
    is_always_relevant: bool,
) -> Result<snapwire::EntityId, SendError> {
    let known = server.entities.get(&entity).copied();
    let id = known.map_or_else(|| server.endpoint.spawn(&name_of(entity)), |known| Ok(known.id))?;
    server.entities.insert(entity, Published { id, is_new: known.is_none(), is_always_relevant });
    if is_always_relevant != known.is_some_and(|known| known.is_always_relevant) {
        let visibility = if is_always_relevant { snapwire::Visibility::Everyone } else { default() };
        server.endpoint.set_visibility(id, visibility)?;
    }
    Ok(id)
}

pub(super) fn despawn(
    mut server: ResMut<NetServer>,
    sent: Query<(), IsSent>,
    mut errors: MessageWriter<NetError>,
) {
    let NetServer { endpoint, entities, .. } = &mut *server;
    for (entity, published) in entities.extract_if(|&entity, _| !sent.contains(entity)) {
        if let Err(error) = endpoint.despawn(published.id) {
            errors.write(NetError::unsent::<Replicated>(format_args!("the end of entity {entity}: {error}")));
        }
    }
}
