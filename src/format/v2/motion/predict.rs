//! Predicts states from their baselines: velocities first, then the pose from the velocities at both ends.
//!
//! Encoding and decoding share every prediction, and differ in what is known.

use std::hint::select_unpredictable as select;

use super::batch::{ANGULAR, Batch, LINEAR, POSITION, ROTATION};
use super::head::linear_mode::{FALLING, STEADY, STOPPED};
use super::head::{TIMINGS, TOGGLE};
use super::model::{Model, Rate};
use super::rotation::Quaternion;
use super::rows::{Axes, lanes};
use super::vector::{Vector, nearest, within};
use crate::format::quantise::{Flags, Triple};

/// A baseline at rest that is older than this says nothing of when the motion began. The timing does, in these units.
const REST: f32 = 0.25;
const WAKING_UNIT: f32 = 0.02;
/// Beyond this half angle the approximations fail anyway, and it keeps every product finite.
const MAX_HALF_ANGLE: f32 = 4.0;
/// The hint of a baseline that has long been at rest. No moving one has it.
const WAKING_HINT: u32 = 1;

impl Batch {
    /// Chooses each lane's head, and finds its residuals.
    #[inline(always)]
    pub fn encode(&mut self, model: &Model) {
        self.find_hints(model);
        if model.linear == Rate::Omitted {
            self.timings = Default::default();
            self.guess_from_trends(model);
            self.choose_linear_modes(true);
        } else {
            self.note_linear_rates(model);
            self.choose_timings(model);
            self.apply_timings(model);
            self.guess_velocities(model);
            self.choose_linear_modes(false);
            for lane in lanes(self.count) {
                let missed = self.to.position().get(lane) - self.position(model, lane);
                self.residuals[POSITION].set(lane, missed);
            }
        }

        if model.angular == Rate::Omitted {
            self.turn_by_trends(model);
            self.encode_rotations(model);
            for lane in lanes(self.count) {
                let stayed = self.to.rotation().get(lane) - self.from.rotation().get(lane);
                let is_still = cost(stayed) <= cost(self.residuals[ROTATION].get(lane));
                self.stills[lane] = u32::from(is_still | (self.span[lane] == 0.0));
            }
            self.hold_still_turns();
        } else {
            self.guess_spins(model);
            for lane in lanes(self.count) {
                let spin = self.to.angular().get(lane);
                let missed = spin - self.guesses[0].get(lane);
                let is_still = (cost(spin) < cost(missed)) & !self.from.flags(lane).is_mover();
                self.residuals[ANGULAR].set(lane, missed.or_if(is_still, spin));
                self.stills[lane] = is_still.into();
            }
            self.turn_by_spins(model);
        }
        self.encode_rotations(model);
        self.move_rotations(model, ROTATION, ANGULAR);
    }

    /// Finds the states from the heads and the residuals. [`Self::find_hints`] has been called.
    #[inline(always)]
    pub fn decode(&mut self, model: &Model) {
        if model.linear == Rate::Omitted {
            self.guess_from_trends(model);
            for lane in lanes(self.count) {
                let position =
                    self.guess(lane, self.from.position().get(lane)) + self.residuals[LINEAR].get(lane);
                self.to.position_mut().set(lane, position);
                self.to.linear_mut().set(lane, Triple::ZERO);
            }
        } else {
            self.apply_timings(model);
            self.guess_velocities(model);
            for lane in lanes(self.count) {
                let velocity = self.guess(lane, Triple::ZERO) + self.residuals[LINEAR].get(lane);
                self.to.linear_mut().set(lane, velocity);
            }
            self.note_linear_rates(model);
            for lane in lanes(self.count) {
                let position = self.position(model, lane) + self.residuals[POSITION].get(lane);
                self.to.position_mut().set(lane, position);
            }
        }
        if self.kinds.is_planar() {
            self.flatten_planar_states();
        }

        self.move_rotations(model, ANGULAR, ROTATION);
        if model.angular == Rate::Omitted {
            *self.to.angular_mut() = Axes::default();
            self.turn_by_trends(model);
            self.hold_still_turns();
        } else {
            self.guess_spins(model);
            for lane in lanes(self.count) {
                let guess = self.guesses[0].get(lane).or_if(self.stills[lane] != 0, Triple::ZERO);
                self.to.angular_mut().set(lane, guess + self.residuals[ANGULAR].get(lane));
            }
            self.turn_by_spins(model);
        }
        self.predict_rotations(model, |batch, lane, likely| likely ^ (batch.surprises[lane] % 4));
        for lane in lanes(self.count) {
            let rotation = self.guesses[0].get(lane) + self.residuals[ROTATION].get(lane);
            self.to.rotation_mut().set(lane, rotation);
            let (before, surprise) = (self.from.flags(lane), self.surprises[lane]);
            let toggled = Flags(before.0 ^ select(surprise == TOGGLE, Flags::ASLEEP, 0));
            let chart = select(before.is_planar(), 0, self.likely_charts[lane] ^ (surprise % 4));
            self.to.flags[lane] = toggled.with_chart(chart).0;
        }
    }

