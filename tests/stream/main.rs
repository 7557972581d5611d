//! `Sender` and `Receiver`, through the public API.

mod allocation;
mod bad_input;
mod baselines;
mod budget;
mod chaos;
mod clock;
mod congestion;
mod foreign_peer;
mod input;
mod lifecycle;
mod memory;
mod mutation;
mod pacing;
mod peers;
mod polling;
mod precision;
mod relevance;
mod replays;
mod restarts;
mod silences;
mod soak;
mod statistics;
mod support;
mod tolerance;
