//! How far replicas are from their owners, what that costs, and how they end up.

use std::collections::VecDeque;
use std::time::Duration;

use glam::Vec3;
use serde::Serialize;
use snapwire::Timestamp;
use snapwire::correct::CorrectionOutcome;

use super::observe::{Seen, Truth};
use super::time::TICK_RATE;

/// Errors count from this tick on, which leaves the stream half a second to open.
pub const FIRST_MEASURED_TICK: u32 = TICK_RATE / 2;

/// Gathers the errors and outcomes of one or more peers' replicas.
#[derive(Default)]
pub struct Meter {
    pub error: Distribution,
    pub step_error: Distribution,
    /// In degrees.
    pub rotation_error: Distribution,
    pub outcomes: Outcomes,
    /// By peer and body: the drawn position less the owner's, a tick ago.
    offsets: Vec<Vec<Option<Vec3>>>,
}

impl Meter {
    /// Call once per tick for each peer, with the worlds as they are at `tick`.
    pub fn observe(&mut self, tick: u32, peer: usize, truth: &[Option<Truth>], seen: &[Option<Seen>]) {
        self.offsets.resize(self.offsets.len().max(peer + 1), Vec::new());
        self.offsets[peer].resize(truth.len(), None);
        self.outcomes.count(seen);
        for ((truth, seen), earlier) in truth.iter().zip(seen).zip(&mut self.offsets[peer]) {
            let (Some(truth), Some(seen)) = (truth, seen) else {
                *earlier = None;
                continue;
            };
            let offset = seen.motion.pose.position - truth.motion.pose.position;
            let earlier = earlier.replace(offset);
            if tick > FIRST_MEASURED_TICK && truth.motion.is_moving() {
                self.error.add(offset.length());
                let turn = seen.motion.pose.rotation * truth.motion.pose.rotation.conjugate();
                self.rotation_error.add(2.0 * turn.xyz().length().atan2(turn.w.abs()).to_degrees());
                if let Some(earlier) = earlier {
                    self.step_error.add(offset.distance(earlier));
                }
            }
        }
    }
}

/// Magnitudes, in memory that does not grow with the run. Percentiles are right to 0.05%.
#[derive(Default)]
pub struct Distribution {
    /// Indexed by a value's exponent and the top ten bits of its mantissa.
    buckets: Vec<u64>,
    count: u64,
    sum: f64,
}

/// Each figure is `None` if nothing moved.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub mean: Option<f32>,
    pub p95: Option<f32>,
    pub p99: Option<f32>,
}

/// A figure as tables show it.
pub fn figure(value: Option<f32>) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.2}"))
}

impl Distribution {
    const DROPPED_BITS: u32 = 13;

    pub fn add(&mut self, length: f32) {
        let bucket =
            ((length.abs().to_bits() + (1 << (Self::DROPPED_BITS - 1))) >> Self::DROPPED_BITS) as usize;
        self.buckets.resize(self.buckets.len().max(bucket + 1), 0);
        self.buckets[bucket] += 1;
        self.count += 1;
        self.sum += f64::from(length);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn spread(&self) -> Spread {
        let mean = (self.count > 0).then(|| (self.sum / self.count as f64) as f32);
        Spread { mean, p95: self.percentile(95), p99: self.percentile(99) }
    }

    fn percentile(&self, percent: u64) -> Option<f32> {
        let mut below = 0;
        let bucket = self.buckets.iter().position(|count| {
            below += count;
            below * 100 >= self.count * percent
        })?;
        Some(f32::from_bits((bucket as u32) << Self::DROPPED_BITS))
    }
}

/// How often correctors gave each outcome.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Outcomes {
    pub none: u64,
    pub blend: u64,
    pub snap: u64,
    pub sleep: u64,
    pub coast: u64,
}

impl Outcomes {
    pub fn count(&mut self, seen: &[Option<Seen>]) {
        for correction in seen.iter().filter_map(|seen| seen.as_ref()?.correction.as_ref()) {
            *match correction.outcome {
                CorrectionOutcome::Blend => &mut self.blend,
                CorrectionOutcome::Snap => &mut self.snap,
                CorrectionOutcome::Sleep => &mut self.sleep,
                CorrectionOutcome::Coast => &mut self.coast,
                _ => &mut self.none,
            } += 1;
        }
    }
}

