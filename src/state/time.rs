use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use super::error::Problem;

/// An instant on some peer's clock, in microseconds from any origin.
///
/// The crate reads no clock: pass in, for example, `start.elapsed().into()`. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The clock's origin.
    pub const ZERO: Self = Self(0);

    /// The furthest from the origin that the wire carries, in microseconds: 142 years.
    pub(crate) const WIRE_LIMIT: i64 = 1 << 52;

    /// What is wrong with a time beyond [`Self::WIRE_LIMIT`]. The limit is given in milliseconds.
    pub(crate) const OUT_OF_RANGE: Problem = Problem::OutOfRange { limit: Self::WIRE_LIMIT as f64 / 1000.0 };

    /// This many microseconds after the origin.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// This many milliseconds after the origin.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    /// Microseconds since the origin.
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// The time since `earlier`, or zero if that is later.
    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// The time between the two, in either order. An age measured with it still grows after a clock is set back.
    pub(crate) fn distance(self, other: Self) -> Duration {
        self.since(other).max(other.since(self))
    }

    /// From fractional milliseconds, as JSON and JavaScript have them. It is `None` unless they are finite and
    /// within 142 years of the origin, which is what a packet can carry.
    pub fn from_millis_f64(millis: f64) -> Option<Self> {
        let micros = (millis * 1000.0).round();
        (micros.abs() <= Self::WIRE_LIMIT as f64).then_some(Self(micros as i64))
    }

    /// Fractional milliseconds since the origin.
    pub fn as_millis_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// The nearest instant that the wire can carry. Use it only on a caller's `now`: data must not be clamped.
    pub(crate) fn within_wire(self) -> Self {
        Self(self.0.clamp(-Self::WIRE_LIMIT, Self::WIRE_LIMIT))
    }

    #[inline]
    pub(crate) fn fits_wire(self) -> bool {
        (-Self::WIRE_LIMIT..=Self::WIRE_LIMIT).contains(&self.0)
    }
}

#[inline]
fn micros(duration: Duration) -> i64 {
    let whole = i64::try_from(duration.as_secs()).unwrap_or(i64::MAX).saturating_mul(1_000_000);
    whole.saturating_add(duration.subsec_micros().into())
}

impl From<Duration> for Timestamp {
    fn from(since_origin: Duration) -> Self {
        Self(micros(since_origin))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl AddAssign<Duration> for Timestamp {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}
