//! Finds out whether a link is too thin, and how fast it can be fed. `docs/links.md` explains the rules.

mod controller;
mod delay;
mod limit;
mod loss;
mod pacer;

pub(crate) use controller::{Congestion, Listener, Pace};
