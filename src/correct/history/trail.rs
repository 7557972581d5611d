use std::collections::VecDeque;

use crate::correct::kinematics::Kinematics;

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
    pub samples: VecDeque<Sample>,
    /// Whether the body slept until the first sample, which then stands for all earlier times.
    pub slept_before: bool,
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

    pub fn amend_latest(&mut self, state: Kinematics) {
        if let Some(latest) = self.samples.back_mut() {
            latest.state = state;
        }
    }
}
