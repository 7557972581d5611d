//! Finds out whether a body is a link of an articulation, where the body itself cannot say.
//!
//! Rapier panics if a link is kinematic during a step, and ignores the velocity that a link is given. So the
//! body first makes one step as a dynamic body that nothing can push, at a tiny velocity of its own. If it
//! keeps that velocity, it is no link.

use std::hash::{BuildHasher, Hash};

use glam::Vec3;
use rustc_hash::FxBuildHasher;

use crate::state::AxisLocks;

/// The seconds for which a link is believed to stay one.
const PATIENCE: f32 = 2.0;
/// The length of the trial's move, as a share of the deadzone.
const STRIDE: f32 = 0.005;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Probe {
    #[default]
    Idle,
    Running(Trial),
    FoundLink {
        seconds_left: f32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Trial {
    pub start: Vec3,
    pub velocity: Vec3,
    /// The locks to give back.
    pub locks: AxisLocks,
}

impl Trial {
    /// The direction depends on the position, so that the links of one articulation get different ones.
    pub fn new(start: Vec3, locks: AxisLocks, deadzone: f32, dt: f32, is_planar: bool) -> Self {
        let direction = direction_from(start.to_array().map(f32::to_bits), is_planar);
        let rounding = start.abs().max_element().max(1.0) * f32::EPSILON;
        let speed = (STRIDE * deadzone).max(16.0 * rounding) / dt.max(1e-3);
        Self { start, velocity: direction * speed, locks }
    }

    /// Whether the body is a link, or `None` if the world has not been stepped yet.
    pub fn found_link(&self, position: Vec3, velocity: Vec3) -> Option<bool> {
        // Damping may have slowed it, but cannot have turned it.
        let is_parallel = velocity.normalize_or_zero().distance(self.velocity.normalize_or_zero()) < 1e-5;
        let is_kept = is_parallel && velocity.length() <= self.velocity.length() * 1.001;
        if is_kept && position == self.start { None } else { Some(!is_kept) }
    }
}

impl Probe {
    pub const LINK: Self = Self::FoundLink { seconds_left: PATIENCE };

    pub fn after(self, seconds: f32) -> Self {
        match self {
            Self::FoundLink { seconds_left } if seconds_left > seconds => {
                Self::FoundLink { seconds_left: seconds_left - seconds }
            }
            Self::FoundLink { .. } => Self::Idle,
            other => other,
        }
    }
}

fn direction_from(seed: impl Hash, is_planar: bool) -> Vec3 {
    let mut random = fastrand::Rng::with_seed(FxBuildHasher.hash_one(seed));
    let [x, y, z] = [(); 3].map(|()| 0.5 + random.f32());
    Vec3::new(x, y, if is_planar { 0.0 } else { z }).normalize()
}
