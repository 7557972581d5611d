use std::collections::VecDeque;

use glam::Vec3;

use crate::correct::kinematics::Kinematics;
use crate::correct::rotation::turn;

/// The most states kept per body. Ticks too short to span the window with these are thinned out.
const CAPACITY: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub time: f64,
    pub state: Kinematics,
}

/// The replica's recent states, oldest first. The last is the present.
#[derive(Clone, Debug, Default)]
pub(super) struct Trail {
    samples: VecDeque<Sample>,
    /// Whether the body slept until the first sample, which then stands for all earlier times.
    slept_before: bool,
}

impl Trail {
    pub fn clear(&mut self) {
        self.samples.clear();
        self.slept_before = false;
    }

    pub fn record(&mut self, time: f64, state: Kinematics, asleep: bool, window: f64) {
        if asleep {
            self.samples.clear();
            self.slept_before = true;
        }
        let spacing = window / (CAPACITY - 2) as f64;
        let mut recent = self.samples.iter().rev().map(|sample| sample.time);
        let (last, before) = (recent.next(), recent.next());
        let crowded = last.zip(before).is_some_and(|(last, before)| last - before < spacing);
        if crowded || last == Some(time) {
            self.samples.pop_back();
        }
        while self.samples.len() >= CAPACITY
            || self.samples.get(1).is_some_and(|next| next.time < time - window)
        {
            self.samples.pop_front();
            self.slept_before = false;
        }
        self.samples.push_back(Sample { time, state });
    }

    /// The state at `time`, if the trail reaches back that far.
    ///
    /// A bounce happens at some unknown moment within its step. So across a change of velocity above
    /// `bounce`, the answer is the velocity on the way that is nearest to `expected`.
    pub fn at(&self, time: f64, expected: Vec3, bounce: f32) -> Option<Kinematics> {
        let next = self.samples.partition_point(|sample| sample.time <= time);
        let Some(from) = next.checked_sub(1).map(|last| self.samples[last]) else {
            return self.samples.front().filter(|_| self.slept_before).map(|first| first.state);
        };
        let Some(to) = self.samples.get(next) else { return Some(from.state) };
        let share = ((time - from.time) / (to.time - from.time)) as f32;
        let (from, to) = (from.state, to.state);
        let change = to.linear - from.linear;
        let velocity_share = if change.length() > bounce {
            ((expected - from.linear).dot(change) / change.length_squared()).clamp(0.0, 1.0)
        } else {
            share
        };
        Some(Kinematics {
            position: from.position.lerp(to.position, share),
            rotation: turn(from.rotation, to.rotation, share),
            linear: from.linear.lerp(to.linear, velocity_share),
            angular: from.angular.lerp(to.angular, velocity_share),
        })
    }

    /// Starts the trail at `first`, replaces each later state in turn, and returns the present one.
    pub fn rewrite_from(
        &mut self,
        first: Sample,
        mut rewrite: impl FnMut(Sample) -> Kinematics,
    ) -> Kinematics {
        let later = self.samples.partition_point(|sample| sample.time <= first.time);
        // A full trail always drops an entry, so that `first` fits.
        self.samples.drain(..later.max(self.samples.len() / CAPACITY));
        self.samples.iter_mut().for_each(|sample| sample.state = rewrite(*sample));
        self.samples.push_front(first);
        self.slept_before = false;
        self.samples.back().unwrap_or(&first).state
    }

    pub fn amend_latest(&mut self, state: Kinematics) {
        if let Some(latest) = self.samples.back_mut() {
            latest.state = state;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_the_window_is_covered_at_any_tick_rate() {
        for hertz in [20, 60, 144, 10_000] {
            let mut trail = Trail::default();
            for tick in 0..=2 * hertz {
                let time = f64::from(tick) / f64::from(hertz);
                let state = Kinematics { position: Vec3::X * time as f32, ..Kinematics::default() };
                trail.record(time, state, false, 0.5);
            }
            let past = trail.at(1.51, Vec3::ZERO, 1.0).expect("within the window");
            assert!((past.position.x - 1.51).abs() < 1e-5, "{hertz} Hz");
            assert!(trail.at(1.4, Vec3::ZERO, 1.0).is_none(), "{hertz} Hz");

            for older in 1..200 {
                trail.rewrite_from(Sample { time: -f64::from(older), state: past }, |sample| sample.state);
            }
            assert!(trail.samples.capacity() <= CAPACITY, "{hertz} Hz");
        }
    }
}
