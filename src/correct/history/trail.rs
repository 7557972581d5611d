//! What the engine did with the replica, step by step. Corrections lie between the steps, and never change one.

use std::collections::VecDeque;

use glam::Vec3;

use crate::correct::kinematics::Kinematics;
use crate::correct::rotation::{rotated, rotation_between, turn};

/// The most steps kept per body. Ticks too short to span the window with these are merged.
const CAPACITY: usize = 64;

/// The engine took the body `from` one state `to` another, in the `span` of seconds up to `end`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub end: f64,
    pub span: f32,
    pub from: Kinematics,
    pub to: Kinematics,
    /// Whether the velocity changed all at once, rather than by a force that was acting already.
    pub is_bounce: bool,
}

impl Step {
    pub fn acceleration(&self) -> Vec3 {
        (self.to.linear - self.from.linear) / self.span
    }

    /// What is left of it after `time`.
    ///
    /// A bounce happens at some unknown moment within its step. So across one, the velocity at `time` is the
    /// one on the way that is nearest to `expected`.
    pub fn after(&self, time: f64, expected: Vec3) -> Self {
        let span = ((self.end - time) as f32).min(self.span);
        let share = 1.0 - span / self.span;
        let Self { from, to, .. } = *self;
        let change = to.linear - from.linear;
        let velocity_share = if self.is_bounce {
            ((expected - from.linear).dot(change) / change.length_squared()).clamp(0.0, 1.0)
        } else {
            share
        };
        let from = Kinematics {
            position: from.position.lerp(to.position, share),
            rotation: turn(from.rotation, to.rotation, share),
            linear: from.linear.lerp(to.linear, velocity_share),
            angular: from.angular.lerp(to.angular, velocity_share),
        };
        Self { span, from, ..*self }
    }

    /// One step that does what this and the `next` did, without the correction between them.
    fn merged(&self, next: &Self) -> Self {
        let from = Kinematics {
            position: self.from.position + (next.from.position - self.to.position),
            rotation: rotated(self.from.rotation, rotation_between(self.to.rotation, next.from.rotation)),
            linear: self.from.linear + (next.from.linear - self.to.linear),
            angular: self.from.angular + (next.from.angular - self.to.angular),
        };
        let lead = (next.from.linear - self.to.linear) * self.span;
        Self {
            span: self.span + next.span,
            is_bounce: self.is_bounce || next.is_bounce,
            from: Kinematics { position: from.position - lead, ..from },
            ..*next
        }
    }
}

/// Oldest first.
#[derive(Clone, Debug, Default)]
pub(super) struct Trail {
    steps: VecDeque<Step>,
}

impl Trail {
    pub fn clear(&mut self) {
        self.steps.clear();
    }

    /// The body has lain still for all of the `window`.
    pub fn rest(&mut self, now: f64, state: Kinematics, window: f32) {
        self.steps.clear();
        self.steps.push_back(Step { end: now, span: window, from: state, to: state, is_bounce: false });
    }

    pub fn push(&mut self, step: Step, window: f32) {
        if let Some(last) = self.steps.back_mut().filter(|last| last.span < window / (CAPACITY - 2) as f32) {
            *last = last.merged(&step);
            return;
        }
        while self.steps.len() >= CAPACITY
            || self.steps.front().is_some_and(|first| first.end < step.end - f64::from(window))
        {
            self.steps.pop_front();
        }
        self.steps.push_back(step);
    }

    /// Drops the steps that end before `time`, but never the latest.
    pub fn discard_before(&mut self, time: f64) {
        while self.steps.len() > 1 && self.steps.pop_front_if(|step| step.end < time).is_some() {}
    }

    pub fn latest(&self) -> Option<&Step> {
        self.steps.back()
    }

    /// The steps that end after `time`.
    pub fn since(&self, time: f64) -> impl Iterator<Item = &Step> {
        self.steps.range(self.steps.partition_point(|step| step.end <= time + 1e-6)..)
    }

    /// The engine's mean acceleration between two times, if the trail covers them.
    pub fn mean_acceleration(&self, start: f64, end: f64) -> Option<Vec3> {
        let (mut change, mut covered) = (Vec3::ZERO, 0.0);
        for step in self.since(start) {
            let overlap = (step.end.min(end) - (step.end - f64::from(step.span)).max(start)) as f32;
            if overlap <= 0.0 {
                break;
            }
            change += step.acceleration() * overlap;
            covered += overlap;
        }
        (covered > 0.5 * (end - start) as f32).then(|| change / covered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_the_window_is_covered_at_any_tick_rate() {
        for hertz in [20, 60, 144, 10_000] {
            let mut trail = Trail::default();
            let at = |tick: i32| Kinematics {
                position: Vec3::X * tick as f32 / hertz as f32,
                ..Default::default()
            };
            for tick in 1..=2 * hertz {
                let end = f64::from(tick) / f64::from(hertz);
                trail.push(
                    Step {
                        end,
                        span: 1.0 / hertz as f32,
                        from: at(tick - 1),
                        to: at(tick),
                        is_bounce: false,
                    },
                    0.5,
                );
            }
            let past = trail.since(1.51).next().expect("a step").after(1.51, Vec3::ZERO).from;
            assert!((past.position.x - 1.51).abs() < 1e-5, "{hertz} Hz");
            assert!(trail.mean_acceleration(1.3, 1.4).is_none(), "{hertz} Hz");
            assert!(trail.steps.capacity() <= CAPACITY, "{hertz} Hz");
        }
    }
}
