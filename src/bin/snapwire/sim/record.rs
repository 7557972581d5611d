//! `snapwire record`: a scene as its owner sees it, written as a trace.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use snapwire::json::Item;
use snapwire::{Attributes, NetState, Payload};

use super::names::{OWNER, name_of};
use super::numbers::{self, LONGEST_RUN};
use super::scene::{Scene, SceneName};
use super::time::{TICK_RATE, ticks_in, time_of};
use super::world;
use crate::trace::TraceWriter;

/// Runs a scene and writes its motion as a trace
#[derive(clap::Args)]
#[command(mut_args = super::numbers::accept_minus)]
pub struct Record {
    /// The scene to run
    #[arg(long)]
    scene: SceneName,
    /// How long it runs
    #[arg(long, default_value = "15", value_parser = numbers::run_length)]
    seconds: f64,
    /// Decides the layout and the kicks
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Lines per second; the physics always steps at 60 Hz
    #[arg(long, value_name = "HZ", default_value = "60", value_parser = numbers::rate)]
    rate: f64,
    /// The trace to write, gzipped if its name ends in .gz; - is standard output
    #[arg(default_value = "-")]
    output: PathBuf,
}

impl Record {
    pub fn run(self) -> Result<()> {
        let mut trace = TraceWriter::create(&self.output)?;
        record(self.scene, self.seconds, self.seed, self.rate, &mut |items| trace.write(items))?;
        trace.commit()
    }
}

/// Runs the scene of this name at 60 Hz. The first tick has every entity, later ones those that changed.
pub fn record_scene(
    name: &str,
    seconds: f64,
    seed: u64,
    each_tick: &mut dyn FnMut(&[Item]) -> Result<()>,
) -> Result<()> {
    let scene = SceneName::from_str(name, false).map_err(|_| {
        let names: Vec<String> = SceneName::value_variants().iter().map(name_of).collect();
        anyhow!("there is no scene {name:?}; the scenes are {}", names.join(", "))
    })?;
    ensure!(seconds > 0.0 && seconds <= LONGEST_RUN, "seconds must be above 0 and at most {LONGEST_RUN}");
    record(scene, seconds, seed, TICK_RATE.into(), each_tick)
}

fn record(
    scene: SceneName,
    seconds: f64,
    seed: u64,
    rate: f64,
    each_line: &mut dyn FnMut(&[Item]) -> Result<()>,
) -> Result<()> {
    let Scene { layout, mut script, .. } = scene.build(seed);
    let mut world = world::build(&layout);
    script.start(&mut *world);
    let mut written = vec![(NetState::Empty, None); layout.bodies.len()];
    let (mut lines, mut items) = (0, Vec::new());
    for tick in 0..ticks_in(seconds) {
        if f64::from(tick) * rate >= lines as f64 * f64::from(TICK_RATE) {
            lines += 1;
            items.clear();
            for (body, (spec, written)) in layout.bodies.iter().zip(&mut written).enumerate() {
                let (state, input) = (world.capture(body), world.input(body));
                if std::mem::replace(written, (state, input)) != (state, input) {
                    let mut attributes = Attributes::new(OWNER);
                    attributes.teleports = world.teleports(body);
                    attributes.input = input.as_ref().map(Payload::from_json).transpose()?;
                    items.push(Item::new(&spec.name, lines, time_of(tick), state, attributes));
                }
            }
            each_line(&items)?;
        }
        script.act(tick, &mut *world);
        world.step();
    }
    Ok(())
}
