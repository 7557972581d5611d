//! Which end of the network an app is.

use bevy::prelude::*;

use crate::packets::Address;

/// Whether this app is a server or a client. Set it at any time: the plugin closes the current session, and then
/// starts the next.
///
/// It goes back to `Offline` when a client's session ends or a session cannot begin. Set it again to reconnect.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// No session. Bevy runs the fixed schedules as it does without the plugin.
    #[default]
    Offline,
    /// A server without a player of its own.
    Server,
    /// A server whose own player is one of the [`Peer`](crate::Peer)s. Without a transport, this is a single-player
    /// game.
    Host,
    /// A client of the server at this address.
    Client(Address),
}

/// The role whose session is running. One that is saying goodbye counts as over.
#[derive(Resource, Debug, Default)]
pub(crate) struct Running(pub Role);

/// A run condition: the [`Role`] is `Server` or `Host`.
pub fn is_server(role: Res<Role>) -> bool {
    matches!(*role, Role::Server | Role::Host)
}

/// A run condition: the [`Role`] is `Client`, whether or not it is [connected](crate::Connection) yet.
pub fn is_client(role: Res<Role>) -> bool {
    matches!(*role, Role::Client(_))
}

/// Notes that the session is over. A role that the game has chosen since then stands.
pub(crate) fn go_offline(world: &mut World) {
    let ended = std::mem::take(&mut world.resource_mut::<Running>().0);
    let mut role = world.resource_mut::<Role>();
    if *role == ended {
        role.set_if_neq(Role::Offline);
    }
}
