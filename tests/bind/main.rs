//! `StreamBinding` and `ClientBinding`, over real links. `d2` and `d3` run the same tests on each Rapier.
#![cfg(all(feature = "rapier2d", feature = "rapier3d"))]
#![allow(clippy::duplicate_mod)]

mod d2;
mod d3;
mod islands;
mod network;
mod table;
