//! What reading a packet needs of the states that came before it.

use crate::format::quantise::Quantised;
use crate::format::v1::model::Memo;

/// How many states older than the baseline are kept. Only late packets need them, as a sender never
/// goes back to an older baseline.
const SPARE_STATES: u16 = 4;

/// A state that later ones can be coded against.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Baseline {
    pub state: Quantised,
    pub memo: Memo,
    /// The low bits of its capture time.
    pub time: u32,
}

/// The states that a receiver has kept.
pub(crate) trait Baselines {
    /// The entity's newest state from a packet up to `sequence`.
    fn find(&mut self, index: u32, sequence: u64) -> Option<Found>;

    /// The state at a place that was found.
    fn at(&self, place: u32) -> &Baseline;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Found {
    pub place: u32,
    /// The packet that it came in.
    pub sequence: u64,
    /// How many of the entity's kept states are older.
    pub older: u16,
}

impl Found {
    #[inline(always)]
    pub(super) fn outgrows_oldest(self) -> bool {
        self.older > SPARE_STATES
    }
}
