use crate::format::v1::packet::{Anchor, Listed, SHORT_REACH};

/// Twice a short header's reach leaves space for its list and for reordering.
const PACKETS: u64 = 2 * SHORT_REACH;

/// The recent packets that a short header may refer to, with their lists of entities.
#[derive(Debug, Default)]
pub(super) struct Anchors {
    ring: Vec<(Option<Anchor>, Vec<Listed>)>,
    /// Every list is given space for the longest, or each place in the ring would grow in its own time.
    longest: usize,
}

impl Anchors {
    /// The packet whose sequence number ends in these bits.
    pub fn find(&self, low: u64, bits: u32) -> Option<Anchor> {
        self.ring.get((low % PACKETS) as usize)?.0.filter(|anchor| anchor.sequence % (1 << bits) == low)
    }

    pub fn list(&self, sequence: u64) -> Option<&[Listed]> {
        let (anchor, list) = self.ring.get((sequence % PACKETS) as usize)?;
        anchor.is_some_and(|anchor| anchor.sequence == sequence).then_some(list)
    }

    pub fn keep(&mut self, anchor: Anchor, list: impl Iterator<Item = Listed>) {
        self.ring.resize_with(PACKETS as usize, Default::default);
        let (old, old_list) = &mut self.ring[(anchor.sequence % PACKETS) as usize];
        if old.is_none_or(|old| old.sequence < anchor.sequence) {
            *old = Some(anchor);
            old_list.clear();
            old_list.reserve_exact(self.longest);
            old_list.extend(list);
            self.longest = self.longest.max(old_list.len());
        }
    }
}
