//! The steps that a replica's prediction has taken lately.

use std::collections::VecDeque;

use super::engine::math::Vector;
use super::walker::{Input, PassiveMotion};

/// The most steps that are kept. It bounds the memory, and the work of one replay.
const MAX_STEPS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// When it began, on the replica's clock.
    pub time: f64,
    pub dt: f32,
    /// The walk that the game asked for.
    pub asked: Vector,
    /// The input that the prediction took, which a replay may have replaced.
    pub input: Input,
    pub from: Waypoint,
    pub to: Waypoint,
    pub passive: PassiveMotion,
}

#[derive(Clone, Copy, Debug)]
pub struct Waypoint {
    pub position: Vector,
    /// The velocity that it arrived with, without the ground's.
    pub velocity: Vector,
}

/// The prediction at some time in the past.
#[derive(Clone, Copy, Debug)]
pub struct Past {
    pub position: Vector,
    /// The velocities just before and after it, since the two clocks may be part of a step apart.
    pub velocities: [Vector; 2],
    /// How far the ground has carried it since.
    pub carried: Vector,
}

#[derive(Clone, Debug, Default)]
pub struct Trail {
    steps: VecDeque<Step>,
}

impl Step {
    /// How much of its length lies after this time.
    pub fn length_after(&self, time: f64) -> f32 {
        (self.dt - (time - self.time).max(0.0) as f32).max(0.0)
    }
}

impl Trail {
    pub fn push(&mut self, step: Step) {
        if self.steps.len() == MAX_STEPS {
            self.steps.pop_front();
        }
        self.steps.push_back(step);
    }

    /// Makes up steps like `like` back to this time, if the trail is younger than that.
    pub fn extend_back(&mut self, time: f64, like: Step) {
        let mut start = self.steps.front().map_or(like.time, |first| first.time);
        while start > time && self.steps.len() < MAX_STEPS {
            start -= f64::from(like.dt);
            self.steps.push_front(Step { time: start, ..like });
        }
    }

    /// The steps that end after this time. Time in which the game was paused has none.
    pub fn since(&self, time: f64) -> impl Iterator<Item = &Step> {
        self.steps.range(self.first_after(time)..)
    }

    pub fn since_mut(&mut self, time: f64) -> impl Iterator<Item = &mut Step> {
        self.steps.range_mut(self.first_after(time)..)
    }

    pub fn length_since(&self, time: f64) -> f32 {
        self.since(time).map(|step| step.length_after(time)).sum()
    }

    pub fn at(&self, time: f64) -> Option<Past> {
        self.steps.front().filter(|first| first.time - f64::from(first.dt) <= time)?;
        let step = self.since(time).next().or(self.steps.back())?;
        let carried =
            self.since(time).map(|step| step.passive.distance * (step.length_after(time) / step.dt));
        Some(Past {
            position: step.to.position.lerp(step.from.position, step.length_after(time) / step.dt),
            velocities: [step.from.velocity, step.to.velocity],
            carried: carried.sum(),
        })
    }

    fn first_after(&self, time: f64) -> usize {
        self.steps.iter().rposition(|step| step.length_after(time) == 0.0).map_or(0, |last| last + 1)
    }
}
