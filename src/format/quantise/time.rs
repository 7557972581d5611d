use crate::state::Timestamp;

/// A time on the wire, in quarters of a millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WireTime(pub i64);

impl WireTime {
    const MICROS: i64 = 250;
    const LIMIT: i64 = Timestamp::WIRE_LIMIT / Self::MICROS + 1;

    #[inline]
    pub fn nearest(time: Timestamp) -> Self {
        Self((time.as_micros() + Self::MICROS / 2).div_euclid(Self::MICROS))
    }

    /// This many quarter milliseconds later, unless that is off the wire's range.
    pub fn offset(self, quarters: i64) -> Option<Self> {
        self.0
            .checked_add(quarters)
            .filter(|quarters| (-Self::LIMIT..=Self::LIMIT).contains(quarters))
            .map(Self)
    }

    #[inline]
    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_micros(self.0 * Self::MICROS)
    }
}
