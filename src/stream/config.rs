use std::hash::{BuildHasher, RandomState};

use crate::format::Format;
use crate::state::fields::Schema;
use crate::state::limits::MAX_PACKET_BYTES;
use crate::state::{CorrectionTuning, Profile, SettingError};

const DEFAULT_MAX_ENTITIES: usize = 1 << 17;

/// The settings of a [`Sender`](crate::Sender) or a [`Receiver`](crate::Receiver). Their `new` checks them.
///
/// Start a new game from [`binary_v2`](Self::binary_v2). Both ends can use the same settings. They must agree on
/// JSON or binary and, in binary, on the profile.
///
/// ```
/// use snapwire::{Config, Profile, Sender};
///
/// let config = Config::binary_v2(Profile::default()).with_send_rate(20.0).with_budget(8_000);
/// assert!(Sender::new("host", &config).is_ok());
/// assert_eq!(Sender::new("host", &config.with_send_rate(-1.0)).unwrap_err().name, "send_rate");
/// ```
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) format: Format,
    pub(crate) profile: Option<Profile>,
    /// Never an empty one.
    pub(crate) fields: Option<Schema>,
    pub(crate) mtu: usize,
    pub(crate) send_rate: Option<f32>,
    pub(crate) budget: Option<u32>,
    pub(crate) tolerance: Option<(f32, f32)>,
    pub(crate) max_entities: usize,
    pub(crate) max_peers: usize,
    pub(crate) max_bytes_per_peer: Option<usize>,
    pub(crate) controls_congestion: bool,
    pub(crate) is_hidden_by_default: bool,
    pub(crate) nonce: Option<u32>,
    pub(crate) tuning: CorrectionTuning,
}

impl Default for Config {
    /// Version 1 of the binary format, with the default profile. New games should use [`Config::binary_v2`].
    fn default() -> Self {
        Self::binary(Profile::default())
    }
}

impl Config {
    /// Version 2 of the binary format, at this precision. A binary receiver reads either version.
    pub fn binary_v2(profile: Profile) -> Self {
        Self { format: Format::BinaryV2, ..Self::binary(profile) }
    }

    /// Version 1 of the binary format, at this precision.
    pub fn binary(profile: Profile) -> Self {
        Self { format: Format::Binary, profile: Some(profile), ..Self::json() }
    }

    /// The JSON format, without rounding.
    pub fn json() -> Self {
        Self {
            format: Format::Json,
            profile: None,
            fields: None,
            mtu: 1200,
            send_rate: None,
            budget: None,
            tolerance: None,
            max_entities: DEFAULT_MAX_ENTITIES,
            max_peers: 1024,
            max_bytes_per_peer: None,
            controls_congestion: true,
            is_hidden_by_default: false,
            nonce: None,
            tuning: CorrectionTuning::default(),
        }
    }

