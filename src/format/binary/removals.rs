use std::collections::VecDeque;

use crate::state::Timestamp;
use crate::world::Tombstones;

#[derive(Clone, Copy, Debug)]
struct Removal {
    index: u32,
    sequence: u64,
    arrived: Timestamp,
}

/// The entity numbers whose states a receiver may drop once late packets are unlikely, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Removals(VecDeque<Removal>);

impl Removals {
    pub const ENTRY_BYTES: usize = size_of::<Removal>();

    pub fn push(&mut self, index: u32, sequence: u64, arrived: Timestamp) {
        self.0.push_back(Removal { index, sequence, arrived });
    }

    /// The number and the packet of a removal that is old enough. The number may be in use again.
    #[inline]
    pub fn pop_expired(&mut self, now: Timestamp, numbers_held: usize) -> Option<(u32, u64)> {
        // The count is for a clock that stands still, or a sender that repeats its removals without end.
        let is_crowded = self.0.len() > 4096 + numbers_held;
        let removal =
            self.0.pop_front_if(|oldest| is_crowded || now.distance(oldest.arrived) > Tombstones::LIFE)?;
        Some((removal.index, removal.sequence))
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }
}
