//! `snapwire compare`.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Serialize, Serializer};
use snapwire::Profile;
use snapwire::fields::Schema;
use snapwire::json::Item;

use super::headroom;
use super::lab::{Batch, Score, Script, Settings, Shapes, Trial, WorstError, trials};
use super::options::{StreamOptions, note_backward_time};
use super::suggest::{Suggestion, Survey};
use crate::{input, output, sim, trace};

const SCENE: &str = "cubes";
const SCENE_SECONDS: f64 = 15.0;
/// The best of three passes over most of what other processes do to a timing.
const TIMINGS: usize = 3;
/// Each timing takes a copy of every codec's ends, so a world with more entities is timed once.
const MAX_ENTITIES_TIMED_AGAIN: usize = 16_384;

#[derive(clap::Args)]
pub struct Compare {
    /// A trace, plain or gzip, or - for standard input [default: the simulated scene "cubes"]
    trace: Option<PathBuf>,
    #[command(flatten)]
    options: StreamOptions,
}

/// Gathers ticks into batches, and gives each codec its turn.
struct Contest<'a> {
    source: &'a str,
    script: Script,
    survey: Survey,
    batch: Batch,
    trials: Vec<Box<dyn Trial>>,
    timings: usize,
    ack_delay: Duration,
}

#[derive(Serialize)]
struct Report<'a> {
    source: &'a str,
    updates: u64,
    seconds: f64,
    profile: Profile,
    fields: &'a Schema,
    ack_delay_ms: f64,
    loss_percent: f64,
    #[serde(serialize_with = "in_order")]
    codecs: Vec<(&'static str, Figures)>,
    suggestion: Option<Suggestion>,
}

#[derive(Serialize)]
struct Figures {
    packets: u64,
    bytes: u64,
    bytes_per_update: f64,
    /// `None` if the trace spans no time.
    kbit_per_second: Option<f64>,
    encode_ns: f64,
    decode_ns: f64,
    worst_error: WorstError,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        self.options.check_output(self.trace.as_deref(), Path::new("-"))?;
        let source = self.trace.as_deref().map_or_else(|| format!("{SCENE} (simulated)"), input::name);
        let (profile, conditions) = (self.options.read_profile()?, self.options.conditions());
        let settings = Settings {
            profile: profile.motion,
            binary: self.options.version_1(&profile)?,
            binary_v2: self.options.version_2(&profile)?,
            shapes: Shapes::default(),
            conditions,
            timings: TIMINGS,
        };
        let mut contest = Contest {
            source: &source,
            script: Script::new(&profile.fields)?.with_records(&settings.shapes),
            survey: Survey::new(&profile.fields),
            batch: Batch::default(),
            trials: trials(&settings),
            timings: TIMINGS,
            ack_delay: conditions.ack_delay,
        };
        if let Some(path) = &self.trace {
            trace::read_trace(path, |message, line| contest.push(message.items(), message.removed(), line))?;
        } else {
            let mut tick = 0;
            sim::record_scene(SCENE, SCENE_SECONDS, conditions.seed, &mut |items| {
                tick += 1;
                contest.push(items, &[], tick)
            })?;
        }
        contest.batch.is_last = true;
        contest.run_batch()?;

        note_backward_time(&source, &contest.script);
        if cfg!(debug_assertions) {
            output::tell("note: this build is not optimised, so its times mean little; build with --release");
        }
        let (updates, seconds) = (contest.script.updates, contest.script.duration().as_secs_f64());
        let figures = |trial: &dyn Trial| (trial.name(), Figures::new(trial.score(), updates, seconds));
        let report = Report {
            source: &source,
            updates,
            seconds,
            profile: profile.motion,
            fields: &profile.fields,
            ack_delay_ms: conditions.ack_delay.as_micros() as f64 / 1000.0,
            loss_percent: conditions.loss_percent,
            codecs: contest.trials.iter().map(|trial| figures(trial.as_ref())).collect(),
            suggestion: contest.survey.suggestion(),
        };
        if self.options.json { output::print(serde_json::to_string(&report)?) } else { output::print(report) }
    }
}

impl Contest<'_> {
    fn push(&mut self, items: &[Item], removed: &[String], line: u64) -> Result<()> {
        let pushed = self.script.push(items, removed, line, &mut self.batch.ticks);
        pushed.with_context(|| format!("{}:{line}", self.source))?;
        for data in items.iter().filter_map(|item| item.attributes.data.as_ref()) {
            self.survey.add(data, |name| self.script.has_entity(name));
        }
        if self.batch.is_full() { self.run_batch() } else { Ok(()) }
    }

    fn run_batch(&mut self) -> Result<()> {
        if self.script.entity_count() > MAX_ENTITIES_TIMED_AGAIN {
            self.timings = 1;
            self.trials.iter_mut().for_each(|trial| trial.time_once());
        }
        let growth = headroom::growth(&self.script, &self.batch.ticks, self.ack_delay);
        for trial in &mut self.trials {
            let is_free = headroom::ensure_free(growth.saturating_mul(1 + self.timings), &self.script);
            is_free.with_context(|| self.source.to_owned())?;
            trial.run(self.source, &self.batch)?;
        }
        self.batch.ticks.clear();
        Ok(())
    }
}

impl Figures {
    fn new(score: Score, updates: u64, seconds: f64) -> Self {
        let Score { packets, bytes, encoding, decoding, worst_error } = score;
        Self {
            packets,
            bytes,
            bytes_per_update: bytes as f64 / updates as f64,
            kbit_per_second: (seconds > 0.0).then(|| bytes as f64 * 8.0 / 1000.0 / seconds),
            encode_ns: encoding.as_nanos() as f64 / updates as f64,
            decode_ns: decoding.as_nanos() as f64 / updates as f64,
            worst_error,
        }
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, updates, seconds, ack_delay_ms, loss_percent, .. } = self;
        writeln!(
            f,
            "{source}: {updates} updates in {seconds:.1} s, ack delay {ack_delay_ms} ms, loss {loss_percent}%\n"
        )?;
        writeln!(
            f,
            "{:18}{:>10}{:>10}{:>11}{:>11}{:^40}",
            "", "bytes per", "", "encode ns", "decode ns", "worst error"
        )?;
        write!(f, "{:18}{:>10}{:>10}{:>11}{:>11}", "codec", "update", "kbit/s", "per update", "per update")?;
        write!(f, "{:>10}{:>10}{:>10}{:>10}", "position", "rotation", "velocity", "spin")?;
        for (name, figures) in &self.codecs {
            let Figures { bytes_per_update, encode_ns, decode_ns, worst_error: worst, .. } = figures;
            let rate = figures.kbit_per_second.map_or("-".into(), |rate| format!("{rate:.1}"));
            write!(f, "\n{name:18}{bytes_per_update:10.2} {rate:>9} {encode_ns:10.1} {decode_ns:10.1}")?;
            for error in [worst.position, worst.rotation, worst.linear_velocity, worst.angular_velocity] {
                if error == 0.0 { write!(f, "{:>10}", 0)? } else { write!(f, " {error:9.6}")? }
            }
        }
        self.suggestion.as_ref().map_or(Ok(()), |suggestion| write!(f, "\n\n{suggestion}"))
    }
}

fn in_order<S: Serializer>(codecs: &[(&str, Figures)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(codecs.iter().map(|(name, figures)| (name, figures)))
}
