use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::format::datagram::{Down, Handshake, max_command_bytes};
use crate::state::fields::{Schema, check_agreement};
use crate::state::limits::MAX_PACKET_BYTES;
use crate::state::{CorrectionTuning, Profile, SettingError};
use crate::stream::{Config, Format};

/// The furthest that a client runs ahead of the last tick that it has heard of.
const MAX_LEAD: Duration = Duration::from_secs(2);
/// A missing command is stood in for by the last one for this long, and then by a neutral one.
const MAX_REPEAT: Duration = Duration::from_millis(600);

/// The settings of a [`Server`](super::Server) or a [`Client`](super::Client), which check them. Give both the same.
///
/// ```
/// use snapwire::endpoint::EndpointConfig;
/// use snapwire::fields::{Key, Kind, Schema};
///
/// let mut commands = Schema::new();
/// let jump: Key<bool> = commands.add("jump", Kind::Bool)?;
/// let config = EndpointConfig::default().with_send_rate(30.0).with_commands(commands);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct EndpointConfig {
    pub(super) stream: Config,
    tick_rate: f64,
    has_early_ticks: bool,
    pub(super) commands: Schema,
    pub(super) forwards_commands: bool,
    pub(super) timeout: Duration,
    pub(super) max_rewind: Duration,
}

/// What a client's hello asks the server to agree to.
#[derive(Serialize, Deserialize)]
struct Terms {
    tick_rate: f64,
    commands: Schema,
}

impl Default for EndpointConfig {
    /// With the default profile.
    fn default() -> Self {
        Self::new(Config::binary_v2(Profile::default()))
    }
}

impl EndpointConfig {
    /// Sends states in a stream with these settings, which must be of [version 2](Config::binary_v2). The stream's
    /// MTU must be at least 440. The MTU and the budget count whole datagrams, and the budget applies only to what
    /// the server sends.
    pub fn new(stream: Config) -> Self {
        Self {
            stream,
            tick_rate: 60.0,
            has_early_ticks: true,
            commands: Schema::new(),
            forwards_commands: false,
            timeout: Duration::from_secs(5),
            max_rewind: Duration::from_secs(1),
        }
    }

    /// See [`Config::with_send_rate`]. By default states go on every tick.
    #[must_use]
    pub fn with_send_rate(self, hertz: f32) -> Self {
        Self { stream: self.stream.with_send_rate(hertz), ..self }
    }

    /// See [`Config::with_fields`].
    #[must_use]
    pub fn with_fields(self, fields: Schema) -> Self {
        Self { stream: self.stream.with_fields(fields), ..self }
    }

    /// How many ticks the game runs in a second, from 1 to 240. The default is 60.
    #[must_use]
    pub fn with_tick_rate(self, hertz: f64) -> Self {
        Self { tick_rate: hertz, ..self }
    }

    /// Whether a tick may begin up to an eighth of its length early. This is on by default, so that frames which
    /// come at the tick rate never just miss a tick. Turn it off on an end that draws between ticks, where an early
    /// tick makes motion uneven. The two ends need not agree on it.
    #[must_use]
    pub fn with_early_ticks(self, is_on: bool) -> Self {
        Self { has_early_ticks: is_on, ..self }
    }

    /// Declares what a player's command holds. The longest possible one must fit half of the MTU.
    #[must_use]
    pub fn with_commands(self, commands: Schema) -> Self {
        Self { commands, ..self }
    }

    /// Whether a client is sent the commands of the other players whose entities it sees, to predict them too.
    /// By default it is not.
    #[must_use]
    pub fn with_forwarded_commands(self, is_on: bool) -> Self {
        Self { forwards_commands: is_on, ..self }
    }

    /// How long a peer may be silent before it times out, from 500 ms to an hour. The default is 5 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How far back [`Server::pose_at`](super::Server::pose_at) reaches, up to 10 s. The default is 1 s.
    #[must_use]
    pub fn with_max_rewind(self, max_rewind: Duration) -> Self {
        Self { max_rewind, ..self }
    }

