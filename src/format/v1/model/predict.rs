//! Predicts states from their baselines: velocities first, then the pose from both velocities.
//!
//! Each stage is a loop over the lanes of a batch with no branch in it, which the compiler turns into
//! vector instructions. Encoding and decoding share every prediction, and differ in what is known.

use super::Model;
use super::batch::{ANGULAR, Batch, LINEAR, POSITION, ROTATION};
use super::fixed::{LANES, floor, mul, nearest, product};
use super::rotation::ANGLE_BITS;
use crate::format::binary::{Physics, half_to_steps};
use crate::format::quantise::{ROUNDER, Scale, Triple};

/// A linear residual with an axis this large is taken for an impact, whose moment is then sent.
pub(crate) const IMPACT_SIZE: i32 = 4;
/// A turn that is remembered as a trend has this many fewer bits than a half angle.
const TREND_SHIFT: u32 = ANGLE_BITS - 14;

/// What each of the four modes of a vector predicts.
type Candidates = [Triple; 4];

impl Batch {
    /// Chooses the modes, moments and charts, and finds the residuals.
    #[inline(always)]
    pub fn encode(&mut self, model: &Model, physics: &Physics) {
        self.carry_trends();
        if model.sends_linear() {
            for lane in self.lanes() {
                let candidates = self.linear_velocities(lane, model, physics);
                self.mode[lane] = self.choose(lane, LINEAR, candidates);
            }
            self.note_rate(LINEAR, &model.linear);
            self.weigh(physics, model.travel);
            for lane in self.lanes() {
                self.residuals[POSITION].set(lane, self.to.vectors[POSITION].get(lane) - self.position(lane));
            }
            if model.has_impacts() {
                for lane in self.lanes() {
                    self.moment[lane] = self.choose_moment(lane, model, self.residuals[POSITION].get(lane));
                }
            }
            for lane in self.lanes() {
                let missed = self.residuals[POSITION].get(lane) - self.impact(lane, LINEAR, 20);
                self.residuals[POSITION].set(lane, missed);
            }
        } else {
            for lane in self.lanes() {
                self.mode[lane] = self.choose(lane, POSITION, self.trend_positions(lane, physics));
            }
        }

        if self.has_trend_turns(model) {
            self.measure_turns(model);
            for lane in self.lanes() {
                // Comparing turns is much cheaper than trying each on the lattice, and nearly as good.
                let (by_turn, _) = cheapest(self.point.get(lane), self.trend_turns(lane));
                let by_spin = self.choose(lane, ANGULAR, self.angular_velocities(lane));
                self.mode[lane] += 4 * if self.follows_trend(lane, model) { by_turn } else { by_spin };
            }
        } else {
            for lane in self.lanes() {
                self.mode[lane] += 4 * self.choose(lane, ANGULAR, self.angular_velocities(lane));
            }
        }
        for lane in self.lanes() {
            self.chart[lane] = self.to.flags(lane).chart() as i32;
        }
        let turns = self.point;
        self.predict_rotations(model, physics);
        for lane in self.lanes() {
            self.residuals[ROTATION].set(lane, self.to.vectors[ROTATION].get(lane) - self.point.get(lane));
            self.chart[lane] |= -i32::from(self.chart[lane] == self.likely_chart[lane]);
        }
        self.point = turns;
        self.note_trends(model);
    }

    /// Finds the states from the modes, moments, charts and residuals.
    #[inline(always)]
    pub fn decode(&mut self, model: &Model, physics: &Physics) {
        self.carry_trends();
        if model.sends_linear() {
            for lane in self.lanes() {
                self.restore(
                    lane,
                    LINEAR,
                    pick(self.mode[lane], self.linear_velocities(lane, model, physics)),
                );
            }
            self.note_rate(LINEAR, &model.linear);
            self.weigh(physics, model.travel);
            for lane in self.lanes() {
                let position = self.position(lane) + self.impact(lane, LINEAR, 20);
                self.restore(lane, POSITION, position);
            }
        } else {
            for lane in self.lanes() {
                self.restore(lane, POSITION, pick(self.mode[lane], self.trend_positions(lane, physics)));
            }
        }
        if model.sends_angular() {
            for lane in self.lanes() {
                self.restore(lane, ANGULAR, pick(self.mode[lane] >> 2, self.angular_velocities(lane)));
            }
        } else {
            self.to.vectors[ANGULAR] = Default::default();
        }
        self.predict_rotations(model, physics);
        for lane in self.lanes() {
            self.restore(lane, ROTATION, self.point.get(lane));
            let chart = if self.chart[lane] < 0 { self.likely_chart[lane] } else { self.chart[lane] };
            self.to.flags[lane] = self.to.flags(lane).with_chart(chart as u32).0 as i32;
        }
        if self.has_trend_turns(model) {
            self.measure_turns(model);
        }
        self.note_trends(model);
    }

