//! Runs a client's own part of the world ahead of the server, and replays it when the server disagrees.

mod bystanders;
mod mismatch;
mod prediction;
mod replay;
mod settings;
mod simulation;
mod track;

pub use prediction::Prediction;
pub use settings::PredictionSettings;
pub use simulation::{Simulation, Tick};
