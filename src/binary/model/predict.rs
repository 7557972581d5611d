//! Predicts a state from its baseline: velocities first, then the pose from both velocities.

use wide::i32x4;

use super::quantise::Scale;
use super::quantised::{axes, lanes};
use super::rotation::{ANGLE_BITS, Turned};
use super::{Flags, Model, Quantised};
use crate::binary::entropy::Mark;

/// The longest time that a prediction spans, in 32nds of a millisecond.
const MAX_ELAPSED: i64 = 65_535;
/// Fractional bits of a turn that is remembered as a trend.
const TREND_ANGLE_BITS: u32 = 14;

/// What the sender has learnt of its world. It only affects sizes, never the decoded values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Physics {
    /// In position steps per second squared.
    pub gravity: [i32; 3],
    /// How far the engine's integration runs ahead of the mean velocity, in 32nds of a millisecond.
    pub lead: i16,
    /// The engine's fixed step, in 8,192ths of a millisecond, if capture times stray from it; else zero.
    pub step: u32,
}

impl Physics {
    /// The time between two captures in 32nds of a millisecond, before any correction.
    #[inline(always)]
    pub fn elapsed(ticks: i64) -> i64 {
        (ticks * 8).clamp(0, MAX_ELAPSED)
    }

    /// The whole number of fixed steps nearest to a time.
    #[inline(always)]
    pub fn steps_in(&self, elapsed: i64) -> i64 {
        ((elapsed as u32 * 256 + self.step / 2) / self.step).into()
    }

    #[inline(always)]
    pub fn length_of(&self, steps: i64) -> i64 {
        ((steps * i64::from(self.step) + 128) >> 8).clamp(0, MAX_ELAPSED)
    }
}

/// What both ends remember of how a state was coded, for when it becomes a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Memo {
    /// How each velocity changed since the state's own baseline; or the pose, if the velocity is not sent.
    pub trend: [[i16; 3]; 2],
    /// The time that the change took.
    pub elapsed: u16,
    /// Of the linear velocity, the angular velocity, the position and the rotation.
    pub marks: [Mark; 4],
}

impl Default for Memo {
    fn default() -> Self {
        Self { trend: [[0; 3]; 2], elapsed: 0, marks: [Mark::NONE; 4] }
    }
}

/// A baseline, carried forward by some time.
pub(crate) struct Prediction<'a> {
    model: &'a Model,
    physics: &'a Physics,
    from: &'a Quantised,
    memo: &'a Memo,
    elapsed: i64,
    /// The elapsed time over the trend's, with 12 fractional bits.
    ratio: i32,
}

/// A predicted rotation, before its chart is known.
#[derive(Clone, Copy)]
pub(crate) enum Rotation {
    Planar(i32),
    Spatial(Turned),
}

impl<'a> Prediction<'a> {
    #[inline(always)]
    pub fn new(
        model: &'a Model,
        physics: &'a Physics,
        from: &'a Quantised,
        memo: &'a Memo,
        elapsed: i64,
    ) -> Self {
        let ratio = (((elapsed as u32) << 12) / u32::from(memo.elapsed).max(1)).min(4 << 12) as i32;
        Self { model, physics, from, memo, elapsed, ratio }
    }

    #[inline(always)]
    fn trend(&self, which: usize) -> i32x4 {
        (lanes(self.memo.trend[which].map(i32::from)) * i32x4::splat(self.ratio) + i32x4::splat(1 << 11))
            >> 12
    }

    /// Unchanged, the trend continued, falling, and stopped.
    #[inline(always)]
    pub fn linear_velocities(&self) -> [i32x4; 4] {
        let gain = self.model.fall.wrapping_mul(self.elapsed);
        let fall = lanes(self.physics.gravity.map(|axis| scaled(axis.into(), gain, 40)));
        let from = lanes(self.from.linear);
        [from, from + self.trend(0), from + fall, i32x4::splat(0)]
    }

    /// Unchanged, the trend continued, half of it, and stopped.
    #[inline(always)]
    pub fn angular_velocities(&self) -> [i32x4; 4] {
        let (from, trend) = (lanes(self.from.angular), self.trend(1));
        [from, from + trend, from + (trend >> 1), i32x4::splat(0)]
    }

    /// A velocity's integral over the elapsed time, in its steps times 16ths of the time's unit.
    #[inline(always)]
    fn swept(&self, scale: &Scale, from: [i32; 3], to: [i32; 3]) -> [i64; 3] {
        let (from, to) = (scale.linear(from), scale.linear(to));
        let (half, lead) = (self.elapsed * 8, i64::from(self.physics.lead) * 16);
        [0, 1, 2].map(|axis| from[axis] * (half - lead) + to[axis] * (half + lead))
    }

    /// The position that the mean of both velocities leads to.
    #[inline(always)]
    pub fn position(&self, linear: [i32; 3]) -> i32x4 {
        let swept = self.swept(&self.model.linear, self.from.linear, linear);
        lanes(self.from.position) + lanes(swept.map(|axis| scaled(axis, self.model.travel, 36)))
    }