    /// Notes the residual of the cheapest candidate, and returns its mode.
    #[inline(always)]
    fn choose(&mut self, lane: usize, vector: usize, candidates: Candidates) -> i32 {
        let (mode, residual) = cheapest(self.to.vectors[vector].get(lane), candidates);
        self.residuals[vector].set(lane, residual);
        mode
    }

    #[inline(always)]
    fn restore(&mut self, lane: usize, vector: usize, predicted: Triple) {
        self.to.vectors[vector].set(lane, predicted + self.residuals[vector].get(lane));
    }

    #[inline(always)]
    fn carry_trends(&mut self) {
        for lane in self.lanes() {
            let (ratio, trends) = (ratio(self.elapsed[lane], self.span[lane]), self.trends.get(lane));
            let carried =
                |trend: Triple| trend.map(|axis| axis.wrapping_mul(ratio).wrapping_add(1 << 11) >> 12);
            self.carried[0].set(lane, carried(trends.map(|both| both << 16 >> 16)));
            self.carried[1].set(lane, carried(trends.map(|both| both >> 16)));
        }
    }

    /// Unchanged, the trend continued, falling, and stopped.
    #[inline(always)]
    fn linear_velocities(&self, lane: usize, model: &Model, physics: &Physics) -> Candidates {
        let fall = Triple(physics.gravity).scaled(mul(self.elapsed[lane], model.fall, 16), 24);
        let from = self.from.vectors[LINEAR].get(lane);
        [from, from + self.carried[0].get(lane), from + fall, Triple::ZERO]
    }

    /// Unchanged, the trend continued, half of it, and stopped.
    #[inline(always)]
    fn angular_velocities(&self, lane: usize) -> Candidates {
        let (from, trend) = (self.from.vectors[ANGULAR].get(lane), self.carried[1].get(lane));
        [from, from + trend, from + trend.map(|axis| axis >> 1), Triple::ZERO]
    }

    /// Without velocities: unchanged, the trend continued, the same while falling, and half of the trend.
    #[inline(always)]
    fn trend_positions(&self, lane: usize, physics: &Physics) -> Candidates {
        // The trend's velocity held half-way through its span, so gravity has acted for that much longer.
        let elapsed = self.elapsed[lane];
        let fall =
            Triple(physics.gravity).scaled(mul(mul(elapsed, elapsed + self.span[lane], 4), 537, 10), 26);
        let (from, trend) = (self.from.vectors[POSITION].get(lane), self.carried[0].get(lane));
        [from, from + trend, from + trend + fall, from + trend.map(|axis| axis >> 1)]
    }

    /// Without a spin: no turn, the trend continued, half of it, and three quarters.
    #[inline(always)]
    fn trend_turns(&self, lane: usize) -> Candidates {
        let trend = self.carried[1].get(lane);
        [Triple::ZERO, trend, trend.map(|axis| axis >> 1), trend - trend.map(|axis| axis >> 2)]
    }

    /// Puts both ends of a velocity in proportion to its size, which the codes of 16-bit floats are not.
    #[inline(always)]
    fn note_rate(&mut self, vector: usize, scale: &Scale) {
        self.rates = [self.from.vectors[vector], self.to.vectors[vector]];
        if scale.is_half() {
            self.rates
                .iter_mut()
                .flat_map(|rows| rows.0.as_flattened_mut())
                .for_each(|code| *code = half_to_steps(*code));
        }
    }

    /// Finds what each end of a velocity counts for, given the constant that turns it into a distance.
    #[inline(always)]
    fn weigh(&mut self, physics: &Physics, constant: i32) {
        // The compiler multiplies 32-bit lanes in one instruction only if it loads both in the loop.
        self.constant = [constant; LANES];
        std::hint::black_box(&mut self.constant);
        let lead = 2 * i32::from(physics.lead);
        for lane in self.lanes() {
            self.weights[0][lane] = mul(self.elapsed[lane] - lead, self.constant[lane], 12);
            self.weights[1][lane] = mul(self.elapsed[lane] + lead, self.constant[lane], 12);
        }
        std::hint::black_box(&mut self.weights);
    }

