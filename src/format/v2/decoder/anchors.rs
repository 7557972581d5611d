use crate::format::v2::packet::{Anchor, Block, SHORT_REACH};

/// Twice a short header's reach leaves space for its roster's reference and for reordering.
const PACKETS: u64 = 2 * SHORT_REACH;

/// What later packets can build on of one that has arrived.
#[derive(Debug, Default)]
pub(super) struct Kept {
    pub sequence: u64,
    pub anchor: Anchor,
    pub roster: Vec<Block>,
}

/// The recent packets that a short header may refer to.
#[derive(Debug, Default)]
pub(super) struct Anchors {
    ring: Vec<Option<Kept>>,
    /// Every roster is given space for the longest, or each place in the ring would grow in its own time.
    longest: usize,
}

impl Anchors {
    /// The packet whose sequence number ends in these seven bits.
    #[inline]
    pub fn find(&self, low: u8) -> Option<&Kept> {
        self.ring.get(usize::from(low))?.as_ref()
    }

    #[inline]
    pub fn get(&self, sequence: u64) -> Option<&Kept> {
        self.find((sequence % PACKETS) as u8).filter(|kept| kept.sequence == sequence)
    }

    #[inline]
    pub fn keep(&mut self, sequence: u64, mut anchor: Anchor, roster: &[Block]) {
        if self.ring.is_empty() {
            self.ring.resize_with(PACKETS as usize, || None);
        }
        let kept = self.ring[(sequence % PACKETS) as usize].get_or_insert_default();
        if kept.sequence <= sequence {
            anchor.cast.note(roster);
            (kept.sequence, kept.anchor) = (sequence, anchor);
            self.longest = self.longest.max(roster.len().next_power_of_two());
            kept.roster.clear();
            kept.roster.reserve_exact(self.longest);
            kept.roster.extend_from_slice(roster);
        }
    }
}