    /// The length of a tick, to step the world by.
    pub fn tick_length(&self) -> Duration {
        Duration::try_from_secs_f64(self.tick_rate.recip()).unwrap_or_default()
    }

    /// The same in microseconds, without rounding.
    pub(super) fn period(&self) -> f64 {
        1e6 / self.tick_rate
    }

    /// By how many microseconds a tick may be early.
    pub(super) fn leeway(&self) -> f64 {
        if self.has_early_ticks { self.period() / 8.0 } else { 0.0 }
    }

    fn ticks_in(&self, duration: Duration) -> u64 {
        (duration.as_secs_f64() * self.tick_rate).ceil() as u64
    }

    pub(crate) fn max_lead(&self) -> u64 {
        self.ticks_in(MAX_LEAD).max(8)
    }

    pub(super) fn max_repeats(&self) -> u64 {
        self.ticks_in(MAX_REPEAT)
    }

    /// The time between two datagrams of the server's.
    pub(super) fn send_interval(&self) -> Duration {
        let interval = self.stream.send_rate.map_or(0.0, |hertz| hertz.recip().min(1.0));
        Duration::from_secs_f32(interval).max(self.tick_length())
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        self.stream.fields()
    }

    pub(crate) fn tuning(&self) -> &CorrectionTuning {
        &self.stream.tuning
    }

    pub(crate) fn profile(&self) -> Profile {
        self.stream.profile.unwrap_or_default()
    }

    /// The stream's settings, with space left around each packet.
    pub(super) fn inner_stream(&self) -> Config {
        self.stream.clone().with_mtu(self.stream.mtu - Down::OVERHEAD)
    }

    pub(super) fn terms(&self) -> String {
        let terms = Terms { tick_rate: self.tick_rate, commands: self.commands.clone() };
        serde_json::to_string(&terms).expect("a number and a schema always serialise")
    }

    /// Says why a client with these terms cannot join.
    pub(super) fn check_terms(&self, terms: &str) -> Result<(), String> {
        let terms: Terms = serde_json::from_str(terms)
            .map_err(|error| format!("the client's terms are invalid: {error}"))?;
        if terms.tick_rate != self.tick_rate {
            return Err(format!(
                "the tick rate is {} on the server, but {:?} on the client",
                self.tick_rate, terms.tick_rate
            ));
        }
        check_agreement(&self.commands, Some(&terms.commands)).map_err(|error| {
            format!("the server and the client differ on the command field {:?}", error.field)
        })
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let Self { tick_rate, timeout, max_rewind, .. } = *self;
        let Config { format, mtu, .. } = self.stream;
        SettingError::require(format == Format::BinaryV2, "format", "version 2", format_args!("{format:?}"))?;
        check_mtu(mtu)?;
        self.stream.check()?;
        SettingError::require((1.0..=240.0).contains(&tick_rate), "tick_rate", "from 1 to 240", tick_rate)?;
        let is_sensible = (Duration::from_millis(500)..=Duration::from_secs(3600)).contains(&timeout);
        SettingError::require(is_sensible, "timeout", "from 500 ms to an hour", format_args!("{timeout:?}"))?;
        let is_short = max_rewind <= Duration::from_secs(10);
        SettingError::require(is_short, "max_rewind", "at most 10 s", format_args!("{max_rewind:?}"))?;
        self.check_commands(mtu)
    }

    pub(super) fn check_commands(&self, mtu: usize) -> Result<(), SettingError> {
        let bytes = max_command_bytes(&self.commands);
        let expected = "so small that the longest fits half of the MTU";
        SettingError::require(bytes <= mtu / 2, "commands", expected, format_args!("up to {bytes} bytes"))?;
        let bytes = self.terms().len() + Handshake::OVERHEAD;
        let expected = "declared in so few words that a hello fits the MTU";
        SettingError::require(bytes <= mtu, "commands", expected, format_args!("{bytes} bytes"))
    }
}

pub(super) fn check_mtu(mtu: usize) -> Result<(), SettingError> {
    let fits = (400 + Down::OVERHEAD..=MAX_PACKET_BYTES).contains(&mtu);
    SettingError::require(fits, "mtu", "from 440 to 65535", mtu)
}