    /// No residual corrects what is predicted along z in 2D, and it would change the contexts of later updates.
    #[inline(always)]
    fn flatten_planar_states(&mut self) {
        for lane in lanes(self.count) {
            let depth = i32::from(!self.from.flags(lane).is_planar());
            self.to.position_mut().0[2][lane] *= depth;
            self.to.linear_mut().0[2][lane] *= depth;
        }
    }

    /// Classes each baseline by its speed, and by whether it rises or falls.
    #[inline(always)]
    pub fn find_hints(&mut self, model: &Model) {
        let has_velocities = model.linear != Rate::Omitted;
        for lane in lanes(self.count) {
            let trend = self.from.position().get(lane) - self.earlier.position().get(lane);
            let Triple([x, y, z]) = trend.or_if(has_velocities, self.from.linear().get(lane));
            let vertical = select(model.up == 2, z, select(model.up == 1, y, x));
            let speed = x.unsigned_abs() | y.unsigned_abs() | z.unsigned_abs();
            // The exponent of a float is a logarithm. Two bits of speed make a level.
            let level = ((((speed % (1 << 31)) as i32 as f32 + 0.5).to_bits() >> 23) - 125) / 2;
            let climb = select(vertical.unsigned_abs() <= speed / 16, 1, 2 + u32::from(vertical > 0));
            let hint = 4 * level.min(7) + select(vertical.unsigned_abs() <= 1, 0, climb);
            self.hints[lane] =
                select(has_velocities & (speed == 0) & (self.elapsed[lane] > REST), WAKING_HINT, hint);
        }
    }

    /// Finds the elapsed time that best explains how far each entity moved, where capture times do not tell it.
    #[inline(always)]
    fn choose_timings(&mut self, model: &Model) {
        for lane in lanes(self.count) {
            let (before, after) = (self.rates[0].get(lane), self.rates[1].get(lane));
            let moved = Vector::of(self.to.position().get(lane) - self.from.position().get(lane));
            let moved = moved - (after - before) * (model.lead * model.travel);
            let is_waking = self.hints[lane] == WAKING_HINT;
            let unit = select(is_waking, WAKING_UNIT, model.step);
            let stride = ((before + after) * (0.5 * unit * model.travel)).limited(1e9);
            let units =
                nearest(within(moved.limited(1e9).dot(stride) / (stride.dot(stride) + 1e-9), 0.0, 1e6));
            let half = TIMINGS as i32 / 2;
            let off = units.wrapping_sub(self.steps(model, lane)).clamp(-half, half - 1);
            let timing = select(is_waking, units.min(TIMINGS as i32 - 1), off << 1 ^ off >> 31);
            self.timings[lane] = select(stride.dot(stride) > 4.0, timing as u32, 0);
        }
    }

    /// The fixed steps that the capture times suggest.
    #[inline(always)]
    fn steps(&self, model: &Model, lane: usize) -> i32 {
        nearest(self.elapsed[lane] * if model.step > 0.0 { 1.0 / model.step } else { 0.0 })
    }

