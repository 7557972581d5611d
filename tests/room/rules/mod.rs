//! The five rules of correction, as seeded properties of rooms on Rapier, while bodies change owner and parent.
//!
//! `SNAPWIRE_SEEDS=500 cargo test --release --features cli --test room rules` tries more seeds.

// `d2` and `d3` compile the same files, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

mod d2;
mod d3;
mod seeds;
