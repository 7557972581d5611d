//! An update's first symbol, which says how the rest is predicted.

/// With velocities, a mode says what the velocity did. Without, it says what the position did.
pub(super) mod linear_mode {
    /// It stayed, or went on along its trend.
    pub const STEADY: u32 = 0;
    /// The same, and gravity acted.
    pub const FALLING: u32 = 1;
    /// The velocity is near zero, or the position near the baseline's.
    pub const STOPPED: u32 = 2;
}

/// The ways in which the elapsed time can be adjusted.
pub(super) const TIMINGS: u32 = 10;
/// The surprise of a body that fell asleep or woke, or of a mover that crouched or stood up.
pub(super) const TOGGLE: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub linear_mode: u32,
    /// The spin is near zero. Without spins, the rotation is near the baseline's.
    pub is_still: bool,
    pub timing: u32,
    /// None, or how the chart differs from the likely one, or [`TOGGLE`].
    pub surprise: u32,
}

impl Head {
    #[inline(always)]
    pub fn symbol(self) -> u32 {
        self.linear_mode + 4 * u32::from(self.is_still) + 8 * (self.timing + TIMINGS * self.surprise)
    }

    #[inline(always)]
    pub fn of(symbol: u32) -> Self {
        // This is a division by 80, in a form that vectorises.
        let surprise = (symbol * 820) >> 16;
        Self {
            linear_mode: symbol % 4,
            is_still: symbol & 4 != 0,
            timing: symbol / 8 - TIMINGS * surprise,
            surprise,
        }
    }
}
