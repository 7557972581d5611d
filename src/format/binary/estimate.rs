//! Learns a world's gravity and stepping from a trickle of its motion. Only the sender runs this.

use std::ops::Range;

use super::physics::{Physics, UNITS_PER_SECOND};
use super::rates::{in_steps, velocity_step};
use crate::format::quantise::{Kind, Quantised, Quantiser, WireTime, round};

const PROBES: usize = 16;
const SAMPLES: usize = 160;
/// A sample spans about as long as a prediction does, in quarter milliseconds.
const SPAN: Range<i64> = 320..800;
/// The fixed rates of common engines, slowest first. Any other gets whole milliseconds.
const RATES: [f64; 11] = [30.0, 50.0, 60.0, 64.0, 72.0, 90.0, 100.0, 120.0, 125.0, 128.0, 240.0];

type Vector = [f64; 3];

/// An entity being watched.
#[derive(Clone, Copy, Debug)]
struct Probe {
    index: u32,
    state: Quantised,
    time: WireTime,
    /// Without velocities: the mean velocity of the span before, and that span's length.
    before: Option<(Vector, f64)>,
}

/// In position steps and seconds.
#[derive(Clone, Copy, Debug)]
struct Sample {
    elapsed: f64,
    moved: Vector,
    mean_velocity: Vector,
    gained: Vector,
    /// The share of its spin that the body lost, if it kept turning about the same axis.
    spin_lost: Option<f64>,
}

#[derive(Debug, Default)]
pub(crate) struct Estimator {
    pub physics: Physics,
    /// How fast a free body's spin dies down, per second.
    pub angular_damping: f64,
    /// The time between ticks, for a caller that wants to learn from slow ones too.
    pub tick: i64,
    probes: [Option<Probe>; PROBES],
    samples: Vec<Sample>,
    taken: usize,
    next_fit: usize,
    turn: usize,
    scratch: Vec<f64>,
    accelerations: Vec<Vector>,
}

impl Estimator {
    /// Looks at a few of the entities that `changed` this tick; `latest` gives an entity's newest state.
    pub fn observe<'a>(
        &mut self,
        quantiser: &Quantiser,
        now: WireTime,
        changed: &[u32],
        latest: impl Fn(u32) -> Option<(&'a Quantised, WireTime)>,
    ) {
        let span = SPAN.start..SPAN.end.max(self.tick + self.tick / 2);
        for slot in 0..PROBES.min(changed.len()) {
            let mut before = None;
            if self.probes[slot]
                .as_ref()
                .is_some_and(|probe| (0..SPAN.start).contains(&(now.0 - probe.time.0)))
            {
                continue;
            }
            if let Some(probe) = self.probes[slot] {
                let moved_on =
                    latest(probe.index).filter(|(_, time)| span.contains(&(time.0 - probe.time.0)));
                match moved_on {
                    Some((state, time)) => before = self.sample(quantiser, &probe, state, time),
                    None if span.contains(&(now.0 - probe.time.0)) => continue,
                    None => {}
                }
            }
            // A stride that is prime spreads the probes over the entities.
            self.turn = self.turn.wrapping_add(7919);
            let index = self.probes[slot]
                .filter(|_| before.is_some())
                .map_or(changed[self.turn % changed.len()], |p| p.index);
            let moving = latest(index).filter(|(state, _)| state.flags.kind() != Kind::Empty);
            self.probes[slot] = moving.map(|(&state, time)| Probe { index, state, time, before });
        }
        if self.taken >= self.next_fit.max(16) {
            // A world's physics rarely change, so the interval between fits grows.
            self.next_fit = self.taken + self.taken.min(8 * SAMPLES);
            self.fit();
        }
    }

