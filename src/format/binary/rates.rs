//! Velocities as integers in proportion to their size, which the codes of 16-bit floats are not.

use crate::format::quantise::{Scale, Triple};

/// A 16-bit float takes part in prediction as a multiple of this.
const HALF_STEP: f64 = 1.0 / 4096.0;

/// The unit in which a velocity takes part in prediction.
pub(crate) fn velocity_step(scale: &Scale) -> f64 {
    if scale.is_half() { HALF_STEP } else { scale.step }
}

/// A velocity as a multiple of [`velocity_step`], whichever way it is sent.
pub(super) fn in_steps(scale: &Scale, codes: Triple) -> Triple {
    if scale.is_half() { codes.map(half_to_steps) } else { codes }
}

#[inline(always)]
pub(crate) fn half_to_steps(code: i32) -> i32 {
    let (exponent, fraction) = (code.unsigned_abs() >> 10 & 31, code.unsigned_abs() & 1023);
    (((1024 + fraction) << 18) >> (31 - exponent)) as i32 * code.signum()
}
