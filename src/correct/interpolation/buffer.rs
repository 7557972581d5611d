use std::collections::VecDeque;

use glam::Vec3;

use super::curve;
use crate::correct::kinematics::Kinematics;

/// Enough for the longest default delay at 240 snapshots a second.
const CAPACITY: usize = 256;

#[derive(Clone, Copy, Debug)]
struct Key {
    time: f64,
    motion: Kinematics,
    /// The body jumped here, so no path leads to it.
    is_jump: bool,
}

/// The snapshots that playback still needs. Times are seconds after the capture of the latest.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffer {
    keys: VecDeque<Key>,
}

/// A point of the path.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub motion: Kinematics,
    /// Where the owner was last known to be, if this point is only a guess.
    pub guessed_from: Option<Vec3>,
    /// Whether guessing has run out, so that the body stands still in spite of its velocities.
    pub is_stranded: bool,
}

impl Buffer {
    pub fn latest(&self) -> Option<&Kinematics> {
        self.keys.back().map(|key| &key.motion)
    }

    /// The time of the first snapshot that is left.
    pub fn start(&self) -> f64 {
        self.keys.front().map_or(0.0, |key| key.time)
    }

    pub fn restart(&mut self, motion: Kinematics) {
        self.keys.clear();
        self.replace_latest(motion);
    }

    /// Has the path lead to the first snapshot in a straight line, from `time` on.
    pub fn extend_back(&mut self, time: f64) {
        if let Some(first) = self.keys.front().filter(|first| time < first.time) {
            let motion = first.motion.advanced((time - first.time) as f32, Vec3::ZERO);
            self.keys.push_front(Key { time, motion, is_jump: false });
        }
    }

    pub fn replace_latest(&mut self, motion: Kinematics) {
        let is_jump = self.keys.pop_back().is_some_and(|key| key.is_jump);
        self.keys.push_back(Key { time: 0.0, motion, is_jump });
    }

    /// Adds a snapshot `gap` seconds after the latest. With `travel`, the body stays where it was until
    /// that long before the new one.
    pub fn push(&mut self, motion: Kinematics, gap: f32, travel: Option<f32>, is_jump: bool) {
        self.keys.drain(..self.keys.len().saturating_sub(CAPACITY - 2));
        self.keys.iter_mut().for_each(|key| key.time -= f64::from(gap));
        if let Some((&rest, travel)) = self.latest().zip(travel.filter(|&travel| travel < gap)) {
            self.keys.push_back(Key { time: -f64::from(travel), motion: rest, is_jump: false });
        }
        self.keys.push_back(Key { time: 0.0, motion, is_jump });
    }

    /// Drops what playback has left behind by `time`, and returns whether a jump was among it.
    pub fn discard_before(&mut self, time: f64) -> bool {
        let mut has_jumped = false;
        while let Some(next) = self.keys.get(1).filter(|next| next.time <= time) {
            has_jumped |= next.is_jump;
            self.keys.pop_front();
        }
        has_jumped
    }

    /// `mask` is applied to both snapshots of an interval, to remove velocities that only came from the poses.
    pub fn at(
        &self,
        time: f64,
        max_extrapolation: f32,
        mask: impl Fn(&Kinematics) -> Kinematics,
    ) -> Option<Point> {
        let next = self.keys.partition_point(|key| key.time <= time);
        let known = |motion| Point { motion, guessed_from: None, is_stranded: false };
        let Some(from) = self.keys.get(next.wrapping_sub(1)) else {
            return self.keys.front().map(|first| Point { is_stranded: true, ..known(first.motion) });
        };
        let since = (time - from.time) as f32;
        Some(match self.keys.get(next).filter(|to| !to.is_jump) {
            Some(to) => {
                let span = (to.time - from.time) as f32;
                let motion = curve::between(&mask(&from.motion), &mask(&to.motion), since, span);
                // Where the body turned back between two snapshots, how far it got is a guess.
                let nearest = if since < 0.5 * span { from } else { to };
                let turns_back = (from.motion.linear * to.motion.linear).min_element() < 0.0;
                Point { guessed_from: turns_back.then_some(nearest.motion.position), ..known(motion) }
            }
            None if from.motion.is_still() => known(from.motion),
            None => Point {
                motion: from.motion.advanced(since.min(max_extrapolation), Vec3::ZERO),
                guessed_from: Some(from.motion.position),
                is_stranded: since > max_extrapolation,
            },
        })
    }
}
