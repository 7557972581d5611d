//! The flags that describe a network and what is sent over it, whatever the scene.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use snapwire::link::{Conditions, Link};
use snapwire::{Config, CorrectionTuning, Timestamp, VelocityPrecision};

use super::layout::Layout;
use super::names::name_of;
use super::numbers::{self, LONGEST_RUN, within};
use super::report::Report;
use super::time::ticks_in;
use crate::profile::ProfileFile;

/// The least budget that a stream accepts: 800 bytes a second.
const LEAST_KBITS: f64 = 6.4;
const BYTES_PER_KBIT: f64 = 125.0;
/// Turning by the default angle tolerance moves a point this far from the centre by the tolerance.
const TYPICAL_RADIUS: f64 = 0.25;
const DEFAULT_COAST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Short-key JSON
    Json,
    /// Version 1 of the binary format
    #[value(alias = "v1")]
    Binary,
    /// Version 2 of the binary format
    V2,
}

#[derive(clap::Args)]
pub struct Setup {
    /// How long the scene runs before it is left to come to rest
    #[arg(long, default_value = "15", value_parser = numbers::run_length)]
    seconds: f64,
    /// Decides the scene and which packets are lost
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Also write a page that plays and charts the run
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// The delay one way
    #[arg(long, help_heading = "Network", value_name = "MS", default_value = "50", value_parser = numbers::millis)]
    latency: Duration,
    /// The most by which a packet is early or late
    #[arg(long, help_heading = "Network", value_name = "MS", default_value = "10", value_parser = numbers::millis)]
    jitter: Duration,
    /// The share of packets that is lost, each way
    #[arg(long, help_heading = "Network", value_name = "PERCENT", default_value = "5")]
    #[arg(value_parser = within(0.0..=100.0))]
    loss: f64,
    /// Lose everything, both ways, for this long
    #[arg(long, help_heading = "Network", value_name = "MS", value_parser = numbers::millis)]
    outage: Option<Duration>,
    /// When the outage begins [default: half way]
    #[arg(long, help_heading = "Network", value_name = "SECONDS", requires = "outage")]
    #[arg(value_parser = within(0.0..=LONGEST_RUN))]
    outage_at: Option<f64>,
    /// The bytes a second that each link carries, each way [default: no limit]
    #[arg(long, help_heading = "Network", value_name = "BYTES/S", value_parser = numbers::bytes_from(1))]
    bottleneck: Option<u32>,
    /// The bytes that can wait at the bottleneck; a packet that does not fit is dropped
    #[arg(long, help_heading = "Network", value_name = "BYTES", requires = "bottleneck")]
    #[arg(default_value = "32000", value_parser = numbers::bytes_from(0))]
    queue: u32,

    /// The format of the packets [default: binary, or v2 for cars or if the profile has fields]
    #[arg(long, help_heading = "Stream")]
    format: Option<Format>,
    /// A JSON file with the precision of each quantity [default: 1 mm in binary, exact in JSON]
    #[arg(long, help_heading = "Stream", value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// It is read only once, because it may be standard input.
    #[arg(skip)]
    profile_file: OnceCell<ProfileFile>,
    /// How often states are sent
    #[arg(long, help_heading = "Stream", value_name = "HZ", default_value = "20", value_parser = numbers::rate)]
    rate: f64,
    /// The most kilobits that go to a peer in any second [default: no limit]
    #[arg(long, help_heading = "Stream", value_name = "KBITS")]
    #[arg(value_parser = within(LEAST_KBITS..=1e7))]
    budget: Option<f64>,
    /// Skip a body while its extrapolation stays this close
    #[arg(long, help_heading = "Stream", value_name = "METRES", value_parser = within(0.0..=100.0))]
    tolerance: Option<f64>,
    /// The same for its rotation [default: the turn that moves a point 25 cm out by the tolerance]
    #[arg(long, help_heading = "Stream", value_name = "DEGREES", requires = "tolerance")]
    #[arg(value_parser = within(0.0..=180.0))]
    angle_tolerance: Option<f64>,
    /// How long replicas run free once the stream stalls; 0 turns coasting off [default: 1000]
    #[arg(long, help_heading = "Stream", value_name = "MS", value_parser = numbers::millis)]
    coast: Option<Duration>,
}

impl Setup {
    pub fn ticks(&self) -> u32 {
        ticks_in(self.seconds)
    }

    pub fn has_bottleneck(&self) -> bool {
        self.bottleneck.is_some()
    }

    /// The stream's settings, with a nonce that the seed decides. This reads the profile's file.
    pub fn config(&self) -> Result<Config> {
        self.config_in(self.format()?)
    }

