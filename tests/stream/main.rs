//! `Sender` and `Receiver`, through the public API.

mod allocation;
mod bad_input;
mod baselines;
mod budget;
mod chaos;
mod clock;
mod foreign_peer;
mod input;
mod lifecycle;
mod mutation;
mod pacing;
mod peers;
mod precision;
mod restarts;
mod silences;
mod soak;
mod statistics;
mod support;
mod tolerance;
