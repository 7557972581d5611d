//! Measures a codec's size, error and time.
//!
//! The two ends of a codec answer each other every tick, and reading the clock that often would drown a
//! small tick. So a batch of ticks first runs through a loopback, untimed. Then twins of each end repeat
//! their part of its journal alone, as they would on two machines, between two readings of the clock.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use snapwire::limits::MAX_PACKET_BYTES;
use snapwire::{Config, Profile};

use super::accuracy::{Accuracy, WorstError};
use super::compressed::Compressed;
use super::delta::Delta;
use super::ends::Codec;
use super::fields::Shapes;
use super::loopback::{Conditions, Loopback};
use super::plain::Plain;
use super::script::Tick;
use super::stream::Stream;

/// Long enough for a codec to have the caches to itself, and short enough to stay in them.
const BATCH_UPDATES: usize = 8192;
const BATCH_TICKS: usize = 512;

/// Ticks that each codec runs in its turn.
#[derive(Default)]
pub struct Batch {
    pub ticks: Vec<Tick>,
    /// Whether the trace ends with them.
    pub is_last: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Score {
    pub packets: u64,
    pub bytes: u64,
    pub encoding: Duration,
    pub decoding: Duration,
    pub worst_error: WorstError,
}

pub trait Trial {
    fn name(&self) -> &'static str;
    /// Runs the next batch. `source` names the trace in errors.
    fn run(&mut self, source: &str, batch: &Batch) -> Result<()>;
    /// Times each batch once from now on, which frees the memory of the other twins.
    fn time_once(&mut self);
    fn score(&self) -> Score;
}

/// What the codecs are compared at.
pub struct Settings {
    pub profile: Profile,
    /// The library's stream in each version of the binary format.
    pub binary: Config,
    pub binary_v2: Config,
    /// The table that the script adds to.
    pub shapes: Shapes,
    pub conditions: Conditions,
    /// How often each batch is timed. The shortest time counts.
    pub timings: usize,
}

/// A trial of each codec.
pub fn trials(settings: &Settings) -> Vec<Box<dyn Trial>> {
    // Large packets are to the advantage of JSON and of zstd.
    let json = || Stream(Config::json().with_mtu(MAX_PACKET_BYTES).with_nonce(settings.conditions.nonce()));
    let delta = || Delta { profile: settings.profile, shapes: settings.shapes.clone() };
    vec![
        settings.trial("json", json()),
        settings.trial("json+zstd", Compressed(json())),
        settings.trial("bitcode", Plain(settings.shapes.clone())),
        settings.trial("bitcode-delta", delta()),
        settings.trial("bitcode-delta+zstd", Compressed(delta())),
        settings.trial("binary", Stream(settings.binary.clone())),
        settings.trial("binary-v2", Stream(settings.binary_v2.clone())),
    ]
}

impl Settings {
    fn trial<C: Codec + 'static>(&self, name: &'static str, codec: C) -> Box<dyn Trial> {
        let twins = (0..self.timings).map(|_| (Vec::new(), Vec::new())).collect();
        let loopback = Loopback::new(codec, self.conditions);
        Box::new(Timed { name, loopback, accuracy: Accuracy::default(), twins, times: [Duration::ZERO; 2] })
    }
}

impl Batch {
    pub fn is_full(&self) -> bool {
        self.ticks.len() >= BATCH_TICKS
            || self.ticks.iter().map(|tick| tick.updates.len()).sum::<usize>() >= BATCH_UPDATES
    }
}

/// The encoders and decoders of all streams.
type Twin<C> = (Vec<<C as Codec>::Encoder>, Vec<<C as Codec>::Decoder>);

struct Timed<C: Codec> {
    name: &'static str,
    loopback: Loopback<C>,
    accuracy: Accuracy,
    twins: Vec<Twin<C>>,
    /// For encoding and decoding.
    times: [Duration; 2],
}

impl<C: Codec> Trial for Timed<C> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn run(&mut self, source: &str, batch: &Batch) -> Result<()> {
        let (name, before) = (self.name, (self.loopback.bytes, self.accuracy.states));
        self.loopback.journal.clear();
        for tick in &batch.ticks {
            self.rehearse(tick).with_context(|| format!("{source}:{}: codec {name}", tick.line))?;
        }
        if batch.is_last {
            let settled =
                self.loopback.settle(|stream, subject, state| self.accuracy.observe(stream, subject, state));
            self.accuracy.observe_end();
            settled
                .and_then(|()| self.accuracy.check())
                .with_context(|| format!("{source}: codec {name}"))?;
        }
        let work = (self.loopback.bytes - before.0, self.accuracy.states - before.1);
        self.time(&batch.ticks, work).with_context(|| format!("cannot time codec {name}"))
    }

    fn time_once(&mut self) {
        self.twins.truncate(1);
    }

    fn score(&self) -> Score {
        let ([encoding, decoding], Loopback { packets, bytes, .. }) = (self.times, &self.loopback);
        Score { packets: *packets, bytes: *bytes, encoding, decoding, worst_error: self.accuracy.worst }
    }
}

impl<C: Codec> Timed<C> {
    fn rehearse(&mut self, tick: &Tick) -> Result<()> {
        let Self { loopback, accuracy, .. } = self;
        loopback.approach(tick, |stream, subject, state| accuracy.observe(stream, subject, state))?;
        accuracy.expect(tick);
        loopback.send(tick, |stream, subject, state| accuracy.observe(stream, subject, state))?;
        if loopback.conditions.loss_percent == 0.0 {
            accuracy.observe_whole(tick);
        }
        accuracy.check()
    }

    /// `work` is the bytes that the loopback sent and the states that it decoded.
    fn time(&mut self, ticks: &[Tick], work: (u64, u64)) -> Result<()> {
        let Loopback { codec, journal, .. } = &self.loopback;
        let mut shortest = [Duration::MAX; 2];
        for (encoders, decoders) in &mut self.twins {
            for owner in ticks.iter().filter_map(|tick| tick.opens.as_ref()) {
                encoders.push(codec.encoder(owner)?);
                decoders.push(codec.decoder()?);
            }
            let start = Instant::now();
            let bytes = journal.encode(encoders, ticks)?;
            let middle = Instant::now();
            let states = journal.decode(decoders)?;
            shortest = [shortest[0].min(middle - start), shortest[1].min(middle.elapsed())];
            ensure!((bytes, states) == work, "it did other work when it was given the same calls again");
        }
        self.times = [self.times[0] + shortest[0], self.times[1] + shortest[1]];
        Ok(())
    }
}
