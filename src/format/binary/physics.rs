/// Elapsed time is counted in 32nds of a millisecond.
pub(crate) const UNITS_PER_SECOND: f64 = 32_000.0;
/// The longest time that a prediction spans, in 32nds of a millisecond.
const MAX_ELAPSED: i64 = 65_535;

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
    /// The time between two captures in 32nds of a millisecond, from the low bits of their wire times.
    #[inline(always)]
    pub fn elapsed(then: u32, now: u32) -> i32 {
        (i64::from(now.wrapping_sub(then) as i32) * 8).clamp(0, MAX_ELAPSED) as i32
    }

    /// The whole number of fixed steps nearest to a time.
    pub fn steps_in(&self, elapsed: i32) -> i32 {
        ((elapsed as u32 * 256 + self.step / 2) / self.step) as i32
    }

    /// A time rounded to fixed steps, with `correction` more of them.
    pub fn corrected(&self, elapsed: i32, correction: i32) -> i32 {
        let steps = i64::from(self.steps_in(elapsed) + correction);
        ((steps * i64::from(self.step) + 128) >> 8).clamp(0, MAX_ELAPSED) as i32
    }
}
