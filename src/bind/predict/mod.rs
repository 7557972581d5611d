//! Runs one set of rules on both ends: on the server, and ahead of it on a client, which replays when they disagree.

mod bystanders;
mod client;
mod mismatch;
mod movers;
mod replay;
mod server;
mod settings;
mod simulation;
mod tick;
mod track;

pub use client::ClientBinding;
pub use server::ServerBinding;
pub use settings::PredictionSettings;
pub use simulation::Simulation;
pub use tick::Tick;