    #[inline(always)]
    fn apply_timings(&mut self, model: &Model) {
        for lane in lanes(self.count) {
            let timing = self.timings[lane] as i32;
            let steps = self.steps(model, lane).wrapping_add(timing >> 1 ^ -(timing & 1));
            let elapsed =
                select(model.step > 0.0, within(steps as f32 * model.step, 0.0, 4.0), self.elapsed[lane]);
            self.elapsed[lane] =
                select(self.hints[lane] == WAKING_HINT, timing as f32 * WAKING_UNIT, elapsed);
        }
    }

    /// Sets `guesses` to the steady and the falling velocity.
    #[inline(always)]
    fn guess_velocities(&mut self, model: &Model) {
        for lane in lanes(self.count) {
            let before = self.from.linear().get(lane);
            self.guesses[0].set(lane, before);
            self.guesses[1].set(lane, before + (model.fall * self.elapsed[lane]).nearest());
        }
        if model.linear == Rate::Half {
            for lane in lanes(self.count) {
                let fallen = from_half(self.from.linear().get(lane)) + model.fall * self.elapsed[lane];
                self.guesses[1].set(lane, to_half(fallen));
            }
        }
    }

    /// Sets `guesses` to the steady and the falling position.
    #[inline(always)]
    fn guess_from_trends(&mut self, model: &Model) {
        for lane in lanes(self.count) {
            let (before, elapsed) = (self.from.position().get(lane), self.elapsed[lane]);
            let carried = Vector::of(before - self.earlier.position().get(lane)) * self.trend_gain(lane);
            // The trend's velocity held half-way through its span, so gravity has acted for that much longer.
            let dropped = model.gravity * (0.5 * elapsed * (elapsed + self.span[lane]));
            self.guesses[0].set(lane, before + carried.nearest());
            self.guesses[1].set(lane, before + (carried + dropped).nearest());
        }
    }

    #[inline(always)]
    fn trend_gain(&self, lane: usize) -> f32 {
        within(self.elapsed[lane] / (self.span[lane] + 1e-9), 0.0, 16.0)
    }

    /// The guess that a lane's linear mode names.
    #[inline(always)]
    fn guess(&self, lane: usize, stopped: Triple) -> Triple {
        let mode = self.linear_modes[lane];
        self.guesses[0]
            .get(lane)
            .or_if(mode == FALLING, self.guesses[1].get(lane))
            .or_if(mode >= STOPPED, stopped)
    }

    /// Picks the best guess of the velocity, or else of the position.
    #[inline(always)]
    fn choose_linear_modes(&mut self, of_position: bool) {
        for lane in lanes(self.count) {
            let actual = self.to.linear().get(lane).or_if(of_position, self.to.position().get(lane));
            let stopped = actual - Triple::ZERO.or_if(of_position, self.from.position().get(lane));
            let (steady, falling) = (actual - self.guesses[0].get(lane), actual - self.guesses[1].get(lane));
            let falls = (cost(falling) < cost(steady)) & !(of_position & (self.span[lane] == 0.0));
            let moving = steady.or_if(falls, falling);
            // A tie goes to stopping, which needs no trend.
            let stops = cost(stopped) <= cost(moving);
            self.residuals[LINEAR].set(lane, moving.or_if(stops, stopped));
            self.linear_modes[lane] = select(stops, STOPPED, select(falls, FALLING, STEADY));
        }
    }

    #[inline(always)]
    fn note_linear_rates(&mut self, model: &Model) {
        note_rates(&mut self.rates, [self.from.linear(), self.to.linear()], model.linear, self.count);
    }

    /// What the rates at the start and at the end add up to over the elapsed time, each for itself.
    #[inline(always)]
    fn swept(&self, model: &Model, lane: usize, gain: f32) -> [Vector; 2] {
        let half = 0.5 * self.elapsed[lane];
        let lead = select(half > 0.0, model.lead, 0.0);
        [self.rates[0].get(lane) * ((half - lead) * gain), self.rates[1].get(lane) * ((half + lead) * gain)]
    }