    /// The integral over the elapsed time of the velocity last noted and weighed.
    #[inline(always)]
    fn swept(&self, lane: usize, bits: u32) -> Triple {
        let (early, late) = (self.weights[0][lane], self.weights[1][lane]);
        let (from, to) = (self.rates[0].get(lane).0, self.rates[1].get(lane).0);
        Triple::from_fn(
            #[inline(always)]
            |axis| nearest(product(from[axis], early).wrapping_add(product(to[axis], late)), bits),
        )
    }

    #[inline(always)]
    fn position(&self, lane: usize) -> Triple {
        self.from.vectors[POSITION].get(lane) + self.swept(lane, 20)
    }

    /// What the unforeseen part of a velocity adds by coming at the moment of impact, not in the middle.
    #[inline(always)]
    fn impact(&self, lane: usize, vector: usize, bits: u32) -> Triple {
        self.residuals[vector]
            .get(lane)
            .scaled(mul(self.elapsed[lane] * self.moment[lane], self.constant[lane], 14), bits)
    }

    #[inline(always)]
    fn choose_moment(&self, lane: usize, model: &Model, missed: Triple) -> i32 {
        let surprise = self.residuals[LINEAR].get(lane);
        let dot = |Triple([a, b, c]), Triple([x, y, z])| {
            a as f32 * x as f32 + b as f32 * y as f32 + c as f32 * z as f32
        };
        let reach = model.travel as f32 * (1.0 / (1u64 << 34) as f32) * self.elapsed[lane] as f32;
        let eighths = dot(missed, surprise) / (dot(surprise, surprise) * reach + 1e-9);
        let bounded = if eighths > 4.0 { 4.0 } else { eighths };
        let bounded = if bounded > -4.0 { bounded } else { -4.0 };
        let moment = nearest_integer(bounded);
        let [x, y, z] = surprise.map(i32::wrapping_abs).0;
        if (x | y | z) as u32 >= 1 << (IMPACT_SIZE - 1) { moment } else { 0 }
    }

    #[inline(always)]
    fn has_trend_turns(&self, model: &Model) -> bool {
        !model.sends_angular() || self.has_movers()
    }

    #[inline(always)]
    fn follows_trend(&self, lane: usize, model: &Model) -> bool {
        !model.sends_angular() | self.to.flags(lane).is_mover()
    }

    /// A residual in the codes of 16-bit floats is no measure of an impact.
    #[inline(always)]
    fn weigh_spin(&mut self, model: &Model, physics: &Physics, constant: i32) {
        self.weigh(physics, constant);
        if model.angular.is_half() {
            self.constant = [0; LANES];
        }
    }

    /// Sets `point` to the predicted rotations, and `likely_chart`.
    #[inline(always)]
    fn predict_rotations(&mut self, model: &Model, physics: &Physics) {
        self.note_rate(ANGULAR, &model.angular);
        self.weigh_spin(model, physics, model.turn);
        for lane in self.lanes() {
            self.half_angle.set(lane, self.swept(lane, 6) + self.impact(lane, ANGULAR, 6));
        }
        if self.has_trend_turns(model) {
            for lane in self.lanes() {
                let turn = pick(self.mode[lane] >> 2, self.trend_turns(lane)).map(|axis| axis << TREND_SHIFT);
                self.half_angle
                    .set(lane, self.half_angle.get(lane).or_if(self.follows_trend(lane, model), turn));
            }
        }
        for lane in self.lanes() {
            let chart = self.from.flags(lane).chart() as i32;
            let turned = model
                .fixed_lattice
                .lift(self.from.vectors[ROTATION].get(lane))
                .turn(self.half_angle.get(lane));
            let likely = turned.likely_change();
            let change = if self.chart[lane] < 0 { likely } else { chart ^ self.chart[lane] };
            self.point.set(lane, model.fixed_lattice.project(turned.recharted(change)));
            self.likely_chart[lane] = chart ^ likely;
        }
        if self.kinds.is_planar() {
            self.weigh_spin(model, physics, model.planar_turn);
            for lane in self.lanes() {
                let spun = self.swept(lane, 20) + self.impact(lane, ANGULAR, 20);
                let turn = spun.or_if(
                    self.follows_trend(lane, model),
                    pick(self.mode[lane] >> 2, self.trend_turns(lane)),
                );
                // An angle that was within half a turn of zero is taken to be kept there, as most engines do.
                let from = self.from.vectors[ROTATION].0[2][lane];
                let angle = from.wrapping_add(turn.0[2]);
                let angle = if from.unsigned_abs() <= model.full_turn as u32 / 2 + 1 {
                    unwound(angle, model)
                } else {
                    angle
                };
                let planar = self.to.flags(lane).is_planar();
                self.point.set(lane, self.point.get(lane).or_if(planar, Triple([0, 0, angle])));
                self.likely_chart[lane] &= i32::from(planar) - 1;
            }
        }
    }

