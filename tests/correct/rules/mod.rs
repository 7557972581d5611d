//! The five rules of correction, as seeded properties of whole streams on Rapier.
//!
//! `SNAPWIRE_SEEDS=500 cargo test --release --features cli --test correct rules` tries more seeds.

// `d2` and `d3` compile the same files, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

mod d2;
mod d3;
mod network;
