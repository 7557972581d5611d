//! The plugin, and the order of its systems.

use bevy::prelude::*;
use snapwire::bind::PredictionSettings;
use snapwire::endpoint::EndpointConfig;

use crate::avian::Physics;
use crate::clock::NetTick;
use crate::error::{NetError, log_errors};
use crate::markers::{Follow, despawn_gone};
use crate::packets::Packets;
use crate::protocol::Schemas;
use crate::role::{Role, Running};
use crate::server::NetServer;
use crate::settings::Settings;
use crate::udp::{Udp, read_socket, write_socket};
use crate::{client, server, session};

/// Puts Avian's bodies on the network. Add it to every end, beside Avian's `PhysicsPlugins`, and choose a [`Role`].
#[derive(Debug)]
pub struct SnapwirePlugin {
    physics: Physics,
    settings: Settings,
}

impl SnapwirePlugin {
    /// The plugin for `avian2d`. Every end needs the same `config`. Its fields and commands are replaced by those
    /// that the app [registers](crate::NetAppExt).
    #[cfg(feature = "2d")]
    pub fn new_2d(config: EndpointConfig) -> Self {
        Self::new(crate::avian::d2::PHYSICS, config)
    }

    /// The plugin for `avian3d`. Every end needs the same `config`. Its fields and commands are replaced by those
    /// that the app [registers](crate::NetAppExt).
    #[cfg(feature = "3d")]
    pub fn new_3d(config: EndpointConfig) -> Self {
        Self::new(crate::avian::d3::PHYSICS, config)
    }

    fn new(physics: Physics, config: EndpointConfig) -> Self {
        let settings =
            Settings { config, follow: default(), prediction: default(), is_planar: physics.is_planar };
        Self { physics, settings }
    }

    /// Sets the default [`Follow`], for replicas that have none and that the client does not control. Without this
    /// call it is `History`.
    ///
    /// Shots and [timed messages](crate::ToClients::at_playback) use the time that this default draws replicas at.
    #[must_use]
    pub fn with_follow(mut self, follow: Follow) -> Self {
        self.settings.follow = follow;
        self
    }

    /// Tunes a client's prediction.
    #[must_use]
    pub fn with_prediction(mut self, prediction: PredictionSettings) -> Self {
        self.settings.prediction = prediction;
        self
    }
}

/// The plugin's part of a frame, in order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// In `PreUpdate`: a transport's place to fill [`Packets::incoming`].
    ReadPackets,
    /// In `PreUpdate`: sessions begin and end, and packets become entities, fields and messages.
    Receive,
    /// In `RunFixedMainLoop`, in place of Bevy's loop: the fixed schedules run for each tick and replay, and then
    /// replicas get the `Transform` to draw.
    Tick,
    /// In `PostUpdate`: all that is due becomes packets.
    Send,
    /// In `PostUpdate`: a transport's place to empty [`Packets::outgoing`].
    WritePackets,
}

impl Plugin for SnapwirePlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.settings.clone())
            .insert_resource(self.physics)
            .init_resource::<Role>()
            .init_resource::<Running>()
            .init_resource::<Schemas>()
            .init_resource::<Packets>()
            .init_resource::<NetTick>()
            .add_message::<NetError>();
        server::install(app);
        client::install(app);
        (self.physics.install)(app);

        app.configure_sets(PreUpdate, (NetSystems::ReadPackets, NetSystems::Receive).chain())
            .configure_sets(
                RunFixedMainLoop,
                (
                    NetSystems::Tick
                        .after(RunFixedMainLoopSystems::BeforeFixedMainLoop)
                        .before(RunFixedMainLoopSystems::FixedMainLoop),
                    RunFixedMainLoopSystems::FixedMainLoop.run_if(not(session::has_ticks)),
                ),
            )
            .configure_sets(PostUpdate, (NetSystems::Send, NetSystems::WritePackets).chain());

        let receive =
            (session::end, session::begin, session::receive, server::handle_events, client::handle_events);
        let set_interests = server::set_interests.run_if(resource_exists::<NetServer>);
        // A session that was asked for on this frame takes this frame's messages.
        let send = (session::begin, client::send_messages, set_interests, server::transmit, client::transmit);
        let has_udp = resource_exists::<Udp>;
        app.add_systems(PreUpdate, read_socket.run_if(has_udp).in_set(NetSystems::ReadPackets))
            .add_systems(PreUpdate, receive.chain().in_set(NetSystems::Receive))
            .add_systems(
                RunFixedMainLoop,
                (server::run_ticks, client::run_ticks).chain().in_set(NetSystems::Tick),
            )
            .add_systems(PostUpdate, send.chain().in_set(NetSystems::Send))
            .add_systems(PostUpdate, write_socket.run_if(has_udp).in_set(NetSystems::WritePackets))
            .add_systems(Last, (despawn_gone, log_errors));
    }
}
