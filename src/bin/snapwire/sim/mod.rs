//! The commands that run physics scenes.

mod corrector;
mod layout;
mod metrics;
mod motion;
mod numbers;
mod observe;
mod pair;
mod queue;
mod record;
mod report;
mod sandbox;
mod scene;
mod setup;
mod simulate;
mod summary;
mod time;
mod world;

pub use record::record_scene;

/// The name of the peer that simulates a scene.
const OWNER: &str = "host";

#[derive(clap::Subcommand)]
pub enum Command {
    Record(record::Record),
    Simulate(Box<simulate::Simulate>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Record(record) => record.run(),
            Self::Simulate(simulate) => simulate.run(),
        }
    }
}

/// A choice as it is spelt on the command line.
fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