    /// Rounds to this profile. That shortens JSON; in the binary format it replaces the profile.
    #[must_use]
    pub fn with_rounding(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Declares the game's own [fields](crate::fields), in any format.
    ///
    /// In version 2 the sender sends its schema. A receiver that has no schema adopts it, and a receiver that has a
    /// different one refuses the stream.
    #[must_use]
    pub fn with_fields(self, schema: Schema) -> Self {
        Self { fields: Some(schema).filter(|schema| !schema.fields().is_empty()), ..self }
    }

    /// The largest packet to send, from 400 to 65,535 bytes. The default is 1,200.
    /// [`Sender::set_mtu`](crate::Sender::set_mtu) changes it for one peer.
    #[must_use]
    pub fn with_mtu(self, mtu: usize) -> Self {
        Self { mtu, ..self }
    }

    /// Sends states at most this many times a second. By default they go whenever the sender is polled.
    #[must_use]
    pub fn with_send_rate(self, hertz: f32) -> Self {
        Self { send_rate: Some(hertz), ..self }
    }

    /// Sets the most bytes that a peer is sent in any one second, which must be at least 800. The entities that
    /// have waited longest, weighted by priority, go first. Each entity must fit in half the budget, apart from
    /// what version 2 sends in fragments.
    #[must_use]
    pub fn with_budget(self, bytes_per_second: u32) -> Self {
        Self { budget: Some(bytes_per_second), ..self }
    }

    /// Skips a moving entity while extrapolating its last update in a straight line stays within this distance, and
    /// this angle in radians. The entity is still sent before replicas stop extrapolating.
    #[must_use]
    pub fn with_tolerance(self, distance: f32, angle: f32) -> Self {
        Self { tolerance: Some((distance, angle)), ..self }
    }

    /// The most entities at a time, up to 16,777,215. The default is 131,072. A receiver needs at least
    /// the most that its sender ever has.
    #[must_use]
    pub fn with_max_entities(self, max_entities: usize) -> Self {
        Self { max_entities, ..self }
    }

    /// The most peers of one sender. The default is 1,024.
    #[must_use]
    pub fn with_max_peers(self, max_peers: usize) -> Self {
        Self { max_peers, ..self }
    }

    /// The most memory that one peer can make this end use, which must be at least 65,536 bytes. At the limit, a
    /// receiver refuses packets that need more, and a sender slows to a trickle until the peer acknowledges.
    ///
    /// The default is 512 MiB, or 4 KiB times [`with_max_entities`](Self::with_max_entities) if that is more. By
    /// default a receiver allows only 64 MiB of that at first, and 64 bytes more for each byte that it receives.
    #[must_use]
    pub fn with_max_bytes_per_peer(self, bytes: usize) -> Self {
        Self { max_bytes_per_peer: Some(bytes), ..self }
    }

    /// Whether a sender slows down for a congested link, and for a peer that does not answer. This is on by
    /// default. Turn it off if no acks can come back, as when packets only go to a file.
    #[must_use]
    pub fn with_congestion_control(self, is_on: bool) -> Self {
        Self { controls_congestion: is_on, ..self }
    }

    /// Whether a peer sees only what its [interest](crate::Sender::set_interest) covers and what is
    /// [shown to it](crate::Sender::set_relevant). By default a peer without an interest sees everything.
    #[must_use]
    pub fn with_hidden_by_default(self, is_hidden: bool) -> Self {
        Self { is_hidden_by_default: is_hidden, ..self }
    }

    /// Sets the nonce, by which the other end notices that this one has restarted. It must differ on each run.
    ///
    /// The default is random, except on `wasm32-unknown-unknown`, where you must pass a random number yourself. In
    /// tests, pass a fixed number to get the same packets from the same input.
    #[must_use]
    pub fn with_nonce(self, nonce: u32) -> Self {
        Self { nonce: Some(nonce), ..self }
    }

    /// The tuning of entities that have none of their own. A sender with a tolerance reads from it how
    /// long replicas extrapolate.
    #[must_use]
    pub fn with_tuning(self, tuning: CorrectionTuning) -> Self {
        Self { tuning, ..self }
    }

    /// The same settings for a world with this many units to the metre, such as 100 pixels.
    ///
    /// It scales the profile, the tuning and the tolerance's distance as they are now, so call it last, and at
    /// both ends.
    pub fn scaled(self, units_per_metre: f32) -> Result<Self, SettingError> {
        let tuning = self.tuning.scaled(units_per_metre)?;
        let profile = self.profile.map(|profile| profile.scaled(units_per_metre)).transpose()?;
        let tolerance = self.tolerance.map(|(distance, angle)| (distance * units_per_metre, angle));
        if let Some((distance, _)) = tolerance {
            SettingError::non_negative("tolerance distance", distance)?;
        }
        Ok(Self { profile, tolerance, tuning, ..self })
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The profile; none for JSON that is not rounded.
    pub fn profile(&self) -> Option<Profile> {
        self.profile
    }

    /// The game's fields, if any are declared.
    pub fn fields(&self) -> Option<&Schema> {
        self.fields.as_ref()
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        let Self { mtu, max_entities, max_peers, .. } = *self;
        check_mtu(mtu)?;
        let entities = (1..1 << 24).contains(&max_entities);
        SettingError::require(entities, "max_entities", "from 1 to 16777215", max_entities)?;
        SettingError::require(max_peers > 0, "max_peers", "at least 1", max_peers)?;
        if let Some(bytes) = self.max_bytes_per_peer {
            SettingError::require(bytes >= 1 << 16, "max_bytes_per_peer", "at least 65536", bytes)?;
        }
        if let Some(rate) = self.send_rate {
            SettingError::positive("send_rate", rate)?;
        }
        if let Some(budget) = self.budget {
            SettingError::require(budget >= 800, "budget", "at least 800 bytes a second", budget)?;
        }
        if let Some((distance, angle)) = self.tolerance {
            SettingError::non_negative("tolerance distance", distance)?;
            SettingError::non_negative("tolerance angle", angle)?;
        }
        Ok(())
    }

    /// The largest packet that one entity may need. Half of a budget is left for whatever else is sent.
    pub(super) fn entity_limit(&self) -> usize {
        self.budget.map_or(self.mtu, |budget| self.mtu.min(budget as usize / 2))
    }

    /// The most memory that a peer may ever take.
    pub(super) fn memory_limit(&self) -> usize {
        self.max_bytes_per_peer.unwrap_or(self.max_entities.max(DEFAULT_MAX_ENTITIES).saturating_mul(4096))
    }

    /// The most that it may take once it has sent so many bytes. A few packets can describe a huge world.
    pub(super) fn memory_limit_after(&self, bytes_received: u64) -> usize {
        let earned = usize::try_from(bytes_received.saturating_add(1 << 20).saturating_mul(64));
        self.max_bytes_per_peer.unwrap_or(self.memory_limit().min(earned.unwrap_or(usize::MAX)))
    }

    pub(crate) fn pick_nonce(&self) -> u32 {
        self.nonce.unwrap_or_else(|| RandomState::new().hash_one(()) as u32)
    }
}

pub(super) fn check_mtu(mtu: usize) -> Result<(), SettingError> {
    SettingError::require((400..=MAX_PACKET_BYTES).contains(&mtu), "mtu", "from 400 to 65535", mtu)
}
