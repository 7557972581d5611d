//! Which part of the world each peer is sent.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use snapwire::Interest;

use super::peers::{Controls, Peer};
use super::resource::NetServer;
use crate::error::NetError;
use crate::settings::Settings;

/// On a [`Peer`]: the peer is sent only the bodies within this distance. A body that it has is dropped once it is
/// 10% further away.
///
/// The centre is the peer's own `Transform` if it has one, or else the first entity that it controls. Without
/// either, the centre stays where it was, which at first is the origin.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct InterestRadius(pub f32);

type Viewer<'a> = (Entity, Option<&'a InterestRadius>, Option<&'a Transform>, Option<&'a Controls>);

/// It runs on each frame, so that a peer whose radius is set as it joins is never sent the whole world.
pub(crate) fn set_interests(
    mut server: ResMut<NetServer>,
    settings: Res<Settings>,
    peers: Query<Viewer, With<Peer>>,
    places: Query<&GlobalTransform>,
    mut centres: Local<EntityHashMap<Vec3>>,
    mut errors: MessageWriter<NetError>,
) {
    centres.retain(|&peer, _| peers.contains(peer));
    for (peer, radius, transform, controls) in peers {
        let Some(id) = server.peer_id(peer).filter(|&id| server.endpoint.address(id).is_some()) else {
            continue;
        };
        let interest = match radius {
            Some(radius) => {
                let body = controls.and_then(|controls| places.iter_many(controls.iter()).next());
                let found = transform.map(|it| it.translation).or(body.map(GlobalTransform::translation));
                let centre = centres.entry(peer).or_default();
                *centre = found.unwrap_or(*centre);
                let point = if settings.is_planar { centre.with_z(0.0) } else { *centre };
                Some(Interest::new(point.to_array(), radius.0))
            }
            None if centres.remove(&peer).is_some() => None,
            None => continue,
        };
        if let Err(error) = server.endpoint.set_interest(id, interest) {
            errors.write(NetError::unsent::<InterestRadius>(format_args!("peer {peer}: {error}")));
        }
    }
}