/// The bytes that go one way between two peers, without UDP and IP headers.
#[derive(Default)]
pub struct Traffic {
    pub bytes: u64,
    /// The most bytes within any one second.
    pub peak: u64,
    last_second: VecDeque<(Timestamp, u64)>,
    in_last_second: u64,
}

impl Traffic {
    pub fn add(&mut self, now: Timestamp, bytes: usize) {
        let is_old = |(sent, _): &mut (Timestamp, u64)| now.since(*sent) >= Duration::from_secs(1);
        while let Some((_, old)) = self.last_second.pop_front_if(is_old) {
            self.in_last_second -= old;
        }
        self.last_second.push_back((now, bytes as u64));
        self.in_last_second += bytes as u64;
        self.bytes += bytes as u64;
        self.peak = self.peak.max(self.in_last_second);
    }
}

pub fn kbits_per_second(bytes: u64, ticks: u32) -> f64 {
    (bytes * 8 * u64::from(TICK_RATE)) as f64 / (f64::from(ticks) * 1000.0)
}

/// How the replicas stand once the scene has been left to come to rest.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Settled {
    pub max_error_m: f32,
    /// Replicas that are awake.
    pub awake: usize,
    /// Bodies that are awake on their owner, which means that the scene never came to rest.
    pub owner_awake: usize,
    /// Only for rooms.
    #[serde(flatten)]
    pub ownership: Option<Ownership>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Ownership {
    pub unowned: usize,
    pub disputed: usize,
}

impl Settled {
    /// Takes in one more peer's replicas.
    pub fn include(&mut self, truth: &[Option<Truth>], seen: &[Option<Seen>]) {
        self.owner_awake = truth.iter().flatten().filter(|truth| !truth.motion.asleep).count();
        for (truth, seen) in truth.iter().zip(seen).filter_map(|(truth, seen)| truth.zip(*seen)) {
            let error = seen.motion.pose.position.distance(truth.motion.pose.position);
            self.max_error_m = std::cmp::max_by(self.max_error_m, error.abs(), f32::total_cmp);
            self.awake += usize::from(!seen.motion.asleep);
        }
    }
}

/// Leaves a scene to come to rest. `step` advances it by a tick without its script, and says whether
/// every owner's body sleeps and has been delivered. That has to last two seconds; the wait ends after a
/// minute in any case.
pub fn settle(mut step: impl FnMut() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    let mut quiet_ticks = 0;
    for _ in 0..60 * TICK_RATE {
        quiet_ticks = if step()? { quiet_ticks + 1 } else { 0 };
        if quiet_ticks == 2 * TICK_RATE {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::motion::{Motion, Pose};

    fn at(x: f32, speed: f32) -> Motion {
        let pose = Pose { position: Vec3::X * x, ..Pose::default() };
        Motion { pose, velocity: Vec3::X * speed, ..Motion::default() }
    }

    #[test]
    fn errors_count_for_moving_bodies_after_the_first_half_second() {
        let mut meter = Meter::default();
        for tick in 1..=130 {
            // The first replica falls behind by a centimetre a tick; the second is far off but still.
            let truth = [at(tick as f32, 1.0), at(0.0, 0.04)].map(|motion| Some(Truth { motion, owner: 0 }));
            let seen = [at(tick as f32 * 0.99, 1.0), at(9.0, 0.0)];
            meter.observe(tick, 0, &truth, &seen.map(|motion| Some(Seen { motion, ..Seen::default() })));
        }
        let (error, step) = (meter.error.spread(), meter.step_error.spread());
        for (found, expected) in
            [(error.mean, 0.805), (error.p95, 1.25), (error.p99, 1.29), (step.mean, 0.01)]
        {
            assert!((found.unwrap() / expected - 1.0).abs() < 1e-3, "{found:?} for {expected}");
        }
    }

    #[test]
    fn the_peak_is_that_of_any_second_not_only_whole_ones() {
        let mut traffic = Traffic::default();
        for (millis, bytes) in [(0, 10), (900, 100), (1100, 100), (1900, 50)] {
            traffic.add(Timestamp::from_millis(millis), bytes);
        }
        assert_eq!((traffic.bytes, traffic.peak), (260, 200));
    }
}
