//! What `compare` and `encode` have in common.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use snapwire::fields::{Schema, Value};
use snapwire::{Config, Sender};

use super::lab::{Conditions, Script};
use crate::output;
use crate::profile::ProfileFile;

/// A sender counts no acknowledgement that comes later.
const MAX_ACK_DELAY_MS: f64 = 4000.0;

#[derive(clap::Args)]
pub struct StreamOptions {
    /// A JSON file with the precision of each quantity, and any fields [default: 1 mm, 1 mrad, 1 cm/s, 0.01 rad/s]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// How long after it is sent a packet is acknowledged, and so may serve as a baseline
    #[arg(long, value_name = "MS", default_value = "100", value_parser = ack_delay, allow_negative_numbers = true)]
    ack_delay: Duration,
    /// The share of packets lost, in each direction
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = loss, allow_negative_numbers = true)]
    loss: f64,
    /// Decides which packets are lost, and all else that is random
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The largest binary packet
    #[arg(long, value_name = "BYTES", default_value_t = 1200)]
    mtu: usize,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl StreamOptions {
    pub fn conditions(&self) -> Conditions {
        Conditions { ack_delay: self.ack_delay, loss_percent: self.loss, seed: self.seed }
    }

    /// Refuses an output that is the trace or the profile.
    pub fn check_output(&self, trace: Option<&Path>, output: &Path) -> Result<()> {
        output::ensure_distinct(trace.into_iter().chain(self.profile.as_deref()), output)
    }

    pub fn read_profile(&self) -> Result<ProfileFile> {
        ProfileFile::read(self.profile.as_deref())
    }

    pub fn version_1(&self, profile: &ProfileFile) -> Result<Config> {
        self.configure(Config::binary(profile.motion))
    }

    /// The one receiver stands for every peer, so it is also sent the fields that are for a holder only.
    pub fn version_2(&self, profile: &ProfileFile) -> Result<Config> {
        let mut for_all = Schema::new();
        for field in profile.fields.fields() {
            for_all.add::<Value>(field.name(), field.kind())?;
        }
        self.configure(Config::binary_v2(profile.motion).with_fields(for_all))
    }

    fn configure(&self, config: Config) -> Result<Config> {
        let config = config.with_mtu(self.mtu).with_nonce(self.conditions().nonce());
        // A bad setting is refused here, or it would be blamed on the first line of the trace.
        Sender::new("", &config)?;
        Ok(config)
    }
}

/// Says so if the trace's time ran backward, which holds up acknowledgements and so costs bytes.
pub fn note_backward_time(source: &str, script: &Script) {
    if let Some(line) = script.first_backward_line {
        output::tell(format_args!(
            "note: {source}:{line}: ts goes back; the owner's clock stood still until the trace caught up"
        ));
    }
}

fn ack_delay(text: &str) -> Result<Duration, String> {
    let millis = text.parse().ok().filter(|millis| (0.0..=MAX_ACK_DELAY_MS).contains(millis));
    let millis: f64 = millis.ok_or(format!("expected milliseconds from 0 to {MAX_ACK_DELAY_MS}"))?;
    Ok(Duration::from_micros((millis * 1000.0).round() as u64))
}

fn loss(text: &str) -> Result<f64, &'static str> {
    let percent =
        text.strip_suffix('%').unwrap_or(text).parse().ok().filter(|percent| (0.0..100.0).contains(percent));
    percent.ok_or("expected a percentage from 0 to below 100")
}
