//! Measures how often and how late a stream's snapshots come, which sets its one playback timeline.

use std::time::Duration;

use crate::state::Cadence;
use crate::world::{LastTick, Replica};

/// The weight of one tick's snapshots.
const GAIN: f32 = 0.08;
/// In seconds: the interval and the deviation that are assumed at first, and the longest interval that is no outage.
const USUAL_INTERVAL: f32 = 0.05;
const FIRST_DEVIATION: f32 = 0.02;
const LONGEST_INTERVAL: f32 = 1.0;
/// An entity without velocities counts as moving while its snapshots come more often than keep-alives do.
const LONGEST_INTERVAL_AT_REST: f32 = 0.45;
/// The share of their distance to the measured figures that those handed out cover per second. Playback
/// follows them, so they must not jump.
const SLEW_RATE: f32 = 2.0;

#[derive(Debug, Default)]
pub(super) struct CadenceMeter {
    measured: Option<Cadence>,
    current: Option<Cadence>,
    /// The lengths of the last tick and of this one.
    last_dt: f32,
    dt: f32,
    sums: Sums,
}

/// The snapshots that one tick was the first to see.
#[derive(Debug, Default)]
struct Sums {
    count: f32,
    interval: f32,
    lateness: f32,
    deviation: f32,
}

impl CadenceMeter {
    pub fn current(&self) -> Option<Cadence> {
        self.current
    }

    /// Until something has moved, the figures are those that the `send_rate` and the `round_trip` suggest.
    pub fn begin_tick(&mut self, dt: Duration, send_rate: Option<f32>, round_trip: Option<Duration>) {
        self.last_dt = std::mem::replace(&mut self.dt, dt.as_secs_f32());
        let Sums { count, interval, lateness, deviation } = std::mem::take(&mut self.sums);
        if count > 0.0 {
            let tick = Cadence {
                interval: interval / count,
                lateness: lateness / count,
                deviation: deviation / count,
            };
            self.measured = Some(toward(self.measured, tick, GAIN));
        }
        let expected = round_trip.map(|round_trip| {
            let interval = send_rate.map_or(USUAL_INTERVAL, f32::recip).min(LONGEST_INTERVAL);
            Cadence {
                interval,
                lateness: 0.5 * round_trip.as_secs_f32() + interval,
                deviation: FIRST_DEVIATION,
            }
        });
        let from = self.current.filter(|_| self.measured.is_some());
        self.current =
            self.measured.or(expected).map(|goal| toward(from, goal, (SLEW_RATE * self.dt).min(1.0)));
    }

    /// Call once for each replica that a tick lists.
    #[inline]
    pub fn observe(&mut self, replica: &mut Replica, age: Duration) {
        let (last, age) = (replica.last_tick, age.as_secs_f32());
        let interval = last.age + self.last_dt - age;
        // Only a new snapshot keeps the age from growing.
        if interval < 0.5 * self.last_dt && !replica.snap {
            replica.last_tick.age = age;
            return;
        }
        // A state at rest is dated from the stop, so the interval before it says nothing.
        let is_moving = !replica.state.is_at_rest();
        let is_steady =
            interval.max(last.interval) < (2.5 * interval.min(last.interval)).min(LONGEST_INTERVAL_AT_REST);
        let is_usual = if is_moving { last.was_moving || is_steady } else { is_steady && !last.was_moving };
        if is_usual && !replica.snap && interval <= LONGEST_INTERVAL && self.dt > 0.0 {
            self.add(interval, last.age);
        }
        replica.last_tick = LastTick { age, interval, was_moving: is_moving };
    }

    fn add(&mut self, interval: f32, lateness: f32) {
        let first = Cadence { interval, lateness, deviation: FIRST_DEVIATION };
        let usual = self.measured.unwrap_or(first);
        // An outage would leave the delay long for seconds, so one measurement counts for only so much.
        let error = (lateness - usual.lateness).min(0.05 + 4.0 * usual.deviation);
        self.sums.count += 1.0;
        self.sums.interval += interval;
        self.sums.lateness += usual.lateness + error;
        self.sums.deviation += if self.measured.is_some() { error.abs() } else { FIRST_DEVIATION };
    }
}

fn toward(from: Option<Cadence>, to: Cadence, share: f32) -> Cadence {
    let from = from.unwrap_or(to);
    let mix = |from: f32, to: f32| from + (to - from) * share;
    Cadence {
        interval: mix(from.interval, to.interval),
        lateness: mix(from.lateness, to.lateness),
        deviation: mix(from.deviation, to.deviation),
    }
}
