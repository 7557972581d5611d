//! Turns a field's numbers into whole steps, and back.

use std::f64::consts::{PI, TAU};

use super::kind::Kind;
use crate::state::error::Problem;

/// Every decimal of 15 digits is read back from an `f64` as it was written.
const MAX_DIGITS: f64 = 999_999_999_999_999.0;
/// The most significant digits of a step that is taken for a decimal.
const MAX_STEP_DIGITS: f64 = 1e6;

/// A step as a decimal fraction, so that seven steps of 0.01 are 0.07 and not 0.07000000000000001.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    numerator: f64,
    denominator: f64,
    /// The least and the most steps.
    pub min: i64,
    pub max: i64,
    /// Whether the most is followed by the least, as for angles.
    wraps: bool,
}

impl Scale {
    pub fn of(kind: Kind) -> Self {
        let whole = |min, max| Self { numerator: 1.0, denominator: 1.0, min, max, wraps: false };
        let step = match (kind, kind.step()) {
            (_, Some(step)) => step,
            (Kind::Integer { min, max }, _) => return whole(min, max),
            _ => return whole(0, 1),
        };
        let denominator = (0..=15).map(|places| 10i64.pow(places) as f64).find(|&power| {
            let digits = (step * power).round();
            digits / power == step && (power == 1.0 || digits < MAX_STEP_DIGITS)
        });
        let numerator = denominator.map_or(step, |power| (step * power).round());
        let wraps = matches!(kind, Kind::Angle { .. });
        let max = if wraps { (PI / step).round() } else { MAX_DIGITS / numerator.max(1.0) } as i64;
        Self { numerator, denominator: denominator.unwrap_or(1.0), min: -max, max, wraps }
    }

    /// Zero, or the nearest value that the field can have.
    #[inline]
    pub fn origin(&self) -> i64 {
        0.clamp(self.min, self.max)
    }

    /// Whether every value is a whole number.
    pub fn is_whole(&self) -> bool {
        self.denominator == 1.0 && self.numerator.fract() == 0.0
    }

    #[inline]
    pub fn quantise(&self, number: f64) -> Result<i64, Problem> {
        if !number.is_finite() {
            return Err(Problem::NotFinite);
        }
        let nearest = |number: f64| (number * self.denominator / self.numerator).round() as i64;
        match self.check(nearest(number)) {
            // Half a turn may lie between two steps, so that rounding alone decides which is nearer.
            Err(_) if self.wraps => Ok(nearest(wrap_angle(number)).clamp(self.min, self.max)),
            steps => steps,
        }
    }

    #[inline]
    pub fn check(&self, steps: i64) -> Result<i64, Problem> {
        match steps.clamp(self.min, self.max) {
            nearest if nearest == steps => Ok(steps),
            nearest => Err(Problem::OutOfRange { limit: self.restore(nearest) }),
        }
    }

    /// Brings an angle that is less than a turn out of range back into it, and leaves any other number alone.
    #[inline]
    pub fn wrap(&self, steps: i64) -> i64 {
        let turn = if self.wraps { self.max - self.min + 1 } else { 0 };
        steps - turn * (i64::from(steps > self.max) - i64::from(steps < self.min))
    }

    #[inline]
    pub fn restore(&self, steps: i64) -> f64 {
        steps as f64 * self.numerator / self.denominator
    }

    /// The most characters that a value takes in JSON.
    pub fn max_characters(&self) -> usize {
        /// A sign, a zero and a point, the zeros of the smallest step, and 17 digits.
        const ANY_NUMBER: usize = 28;
        if self.numerator.fract() != 0.0 {
            return ANY_NUMBER;
        }
        let digits = |number: f64| (number.abs() as u64).max(1).ilog10() as usize + 1;
        let whole = digits(self.restore(self.min)).max(digits(self.restore(self.max)));
        let fraction = if self.denominator == 1.0 { 0 } else { digits(self.denominator) };
        usize::from(self.min < 0) + whole + fraction
    }
}

/// The same angle between −π and π.
pub(super) fn wrap_angle(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { (angle % TAU + PI).rem_euclid(TAU) - PI }
}