    /// The same for a server and clients that predict every body.
    pub fn players_config(&self) -> Result<Config> {
        let is_v2 = self.format.is_none_or(|format| format == Format::V2);
        ensure!(
            is_v2,
            "--scene cars needs version 2 of the binary format; use --format v2, or leave --format out"
        );
        ensure!(
            self.coast.is_none(),
            "--coast does not apply to --scene cars, whose bodies are all predicted"
        );
        let profile = self.profile_file()?.motion;
        ensure!(
            ![profile.linear_velocity(), profile.angular_velocity()].contains(&VelocityPrecision::Omitted),
            "--scene cars needs a --profile with both velocities, which a replay starts from"
        );
        self.config_in(Format::V2)
    }

    fn config_in(&self, format: Format) -> Result<Config> {
        let profile = self.profile_file()?;
        let mut config = match format {
            Format::Binary => {
                profile.check_for_version_1()?;
                Config::binary(profile.motion)
            }
            Format::V2 => Config::binary_v2(profile.motion),
            Format::Json if self.profile.is_some() => Config::json().with_rounding(profile.motion),
            Format::Json => Config::json(),
        };
        if let Some(kbits) = self.budget {
            config = config.with_budget((kbits * BYTES_PER_KBIT) as u32);
        }
        if let Some(distance) = self.tolerance {
            let angle = self.angle_tolerance.map_or(distance / TYPICAL_RADIUS, f64::to_radians);
            config = config.with_tolerance(distance as f32, angle as f32);
        }
        Ok(config
            .with_fields(profile.fields.clone())
            .with_send_rate(self.rate as f32)
            .with_tuning(CorrectionTuning::default().with_coast_max(self.coast.unwrap_or(DEFAULT_COAST)))
            .with_nonce(self.seed_for(u64::MAX) as u32))
    }

    /// One direction between two peers. Each `lane` loses its own packets.
    pub fn link(&self, lane: u64) -> Result<Link> {
        let mut conditions = Conditions::default()
            .with_delay(self.latency)
            .with_jitter(self.jitter)
            .with_loss((self.loss / 100.0) as f32);
        if let Some(length) = self.outage {
            let (start, end) = (self.outage_start(), self.seconds);
            ensure!(start < end, "--outage-at {start} is not within the run of {end} s; raise --seconds");
            conditions = conditions.with_outage(Timestamp::from(Duration::from_secs_f64(start)), length);
        }
        if let Some(rate) = self.bottleneck {
            conditions = conditions.with_rate_limit(rate, self.queue as usize);
        }
        Ok(Link::new(&conditions, self.seed_for(lane))?)
    }

    /// An empty report, if one was asked for.
    pub fn start_report(
        &self,
        title: String,
        layout: &Layout,
        owners: Vec<String>,
    ) -> Result<Option<Report>> {
        let settings = self.describe(self.format()?);
        Ok(self.report.as_ref().map(|_| Report::new(title, settings, layout, owners, self.ticks())))
    }

    /// The same for a server and clients.
    pub fn start_players_report(&self, title: String, layout: &Layout, sides: Vec<String>) -> Option<Report> {
        let settings = self.describe(Format::V2);
        self.report.as_ref().map(|_| Report::new(title, settings, layout, sides, self.ticks()).of_players())
    }

    fn profile_file(&self) -> Result<&ProfileFile> {
        if let Some(known) = self.profile_file.get() {
            return Ok(known);
        }
        let read = ProfileFile::read(self.profile.as_deref())?;
        Ok(self.profile_file.get_or_init(|| read))
    }

    fn format(&self) -> Result<Format> {
        let implied = if self.profile_file()?.has_fields() { Format::V2 } else { Format::Binary };
        Ok(self.format.unwrap_or(implied))
    }

    fn describe(&self, format: Format) -> Vec<String> {
        let ms = |duration: Duration| duration.as_micros() as f64 / 1000.0;
        let profile = self.profile.as_ref().map(|path| path.file_name().unwrap_or_default().display());
        let parts = [
            Some(format!("{} ± {} ms one way", ms(self.latency), ms(self.jitter))),
            Some(format!("{}% loss", self.loss)),
            self.outage.map(|length| format!("{} ms outage at {} s", ms(length), self.outage_start())),
            self.bottleneck.map(|rate| format!("bottleneck {rate} bytes/s, queue {} bytes", self.queue)),
            Some(format!("{} at {} Hz", name_of(&format), self.rate)),
            profile.map(|name| format!("profile {name}")),
            self.budget.map(|kbits| format!("budget {kbits} kbit/s")),
            self.tolerance.map(|metres| format!("tolerance {metres} m")),
            Some(format!("seed {}", self.seed)),
        ];
        parts.into_iter().flatten().collect()
    }

    fn outage_start(&self) -> f64 {
        self.outage_at.unwrap_or(self.seconds / 2.0)
    }

    /// A seed that is unrelated to the scene's and to every other lane's.
    fn seed_for(&self, lane: u64) -> u64 {
        fastrand::Rng::with_seed(fastrand::Rng::with_seed(self.seed).u64(..) ^ lane).u64(..)
    }
}