    /// How far a sudden change of velocity moves a body if it comes `eighths` of the time before the middle.
    #[inline(always)]
    pub fn impact(&self, surprise: [i32; 3], eighths: i64) -> i32x4 {
        let gain = self.model.travel.wrapping_mul(self.elapsed * eighths);
        lanes(surprise.map(|axis| scaled(axis.into(), gain, 35)))
    }

    /// The position steps that one velocity step covers in the elapsed time, roughly.
    #[inline(always)]
    pub fn travel(&self) -> f32 {
        self.model.travel as f32 * self.elapsed as f32 * (1.0 / 4_294_967_296.0)
    }

    /// Without velocities: unchanged, the trend continued, the same while falling, and half of the trend.
    pub fn trend_positions(&self) -> [i32x4; 4] {
        // The trend's velocity held half-way through it, so gravity has acted for that much longer.
        let gain = (self.elapsed * (self.elapsed + i64::from(self.memo.elapsed)) * 537) >> 10;
        let fall = lanes(self.physics.gravity.map(|axis| scaled(axis.into(), gain, 30)));
        let (from, trend) = (lanes(self.from.position), self.trend(0));
        [from, from + trend, from + trend + fall, from + (trend >> 1)]
    }

    /// The rotation that the mean of both spins leads to, with the same impact as the position.
    #[inline(always)]
    pub fn rotation(&self, flags: Flags, angular: [i32; 3], surprise: [i32; 3], eighths: i64) -> Rotation {
        let swept = self.swept(&self.model.angular, self.from.angular, angular);
        let early = if self.model.angular.is_half() { 0 } else { self.elapsed * eighths * 2 };
        let swept = [0, 1, 2].map(|axis| swept[axis] + i64::from(surprise[axis]) * early);
        if flags.is_planar() {
            return self.planar(scaled(swept[2], self.model.planar_turn, 36));
        }
        self.spatial(swept.map(|axis| axis.wrapping_mul(self.model.turn) >> 24))
    }

    /// Without a spin: the rotation after this many quarters of the trend.
    pub fn trend_rotation(&self, flags: Flags, quarters: i32) -> Rotation {
        let turn = axes(self.trend(1)).map(|axis| axis * quarters);
        if flags.is_planar() {
            return self.planar(turn[2] >> 2);
        }
        self.spatial(turn.map(|axis| i64::from(axis) << (ANGLE_BITS - TREND_ANGLE_BITS - 2)))
    }

    #[inline(always)]
    fn spatial(&self, half_angle: [i64; 3]) -> Rotation {
        Rotation::Spatial(
            self.model.lattice.lift(self.from.rotation, self.from.flags.chart()).turn(half_angle),
        )
    }

    /// An angle that was within half a turn of zero is taken to be kept there, as most engines do.
    fn planar(&self, turn: i32) -> Rotation {
        let (from, half) = (self.from.rotation[2], self.model.full_turn / 2 + 1);
        let angle = from.wrapping_add(turn);
        Rotation::Planar(if (-half..=half).contains(&from) { self.within_half_turn(angle) } else { angle })
    }

    fn within_half_turn(&self, angle: i32) -> i32 {
        let half = self.model.full_turn / 2;
        angle.wrapping_add(half).rem_euclid(self.model.full_turn) - half
    }

    #[inline(always)]
    pub fn point(&self, rotation: Rotation, chart: u32) -> i32x4 {
        lanes(match rotation {
            Rotation::Planar(angle) => [0, 0, angle],
            Rotation::Spatial(turned) => self.model.lattice.project(&turned.in_chart(chart)),
        })
    }

    /// What to remember of `state`, which this prediction was for.
    #[inline(always)]
    pub fn memo(&self, state: &Quantised, marks: [Mark; 4]) -> Memo {
        let narrow =
            |change: [i32; 3]| change.map(|axis| axis.clamp(i16::MIN.into(), i16::MAX.into()) as i16);
        let change = |to: [i32; 3], from: [i32; 3]| axes(lanes(to) - lanes(from));
        let linear = match self.model.sends_linear() {
            true => change(state.linear, self.from.linear),
            false => change(state.position, self.from.position),
        };
        let angular = match self.model.sends_angular() && !state.flags.is_mover() {
            true => change(state.angular, self.from.angular),
            false => self.turn_to(state),
        };
        Memo { trend: [narrow(linear), narrow(angular)], elapsed: self.elapsed as u16, marks }
    }

    fn turn_to(&self, state: &Quantised) -> [i32; 3] {
        if state.flags.is_planar() {
            return [0, 0, self.within_half_turn(state.rotation[2].wrapping_sub(self.from.rotation[2]))];
        }
        let lift = |state: &Quantised| self.model.lattice.lift(state.rotation, state.flags.chart());
        lift(state).half_angle_from(lift(self.from), TREND_ANGLE_BITS).map(|axis| axis as i32)
    }
}

impl Rotation {
    #[inline(always)]
    pub fn likely_chart(&self) -> u32 {
        match self {
            Self::Planar(_) => 0,
            Self::Spatial(turned) => turned.likely_chart(),
        }
    }
}

/// `value × gain / 2^bits`, rounded.
#[inline(always)]
fn scaled(value: i64, gain: i64, bits: u32) -> i32 {
    (value.wrapping_mul(gain).wrapping_add(1 << (bits - 1)) >> bits) as i32
}
