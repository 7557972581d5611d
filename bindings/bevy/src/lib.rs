#![cfg_attr(feature = "3d", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "3d"), doc = "Avian physics over the network. `README.md` is the manual.")]
#![forbid(unsafe_code)]

#[cfg(not(any(feature = "2d", feature = "3d")))]
compile_error!("bevy_snapwire needs the feature `2d` or `3d`");

mod avian;
mod client;
mod clock;
mod error;
mod markers;
mod packets;
mod plugin;
mod protocol;
mod register;
mod role;
mod server;
mod session;
mod settings;
mod udp;

pub use snapwire;

/// All that a game needs, with the few types of [`snapwire`] that the plugin takes and gives.
pub mod prelude {
    #[doc(no_inline)]
    pub use snapwire::endpoint::{DisconnectReason, EndpointConfig};
    #[doc(no_inline)]
    pub use snapwire::fields::Kind;

    pub use crate::client::{Connected, Connection, Disconnected};
    pub use crate::clock::{NetTick, is_replay};
    pub use crate::error::NetError;
    pub use crate::markers::{
        AlwaysRelevant, Follow, LocallyControlled, Pending, Predicted, Replica, Replicated, Simulated,
        Teleported,
    };
    pub use crate::packets::{Address, Packet, Packets};
    pub use crate::plugin::{NetSystems, SnapwirePlugin};
    pub use crate::protocol::{
        Codec, FromClient, FromServer, LocalCommand, Member, PlayerCommand, ToClients, ToServer,
    };
    pub use crate::register::NetAppExt;
    pub use crate::role::{Role, is_client, is_server};
    pub use crate::server::{ControlledBy, Controls, InterestRadius, NetServer, Peer, PeerJoined, PeerLeft};
    pub use crate::udp::Udp;
}

#[doc(inline)]
pub use prelude::*;