    #[inline(always)]
    fn position(&self, model: &Model, lane: usize) -> Triple {
        let [early, late] = self.swept(model, lane, model.travel);
        self.from.position().get(lane) + (early + late).nearest()
    }

    /// Sets the first of `guesses` to the damped spin.
    #[inline(always)]
    fn guess_spins(&mut self, model: &Model) {
        let lost = |elapsed: f32| {
            let decay = model.damping * elapsed;
            decay / (1.0 + 0.5 * decay)
        };
        for lane in lanes(self.count) {
            let before = self.from.angular().get(lane);
            self.guesses[0].set(lane, before - (Vector::of(before) * lost(self.elapsed[lane])).nearest());
        }
        if model.angular == Rate::Half {
            for lane in lanes(self.count) {
                let damped = from_half(self.from.angular().get(lane)) * (1.0 - lost(self.elapsed[lane]));
                self.guesses[0].set(lane, to_half(damped));
            }
        }
    }

    #[inline(always)]
    fn turn_by_spins(&mut self, model: &Model) {
        note_rates(&mut self.rates, [self.from.angular(), self.to.angular()], model.angular, self.count);
        for lane in lanes(self.count) {
            // A mover keeps its fall velocity in the place of a spin.
            let gain = select(self.from.flags(lane).is_mover(), 0.0, model.turn);
            let [early, late] = self.swept(model, lane, gain);
            let (early, late) = (early.limited(MAX_HALF_ANGLE), late.limited(MAX_HALF_ANGLE));
            self.half_angles.set(lane, early + late + late.cross(early) * (2.0 / 3.0));
        }
    }

    #[inline(always)]
    fn turn_by_trends(&mut self, model: &Model) {
        for lane in lanes(self.count) {
            let (earlier, before) = (self.earlier.rotation().get(lane), self.from.rotation().get(lane));
            let change = self.earlier.flags(lane).chart() ^ self.from.flags(lane).chart();
            let start = Quaternion::lift(bounded(earlier, model), model.lattice_spacing).recharted(change);
            let spatial =
                Quaternion::lift(bounded(before, model), model.lattice_spacing).half_angle_from(start);
            let planar = unwound((before - earlier).0[2], model) as f32 / model.planar_steps;
            let trend = spatial.or_if(self.from.flags(lane).is_planar(), Vector([0.0, 0.0, planar]));
            self.half_angles.set(lane, (trend * self.trend_gain(lane)).limited(MAX_HALF_ANGLE));
        }
    }

    #[inline(always)]
    fn hold_still_turns(&mut self) {
        for lane in lanes(self.count) {
            self.half_angles
                .set(lane, self.half_angles.get(lane).or_if(self.stills[lane] != 0, Vector::default()));
        }
    }

    #[inline(always)]
    fn encode_rotations(&mut self, model: &Model) {
        self.predict_rotations(model, |batch, lane, _| batch.to.flags(lane).chart());
        for lane in lanes(self.count) {
            self.residuals[ROTATION].set(lane, self.to.rotation().get(lane) - self.guesses[0].get(lane));
            let (before, after) = (self.from.flags(lane), self.to.flags(lane));
            let switched = before.switches() ^ after.switches();
            let chart = select(before.is_planar(), 0, after.chart() ^ self.likely_charts[lane]);
            self.surprises[lane] = select(switched == 0, chart, TOGGLE);
            self.misfits[lane] = switched & !Flags::ASLEEP | select(switched == 0, 0, chart);
        }
    }

