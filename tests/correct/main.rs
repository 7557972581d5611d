//! The correctors, on real Rapier wherever an engine matters.

#![cfg(all(feature = "rapier2d", feature = "rapier3d"))]

mod any_input;
mod character;
mod every_corrector;
mod forecast;
mod forecast_hooks;
mod forecast_impacts;
mod forecast_settings;
mod forecast_snaps;
mod history;
mod interpolation;
mod poses;
mod rig;
mod rules;
mod settings;
mod situations;
mod sleep;
mod spy;