    /// Returns what the probe has to remember if it needs a second span.
    fn sample(
        &mut self,
        quantiser: &Quantiser,
        probe: &Probe,
        state: &Quantised,
        time: WireTime,
    ) -> Option<(Vector, f64)> {
        let elapsed = (time.0 - probe.time.0) as f64 / 4000.0;
        let (moved, mean_velocity, mut gained) = motion_between(quantiser, &probe.state, state);
        if !quantiser.linear.is_sent() {
            let velocity = times(moved, 1.0 / elapsed);
            let Some((before, span)) = probe.before else { return Some((velocity, elapsed)) };
            gained = times(minus(velocity, before), 2.0 * elapsed / (elapsed + span));
        }
        let sample = Sample {
            elapsed,
            moved,
            mean_velocity,
            gained,
            spin_lost: spin_lost(quantiser, &probe.state, state),
        };
        self.samples.reserve_exact(SAMPLES - self.samples.len());
        match self.samples.get_mut(self.taken % SAMPLES) {
            Some(oldest) => *oldest = sample,
            None => self.samples.push(sample),
        }
        self.taken += 1;
        None
    }

    fn fit(&mut self) {
        self.scratch.reserve(SAMPLES.saturating_sub(self.scratch.len()));
        self.physics.step = self.fit_step().map_or(0, |step| round(step * UNITS_PER_SECOND * 256.0) as u32);
        let physics = self.physics;
        let rates = self.samples.iter().filter_map(|sample| {
            sample.spin_lost.map(|lost| lost / ((1.0 - 0.5 * lost) * sample.true_elapsed(&physics)))
        });
        self.angular_damping = median(rates, &mut self.scratch).unwrap_or(self.angular_damping);
        let Some(gravity) = self.fit_gravity() else { return };
        let old = physics.gravity.map(f64::from);
        // Each change costs a few bytes in several packets, so small ones are not worth making.
        if length(minus(gravity, old)) > 0.002 * length(gravity) {
            let noise = 0.005 * length(gravity);
            self.physics.gravity =
                gravity.map(|axis| if axis.abs() < noise { 0 } else { round(axis.clamp(-1e9, 1e9)) });
        }
        let leads = self.samples.iter().filter_map(|sample| {
            let elapsed = sample.true_elapsed(&physics);
            let falls = length(minus(times(sample.gained, 1.0 / elapsed), gravity)) < 0.1 * length(gravity);
            let ahead = minus(sample.moved, times(sample.mean_velocity, elapsed));
            (falls && sample.mean_velocity != [0.0; 3])
                .then(|| dot(ahead, sample.gained) / dot(sample.gained, sample.gained))
        });
        if let Some(lead) =
            median(leads, &mut self.scratch).map(|lead| round(lead.clamp(-0.03, 0.03) * UNITS_PER_SECOND))
            && (lead - i32::from(physics.lead)).abs() > 4
        {
            self.physics.lead = lead as i16;
        }
    }

    /// The engine's step, if the times that motion implies stray from the capture times.
    fn fit_step(&mut self) -> Option<f64> {
        // Only fast, smooth motion gives a good estimate of the elapsed time.
        let smooth = |sample: &&Sample| {
            let speed = length(sample.mean_velocity);
            speed > 2000.0 && length(sample.gained) < 0.15 * speed
        };
        let clocks = || self.samples.iter().filter(smooth);
        let along = clocks().map(|s| (s.implied_elapsed() - s.elapsed).abs() * length(s.mean_velocity));
        let across = clocks().map(|s| length(minus(s.moved, times(s.mean_velocity, s.implied_elapsed()))));
        if mean(along)? < 4.0 * mean(across)? + 4.0 {
            return None;
        }
        let fits = |rate: &&f64| {
            let off = clocks()
                .map(|s| s.implied_elapsed() * **rate)
                .map(|steps| (steps - f64::from(round(steps))).abs());
            mean(off).is_some_and(|off| off < 0.08)
        };
        Some(RATES.iter().find(fits).map_or(0.001, |rate| 1.0 / rate))
    }

