//! Rooms over simulated networks, a module for each situation.

mod attachment;
#[cfg(all(feature = "rapier2d", feature = "rapier3d"))]
mod bodies;
mod body_kinds;
mod broken_links;
mod chaos;
mod churn;
mod clock_changes;
mod clocks;
#[cfg(feature = "rapier3d")]
mod contacts;
mod fields;
#[cfg(all(feature = "rapier2d", feature = "rapier3d"))]
mod game;
mod grabbing;
mod joining;
mod large;
mod leaving;
mod limits;
mod links;
mod messages;
mod misbehaviour;
mod net;
#[cfg(feature = "rapier3d")]
mod rapier;
#[cfg(feature = "rapier2d")]
mod rapier2d;
mod replays;
#[cfg(all(feature = "rapier2d", feature = "rapier3d"))]
mod rules;
#[cfg(feature = "cli")]
mod sandbox;
mod saving;
mod scale;
mod scenarios;
mod teleports;
mod upgrading;
mod wire;