    /// Sets `point` to the turns from the baselines to the new states.
    #[inline(always)]
    fn measure_turns(&mut self, model: &Model) {
        for lane in self.lanes() {
            let (from, to) = (self.from.vectors[ROTATION].get(lane), self.to.vectors[ROTATION].get(lane));
            let change = (self.from.flags(lane).chart() ^ self.to.flags(lane).chart()) as i32;
            let spatial = model
                .fixed_lattice
                .lift(to)
                .recharted(change)
                .half_angle_from(model.fixed_lattice.lift(from));
            let spatial = spatial.map(|axis| floor(i64::from(axis) + (1 << (TREND_SHIFT - 1)), TREND_SHIFT));
            let planar = Triple([0, 0, unwound((to - from).0[2], model)]);
            self.point.set(lane, spatial.or_if(self.to.flags(lane).is_planar(), planar));
        }
    }

    #[inline(always)]
    fn note_trends(&mut self, model: &Model) {
        let linear = if model.sends_linear() { LINEAR } else { POSITION };
        let (to, from) = (self.to.vectors[linear], self.from.vectors[linear]);
        let narrow = |change: Triple| change.map(|axis| axis.clamp(i16::MIN.into(), i16::MAX.into()));
        for lane in self.lanes() {
            let spin = self.to.vectors[ANGULAR].get(lane) - self.from.vectors[ANGULAR].get(lane);
            let low = narrow(to.get(lane) - from.get(lane));
            let high = narrow(spin.or_if(self.follows_trend(lane, model), self.point.get(lane)));
            self.trends.set(lane, Triple::from_fn(|axis| low.0[axis] & 0xffff | high.0[axis] << 16));
        }
    }
}

#[inline(always)]
fn nearest_integer(small: f32) -> i32 {
    (small + ROUNDER).to_bits() as i32 - ROUNDER.to_bits() as i32
}

/// The quotient of two 16-bit times with 12 fractional bits, rounded down and at most 4.
#[inline(always)]
fn ratio(elapsed: i32, span: i32) -> i32 {
    // Only floats have a vector division. The nearest integer to theirs is right, or one too large.
    let span = span.max(1);
    let dividend = elapsed.min(4 * span) << 12;
    let near = nearest_integer(dividend as f32 / span as f32);
    near - i32::from(near * span > dividend)
}

/// A 2D angle, one whole turn nearer to zero if it is beyond half of one.
#[inline(always)]
fn unwound(angle: i32, model: &Model) -> i32 {
    let half = model.full_turn / 2;
    angle + if angle > half { -model.full_turn } else { 0 } + if angle < -half { model.full_turn } else { 0 }
}

/// The candidate that the low two bits of `mode` name.
#[inline(always)]
fn pick(mode: i32, [a, b, c, d]: Candidates) -> Triple {
    a.or_if(mode & 1 != 0, b).or_if(mode & 2 != 0, c.or_if(mode & 1 != 0, d))
}

/// The mode whose residual has the fewest bits, and that residual.
#[inline(always)]
fn cheapest(target: Triple, candidates: Candidates) -> (i32, Triple) {
    #[inline(always)]
    fn rank(residual: Triple, mode: i32) -> i32 {
        // A float's bits are a piecewise linear logarithm.
        let [x, y, z] = residual.map(|axis| (((axis as f32).abs() + 0.75).to_bits() >> 8) as i32).0;
        (x + y + z) << 2 | mode
    }
    let [a, b, c, d] = candidates;
    let mode =
        rank(target - a, 0).min(rank(target - b, 1)).min(rank(target - c, 2).min(rank(target - d, 3))) & 3;
    (mode, target - pick(mode, candidates))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_that_of_integers() {
        let times = || (0..=65_535).step_by(97).chain([1, 2, 65_534, 65_535]);
        for (elapsed, span) in times().flat_map(|elapsed| times().map(move |span| (elapsed, span))) {
            assert_eq!(ratio(elapsed, span), (4096 * elapsed / span.max(1)).min(16_384), "{elapsed}, {span}");
        }
    }
}
