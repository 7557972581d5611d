use std::time::Duration;

use super::wire;
use crate::state::SettingError;
use crate::state::limits::MAX_PAYLOAD_BYTES;
use crate::stream::{Config, Format};

/// The most peers in a mesh, where each sends to every other.
const MAX_MESH_PEERS: usize = 16;
const MAX_STAR_PEERS: usize = 1024;
const MAX_COUNT: usize = 1 << 18;

/// How a replica follows its owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Following {
    /// It is simulated and corrected, so local bodies can push it.
    #[default]
    Dynamic,
    /// It is driven along the snapshots, so local bodies bounce off it.
    Kinematic,
}

/// A peer's place in the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Mesh,
    Relay,
    Spoke,
}

/// The settings of a [`Room`](super::Room). Give every peer of a room the same.
///
/// ```
/// use snapwire::room::{Following, RoomConfig};
///
/// let config = RoomConfig::star(snapwire::Config::json(), "server").with_following(Following::Kinematic);
/// ```
#[derive(Clone, Debug)]
pub struct RoomConfig {
    pub(super) stream: Config,
    pub(super) relay: Option<String>,
    pub(super) authority: Option<String>,
    pub(super) following: Following,
    pub(super) ownership_timer: Duration,
    pub(super) timeout: Duration,
    pub(super) max_peers: usize,
    pub(super) max_entities: usize,
    pub(super) max_removals: usize,
}

impl Default for RoomConfig {
    fn default() -> Self {
        Self::mesh(Config::default())
    }
}

impl RoomConfig {
    /// A room in which every peer exchanges packets with every other, in streams with these settings.
    ///
    /// The room's limits on peers and entities take the place of the stream's.
    pub fn mesh(stream: Config) -> Self {
        Self {
            stream,
            relay: None,
            authority: None,
            following: Following::default(),
            ownership_timer: Duration::from_secs(1),
            timeout: Duration::from_secs(4),
            max_peers: MAX_MESH_PEERS,
            max_entities: 16_384,
            max_removals: 16_384,
        }
    }

    /// A room in which every peer exchanges packets only with the peer named `relay`.
    pub fn star(stream: Config, relay: impl Into<String>) -> Self {
        Self { relay: Some(relay.into()), max_peers: 64, ..Self::mesh(stream) }
    }

    /// Makes this peer the only one that may own, spawn or remove anything.
    #[must_use]
    pub fn with_authority(self, peer: impl Into<String>) -> Self {
        Self { authority: Some(peer.into()), ..self }
    }

    /// How replicas follow, unless [`Room::set_following`](super::Room::set_following) says otherwise.
    #[must_use]
    pub fn with_following(self, following: Following) -> Self {
        Self { following, ..self }
    }

    /// How long a scene body waits for an owner before this peer claims it. The default is 1 s.
    #[must_use]
    pub fn with_ownership_timer(self, ownership_timer: Duration) -> Self {
        Self { ownership_timer, ..self }
    }

    /// How long a peer may be silent before it counts as gone, from 1 s to 1 h. The default is 4 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most peers, this one included. A mesh allows 16, its default; a star 1,024, and 64 by default.
    #[must_use]
    pub fn with_max_peers(self, max_peers: usize) -> Self {
        Self { max_peers, ..self }
    }

    /// The most entities, up to 262,144. The default is 16,384.
    #[must_use]
    pub fn with_max_entities(self, max_entities: usize) -> Self {
        Self { max_entities, ..self }
    }

    /// The most removals that are remembered at once, up to 262,144. The default is 16,384.
    #[must_use]
    pub fn with_max_removals(self, max_removals: usize) -> Self {
        Self { max_removals, ..self }
    }

    pub(super) fn check(&self, name: &str) -> Result<(), SettingError> {
        let names = [
            ("name", Some(name)),
            ("relay", self.relay.as_deref()),
            ("authority", self.authority.as_deref()),
        ];
        for (setting, name) in names {
            if let Some(name) = name {
                SettingError::require(
                    wire::is_peer_name(name),
                    setting,
                    wire::PEER_NAME_RULE,
                    format_args!("{name:?}"),
                )?;
            }
        }
        let usable = (Duration::from_secs(1)..=Duration::from_secs(3600)).contains(&self.timeout);
        SettingError::require(usable, "timeout", "from 1 s to 1 h", format_args!("{:?}", self.timeout))?;
        let (most, expected) = match self.relay {
            Some(_) => (MAX_STAR_PEERS, "from 2 to 1,024 in a star"),
            None => (MAX_MESH_PEERS, "from 2 to 16 in a mesh"),
        };
        SettingError::require((2..=most).contains(&self.max_peers), "max_peers", expected, self.max_peers)?;
        for (setting, count) in [("max_entities", self.max_entities), ("max_removals", self.max_removals)] {
            SettingError::require((1..=MAX_COUNT).contains(&count), setting, "from 1 to 262,144", count)?;
        }
        Ok(())
    }

    pub(super) fn role_of(&self, peer: &str) -> Role {
        match &self.relay {
            None => Role::Mesh,
            Some(relay) if relay == peer => Role::Relay,
            Some(_) => Role::Spoke,
        }
    }

    /// Whether this peer may own, spawn and remove entities.
    pub(super) fn entitles(&self, peer: &str) -> bool {
        self.authority.as_deref().is_none_or(|authority| authority == peer)
    }

    /// The stream's settings, with space for the room's own notices.
    pub(super) fn for_streams(&self) -> Config {
        // Each peer has a greeting, a member notice, a probe and a channel.
        let notices = self.max_removals + self.max_peers * (4 + wire::MAX_VETOES_PER_PEER);
        // A receiver can hear of new entities before it hears that old ones went.
        let entities = 2 * self.max_entities + notices;
        // An entity may take its baselines and a packet of attributes, and a notice little but its name.
        // Version 2 sends its data and description apart, whatever their size.
        let apart = if self.stream.format() == Format::BinaryV2 { 2 * MAX_PAYLOAD_BYTES } else { 0 };
        let bytes = self
            .max_entities
            .saturating_mul(self.stream.mtu.saturating_add(4096 + apart))
            .saturating_add(1024 * notices + (1 << 22));
        (self.stream.clone().with_max_peers(self.max_peers).with_max_entities(entities))
            .with_max_bytes_per_peer(self.stream.max_bytes_per_peer.unwrap_or(bytes))
    }
}
