//! Sends a registered component's changes.

use std::sync::Arc;

use bevy::prelude::*;

use super::resource::NetServer;
use super::schedules::{AfterTick, Publish};
use crate::error::NetError;
use crate::markers::Replicated;
use crate::protocol::Declared;

pub(crate) fn add_field<C: Component + Clone>(app: &mut App, declared: Arc<Declared<C>>) {
    let keys: Vec<_> = declared.keys().collect();
    let set = move |mut server: ResMut<NetServer>,
                    components: Query<(Entity, Ref<C>), With<Replicated>>,
                    mut errors: MessageWriter<NetError>| {
        for (entity, component) in components {
            if let Some(published) = server.entities.get(&entity).copied()
                && (published.is_new || component.is_changed())
                && let Err(reason) = declared.encode(&component, &mut |entity| entity, |key, value| {
                    server.endpoint.set_field(published.id, key, value)
                })
            {
                errors.write(NetError::unsent::<C>(reason));
            }
        }
    };
    // `RemovedComponents` forgets after two frames, which may both be without a tick.
    let unset = move |removal: On<Remove, C>, server: Option<ResMut<NetServer>>| {
        let Some(mut server) = server else { return };
        let Some(id) = server.entity_id(removal.entity) else { return };
        for &key in &keys {
            // It fails only for a field that was registered after the session began, and so was never set.
            server.endpoint.unset_field(id, key).ok();
        }
    };
    app.add_systems(AfterTick, set.in_set(Publish::States)).add_observer(unset);
}
