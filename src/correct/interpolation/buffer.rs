use std::collections::VecDeque;

use glam::Vec3;

use crate::correct::feed::Feed;
use crate::correct::kinematics::Kinematics;
use crate::correct::rotation::{rotated, turn};

/// Enough for the longest default delay at 240 snapshots a second.
const CAPACITY: usize = 256;

/// The snapshots that playback still needs. Times are seconds after the capture of the latest.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffer {
    keys: VecDeque<(f64, Kinematics)>,
}

impl Buffer {
    pub fn latest(&self) -> Option<&Kinematics> {
        self.keys.back().map(|(_, motion)| motion)
    }

    pub fn restart(&mut self, motion: Kinematics) {
        self.keys.clear();
        self.keys.push_back((0.0, motion));
    }

    pub fn replace_latest(&mut self, motion: Kinematics) {
        self.keys.pop_back();
        self.keys.push_back((0.0, motion));
    }

    /// Adds a snapshot `gap` seconds after the latest. With `travel`, the body stays where it was until
    /// that long before the new one.
    pub fn push(&mut self, motion: Kinematics, gap: f32, travel: Option<f32>) {
        self.keys.drain(..self.keys.len().saturating_sub(CAPACITY - 2));
        self.keys.iter_mut().for_each(|(time, _)| *time -= f64::from(gap));
        if let Some((&rest, travel)) = self.latest().zip(travel.filter(|&travel| travel < gap)) {
            self.keys.push_back((-f64::from(travel), rest));
        }
        self.keys.push_back((0.0, motion));
    }

    pub fn discard_before(&mut self, time: f64) {
        while self.keys.get(1).is_some_and(|&(next, _)| next <= time) {
            self.keys.pop_front();
        }
    }

    pub fn at(&self, time: f64, max_extrapolation: f32, feed: &Feed) -> Option<Kinematics> {
        let next = self.keys.partition_point(|&(key, _)| key <= time);
        match (next.checked_sub(1).map(|last| self.keys[last]), self.keys.get(next)) {
            (Some((start, from)), Some((end, to))) => {
                Some(between(&from, to, (time - start) as f32, (end - start) as f32, feed))
            }
            (Some((_, last)), None) => {
                let ahead = last.advanced((time as f32).min(max_extrapolation), Vec3::ZERO);
                Some(if time as f32 > max_extrapolation { ahead.stopped() } else { ahead })
            }
            (None, first) => first.map(|(_, first)| first.stopped()),
        }
    }
}

/// A cubic through both snapshots' velocities, or a straight line where the stream has none.
fn between(from: &Kinematics, to: &Kinematics, time: f32, span: f32, feed: &Feed) -> Kinematics {
    let share = time / span;
    let chord = to.position - from.position;
    let mut position = from.position + chord * share;
    if feed.has_linear() && (from.linear, to.linear) != (Vec3::ZERO, Vec3::ZERO) {
        // Beyond three chords, a cubic from or to a standstill would swing past it.
        let stands = from.linear == Vec3::ZERO || to.linear == Vec3::ZERO;
        let longest = if stands { 3.0 * chord.length().max(0.0) } else { f32::INFINITY };
        let [start, end] = [from, to].map(|key| (key.linear * span).clamp_length_max(longest));
        let bend = (start - chord).lerp(chord - end, share);
        position += bend * (share * (1.0 - share));
    }
    // Each end spins toward the middle, so that more than half a turn between snapshots goes the right way.
    let spin = |key: &Kinematics, time: f32| {
        if feed.has_angular() { rotated(key.rotation, key.angular * time) } else { key.rotation }
    };
    let rotation = turn(spin(from, time), spin(to, time - span), share);
    Kinematics { position, rotation, linear: chord / span, angular: from.angular.lerp(to.angular, share) }
}
