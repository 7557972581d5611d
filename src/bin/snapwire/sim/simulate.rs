//! `snapwire simulate`: replicas follow their owner over a bad network.

use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::corrector::Corrector;
use super::report::Report;
use super::scene::SceneName;
use super::setup::Setup;
use super::{pair, players, sandbox, summary};
use crate::output::{Output, ensure_distinct, print};

/// Runs a scene on an owner and a replica, over a simulated network, and measures the replica
#[derive(clap::Args)]
#[command(mut_args = super::numbers::accept_minus)]
pub struct Simulate {
    /// The scene to run
    #[arg(long, default_value = "balls")]
    scene: Stage,
    /// How many peers share the sandbox [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=16))]
    peers: Option<u8>,
    /// Link the sandbox's peers through the first, which relays, rather than each to each
    #[arg(long)]
    star: bool,
    /// How replicas of rigid bodies follow; characters always blend [default: history]
    #[arg(long)]
    corrector: Option<Correctors>,
    /// Keep the players' input from the replica or the other players, to see what forwarding it is worth
    #[arg(long)]
    no_input: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: Setup,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let path = self.setup.report.as_deref();
        for output in path.into_iter().chain([Path::new("-")]) {
            ensure_distinct(self.setup.profile.as_deref(), output)?;
        }
        let is_room = self.peers.is_some() || self.star;
        ensure!(!is_room || self.scene == Stage::Sandbox, "--peers and --star need --scene sandbox");
        // Opened first, so that a bad path does not cost a whole run.
        let page = path.map(Output::create).transpose()?;
        let takes_stdout = page.as_ref().is_some_and(Output::is_stdout);
        ensure!(!takes_stdout, "--report needs a file: the figures go to standard output");
        let Results { rows, json, report } = self.simulate()?;
        let table = summary::table(&rows);
        if let (Some(mut page), Some(report)) = (page, report) {
            page.write_all(report.into_html(rows)?.as_bytes())?;
            page.commit()?;
        }
        print(if self.json { json } else { table })
    }

    fn simulate(&self) -> Result<Results> {
        let correctors = self.corrector.map_or(&[Corrector::History][..], |chosen| chosen.0);
        let party = sandbox::Party { peers: self.peers.unwrap_or(4).into(), is_star: self.star };
        let (summaries, report) = match self.scene {
            Stage::Scene(SceneName::Cars) => return self.simulate_players(),
            Stage::Scene(scene) => pair::run(&self.setup, scene, correctors, !self.no_input)?,
            Stage::Sandbox => sandbox::run(&self.setup, party, correctors)?,
        };
        let json = summary::json(&summaries, correctors.len() > 1)?;
        Ok(Results { rows: summary::rows(&summaries), json, report })
    }

    fn simulate_players(&self) -> Result<Results> {
        ensure!(
            self.corrector.is_none(),
            "--corrector does not apply to --scene cars, whose bodies are all predicted; try --scene derby"
        );
        let (summary, report) = players::run(&self.setup, !self.no_input)?;
        Ok(Results { rows: summary.rows(), json: serde_json::to_string(&summary)?, report })
    }
}

/// The figures of a run in each of their forms.
struct Results {
    rows: Vec<Vec<String>>,
    json: String,
    report: Option<Report>,
}

/// A scene that can also be recorded, or the sandbox.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Scene(SceneName),
    Sandbox,
}

impl ValueEnum for Stage {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Stage>> = LazyLock::new(|| {
            SceneName::value_variants().iter().copied().map(Stage::Scene).chain([Stage::Sandbox]).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Scene(scene) => scene.to_possible_value(),
            Self::Sandbox => Some(
                PossibleValue::new("sandbox").help("A room of peers who grab, throw, join, leave and crash"),
            ),
        }
    }
}

/// One corrector, or all of them side by side.
#[derive(Clone, Copy)]
struct Correctors(&'static [Corrector]);

impl ValueEnum for Correctors {
    fn value_variants<'a>() -> &'a [Self] {
        use Corrector::{Blend, Forecast, History, Interpolate};
        &[
            Self(&[Blend]),
            Self(&[Forecast]),
            Self(&[Corrector::ForecastAlways]),
            Self(&[History]),
            Self(&[Interpolate]),
            Self(&[Blend, Forecast, History, Interpolate]),
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self.0 {
            [only] => only.to_possible_value(),
            _ => Some(PossibleValue::new("all").help("The four kinds side by side, on the same packets")),
        }
    }
}
