//! Gives a server the state of each body.

use bevy::prelude::*;
use snapwire::RigidBodyNetState;
use snapwire::bind::{BodySource, capture};
use snapwire::correct::capture_rigid_body;

use super::Space;
use super::avian::prelude::*;
use super::body::BodyCopy;
use crate::error::NetError;
use crate::markers::{Replicated, Teleported, put};
use crate::server::NetServer;

/// Read access is all that capturing needs.
pub(super) struct WorldSource<'a>(pub &'a World);

impl BodySource for WorldSource<'_> {
    type Dim = Space;
    type Handle = Entity;

    fn state(&self, body: Entity) -> Option<RigidBodyNetState<Space>> {
        Some(capture_rigid_body(&BodyCopy::read(self.0.get_entity(body).ok()?)?))
    }

    fn is_enabled(&self, body: Entity) -> bool {
        self.0.get::<RigidBodyDisabled>(body).is_none()
    }
}

type Moved = (With<Replicated>, Or<(Changed<Position>, Changed<Rotation>)>);

/// No corrector moves a static replica, except to a teleport.
pub(super) fn mark_moved_statics(mut commands: Commands, bodies: Query<(Entity, &RigidBody), Moved>) {
    for (body, _) in bodies.iter().filter(|(_, kind)| kind.is_static()) {
        commands.entity(body).insert(Teleported);
    }
}

pub(super) fn set_states(
    world: &mut World,
    bodies: &mut QueryState<(Entity, Has<Teleported>), With<Replicated>>,
) {
    let source = WorldSource(world);
    let captured = |(body, has_jumped)| Some((body, has_jumped, capture(&source, body)?));
    for (body, has_jumped, state) in bodies.iter(world).filter_map(captured).collect::<Vec<_>>() {
        if has_jumped {
            put::<Teleported>(world, body, None);
        }
        let mut server = world.resource_mut::<NetServer>();
        let Some(published) = server.entities.get(&body).copied() else { continue };
        let jumped =
            if has_jumped && !published.is_new { server.endpoint.teleport(published.id) } else { Ok(()) };
        if let Err(error) = jumped.and(server.endpoint.set_state(published.id, state)) {
            NetError::unsent::<RigidBody>(error).report(world);
        }
    }
}
