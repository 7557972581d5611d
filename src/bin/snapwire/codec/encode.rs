//! `snapwire encode`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use snapwire::recording::{Header, Record, Writer};

use super::lab::{Loopback, Script, Stream};
use super::options::{StreamOptions, note_backward_time};
use crate::output::{self, Output};
use crate::{input, trace};

#[derive(clap::Args)]
pub struct Encode {
    /// A trace, plain or gzip, or - for standard input
    trace: PathBuf,
    /// The recording to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format of the packets [default: binary, or v2 if the profile has fields]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    options: StreamOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Version 1 of the binary format
    #[value(alias = "v1")]
    Binary,
    /// Version 2 of the binary format
    V2,
}

#[derive(serde::Serialize)]
struct Summary {
    updates: u64,
    packets: u64,
    bytes: u64,
    bytes_per_update: f64,
    packets_arrived: u64,
}

struct Recorder {
    writer: Writer,
    output: Output,
    pending: Vec<u8>,
    packets: u64,
}

impl Encode {
    pub fn run(self) -> Result<()> {
        self.options.check_output(Some(&self.trace), &self.output)?;
        self.options.check_output(Some(&self.trace), Path::new("-"))?;
        let (source, profile) = (input::name(&self.trace), self.options.read_profile()?);
        let config =
            match self.format.unwrap_or(if profile.has_fields() { Format::V2 } else { Format::Binary }) {
                Format::Binary => {
                    profile.check_for_version_1()?;
                    self.options.version_1(&profile)?
                }
                Format::V2 => self.options.version_2(&profile)?,
            };
        let mut pending = Vec::new();
        let writer = Writer::new(&Header::new(Some(profile.motion)), &mut pending);
        let mut recorder = Recorder { writer, output: Output::create(&self.output)?, pending, packets: 0 };
        let mut loopback = Loopback::new(Stream(config), self.options.conditions());
        let (mut script, mut ticks) = (Script::new(&profile.fields)?, Vec::new());

        trace::read_trace(&self.trace, |message, line| {
            let mut send = || {
                script.push(message.items(), message.removed(), line, &mut ticks)?;
                ticks.drain(..).try_for_each(|tick| {
                    loopback.approach(&tick, |_, _, _| {})?;
                    loopback.send(&tick, |_, _, _| {})
                })
            };
            send().with_context(|| format!("{source}:{line}"))?;
            recorder.take_arrivals(&mut loopback)
        })?;
        loopback.settle(|_, _, _| {}).context(source.clone())?;
        recorder.take_arrivals(&mut loopback)?;
        let is_stdout_taken = recorder.output.is_stdout();
        let packets_arrived = recorder.finish()?;

        note_backward_time(&source, &script);
        let (updates, packets, bytes) = (script.updates, loopback.packets, loopback.bytes);
        let summary = Summary {
            updates,
            packets,
            bytes,
            bytes_per_update: bytes as f64 / updates as f64,
            packets_arrived,
        };
        self.report(&summary, is_stdout_taken)
    }

    fn report(&self, summary: &Summary, is_stdout_taken: bool) -> Result<()> {
        let Summary { updates, packets, bytes, bytes_per_update, packets_arrived } = summary;
        let text = if self.options.json {
            serde_json::to_string(summary)?
        } else {
            format!(
                "{updates} updates took {bytes} bytes in {packets} packets: {bytes_per_update:.2} bytes per update. \
                 {packets_arrived} packets arrived."
            )
        };
        if is_stdout_taken {
            output::tell(text);
            return Ok(());
        }
        output::print(text)
    }
}

impl Recorder {
    fn take_arrivals(&mut self, loopback: &mut Loopback<Stream>) -> Result<()> {
        for (stream, arrived_at, packet) in loopback.journal.arrivals() {
            self.writer.write(&Record::new(arrived_at, stream, packet), &mut self.pending)?;
            self.packets += 1;
        }
        loopback.journal.clear();
        self.output.write_all(&self.pending)?;
        self.pending.clear();
        Ok(())
    }

    /// Returns how many packets were recorded.
    fn finish(mut self) -> Result<u64> {
        self.writer.finish(&mut self.pending);
        self.output.write_all(&self.pending)?;
        self.output.commit()?;
        Ok(self.packets)
    }
}