    /// Sets the first of `guesses` to the rotations after `half_angles`, and `likely_charts`. `chart` gives a
    /// lane's real chart from its likely one.
    #[inline(always)]
    fn predict_rotations(&mut self, model: &Model, chart: impl Fn(&Self, usize, u32) -> u32) {
        for lane in lanes(self.count) {
            let before =
                Quaternion::lift(bounded(self.from.rotation().get(lane), model), model.lattice_spacing);
            let (turned, old_chart) =
                (before.turned(self.half_angles.get(lane)), self.from.flags(lane).chart());
            let likely = old_chart ^ turned.likely_change();
            let point = turned.recharted(old_chart ^ chart(self, lane, likely)).project(model.lattice_scale);
            self.guesses[0].set(lane, point);
            self.likely_charts[lane] = likely;
        }
        if self.kinds.is_planar() {
            for lane in lanes(self.count) {
                let before = self.from.rotation().0[2][lane];
                let angle = before.wrapping_add(nearest(self.half_angles.0[2][lane] * model.planar_steps));
                // An angle that was within half a turn of zero is taken to be kept there, as most engines do.
                let wraps = before.unsigned_abs() <= model.full_turn as u32 / 2 + 1;
                let planar = Triple([0, 0, select(wraps, unwound(angle, model), angle)]);
                self.guesses[0]
                    .set(lane, self.guesses[0].get(lane).or_if(self.from.flags(lane).is_planar(), planar));
            }
        }
    }

    /// Where there is no spin, the rotation's residual is coded in its place.
    #[inline(always)]
    fn move_rotations(&mut self, model: &Model, from: usize, to: usize) {
        if model.angular == Rate::Omitted || self.kinds.is_mover() {
            for lane in lanes(self.count) {
                let has_spin = self.layout.has_rotation(self.from.flags(lane));
                let residual = self.residuals[from].get(lane).or_if(has_spin, self.residuals[to].get(lane));
                self.residuals[to].set(lane, residual);
                self.residuals[from].set(lane, Triple::ZERO.or_if(has_spin, self.residuals[from].get(lane)));
            }
        }
    }
}

/// Grows with the bits that a residual takes.
#[inline(always)]
fn cost(residual: Triple) -> f32 {
    let [x, y, z] = Vector::of(residual).0;
    (x.abs() + 0.7) * (y.abs() + 0.7) * (z.abs() + 0.7)
}

/// Every real point of the lattice is within its scale. A 2D angle or a forged point could overflow a float.
#[inline(always)]
fn bounded(point: Triple, model: &Model) -> Triple {
    let limit = model.lattice_scale as i32;
    point.map(|axis| axis.max(-limit).min(limit))
}

/// A 2D angle, one whole turn nearer to zero if it is beyond half of one.
#[inline(always)]
fn unwound(angle: i32, model: &Model) -> i32 {
    let half = model.full_turn / 2;
    angle + select(angle > half, -model.full_turn, 0) + select(angle < -half, model.full_turn, 0)
}

#[inline(always)]
fn note_rates(rates: &mut [Axes<f32>; 2], [before, after]: [&Axes<i32>; 2], rate: Rate, count: usize) {
    if rate == Rate::Half {
        for lane in lanes(count) {
            rates[0].set(lane, from_half(before.get(lane)));
            rates[1].set(lane, from_half(after.get(lane)));
        }
    } else {
        for lane in lanes(count) {
            rates[0].set(lane, Vector::of(before.get(lane)));
            rates[1].set(lane, Vector::of(after.get(lane)));
        }
    }
}

/// The difference between the exponents of a 16-bit and a 32-bit float, in its place in the latter.
const REBIAS: u32 = (127 - 15) << 23;

/// Takes the smallest 16-bit floats, zero among them, for a little more than they are.
#[inline(always)]
fn from_half(codes: Triple) -> Vector {
    Vector::from_fn(|axis| {
        let code = codes.0[axis];
        f32::from_bits(((code.unsigned_abs() % (1 << 15)) << 13) + REBIAS).copysign(code as f32)
    })
}

#[inline(always)]
fn to_half(vector: Vector) -> Triple {
    Triple::from_fn(|axis| {
        let value = vector.0[axis];
        let code = (((value.abs().to_bits() + (1 << 12)).max(REBIAS) - REBIAS) >> 13) as i32;
        select(value < 0.0, -code, code)
    })
}
