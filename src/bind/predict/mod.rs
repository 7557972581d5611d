//! Runs one set of rules on both ends: on the server, and ahead of it on a client, which replays when they disagree.

mod bystanders;
mod host;
mod mismatch;
mod movers;
mod prediction;
mod replay;
mod settings;
mod simulation;
mod tick;
mod track;

pub use host::Host;
pub use prediction::Prediction;
pub use settings::PredictionSettings;
pub use simulation::Simulation;
pub use tick::Tick;
