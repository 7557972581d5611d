//! The commands that run physics scenes.

mod corrector;
mod joints;
mod layout;
mod metrics;
mod motion;
mod names;
mod numbers;
mod observe;
mod pair;
mod players;
mod queue;
mod record;
mod report;
mod riders;
mod sandbox;
mod scene;
mod setup;
mod simulate;
mod summary;
mod time;
mod world;

pub use record::record_scene;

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