    /// The centre of the densest cluster of accelerations.
    fn fit_gravity(&mut self) -> Option<Vector> {
        let physics = self.physics;
        self.accelerations.clear();
        self.accelerations.reserve(SAMPLES);
        let all = self.samples.iter().map(|sample| times(sample.gained, 1.0 / sample.true_elapsed(&physics)));
        self.accelerations.extend(all.filter(|&acceleration| acceleration != [0.0; 3]));
        let near = |centre: Vector| {
            let reach = 0.0016 * dot(centre, centre);
            self.accelerations
                .iter()
                .filter(move |&&other| dot(minus(other, centre), minus(other, centre)) < reach)
        };
        // Slight accelerations are a few steps of rounding, which cluster by chance and save nothing.
        let typical = mean(self.accelerations.iter().map(|&acceleration| length(acceleration)))?;
        let candidates =
            self.accelerations.iter().filter(|&&acceleration| length(acceleration) > 0.3 * typical);
        let (count, centre) =
            candidates.map(|&centre| (near(centre).count(), centre)).max_by_key(|&(count, _)| count)?;
        let known = near(physics.gravity.map(f64::from)).count();
        let centre = if count > 2 * known { centre } else { physics.gravity.map(f64::from) };
        let axis = |axis: usize| mean(near(centre).map(|acceleration| acceleration[axis]));
        Some([axis(0)?, axis(1)?, axis(2)?])
    }
}

impl Sample {
    fn implied_elapsed(&self) -> f64 {
        (dot(self.moved, self.mean_velocity) / (dot(self.mean_velocity, self.mean_velocity) + 1e-9))
            .clamp(0.0, 1.0)
    }

    fn true_elapsed(&self, physics: &Physics) -> f64 {
        let step = f64::from(physics.step) / (UNITS_PER_SECOND * 256.0);
        if physics.step == 0 || length(self.mean_velocity) < 2000.0 {
            return self.elapsed;
        }
        f64::from(round(self.implied_elapsed() / step).max(1)) * step
    }
}

/// The displacement, the mean velocity and the change of velocity, in position steps and seconds.
fn motion_between(quantiser: &Quantiser, from: &Quantised, to: &Quantised) -> (Vector, Vector, Vector) {
    let gain = velocity_step(&quantiser.linear) / quantiser.position.step;
    let [start, end] = [from, to]
        .map(|state| in_steps(&quantiser.linear, state.linear).0.map(|axis| f64::from(axis) * gain));
    let moved = minus(to.position.0.map(f64::from), from.position.0.map(f64::from));
    (moved, [0, 1, 2].map(|axis| 0.5 * (start[axis] + end[axis])), minus(end, start))
}

/// How many fixed steps the motion between two states took, if it was fast enough to tell.
pub(crate) fn steps_between(
    quantiser: &Quantiser,
    physics: &Physics,
    from: &Quantised,
    to: &Quantised,
) -> Option<i32> {
    let (moved, velocity, gained) = motion_between(quantiser, from, to);
    let moved = minus(moved, times(gained, f64::from(physics.lead) / UNITS_PER_SECOND));
    let stride = times(velocity, f64::from(physics.step) / (UNITS_PER_SECOND * 256.0));
    (dot(stride, stride) > 4.0).then(|| round((dot(moved, stride) / dot(stride, stride)).clamp(0.0, 1e6)))
}

fn spin_lost(quantiser: &Quantiser, from: &Quantised, to: &Quantised) -> Option<f64> {
    let [before, after] =
        [from, to].map(|state| in_steps(&quantiser.angular, state.angular).0.map(f64::from));
    let kept = dot(before, after) / (dot(before, before) + 1e-9);
    let strayed = length(minus(after, times(before, kept)));
    let is_free = from.flags.is_body() && length(before) > 100.0 && strayed < 0.02 * length(before);
    (is_free && (0.2..1.01).contains(&kept)).then_some(1.0 - kept)
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count >= 4.0).then(|| sum / count)
}

fn median(values: impl Iterator<Item = f64>, scratch: &mut Vec<f64>) -> Option<f64> {
    scratch.clear();
    scratch.extend(values);
    let middle = scratch.len() / 2;
    (middle >= 2).then(|| *scratch.select_nth_unstable_by(middle, f64::total_cmp).1)
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn length(vector: Vector) -> f64 {
    dot(vector, vector).sqrt()
}

fn minus(a: Vector, b: Vector) -> Vector {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

fn times(vector: Vector, factor: f64) -> Vector {
    vector.map(|axis| axis * factor)
}
