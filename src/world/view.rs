//! What one peer has been sent of one entity. There is one for each such pair, so it is kept small.

use super::event::RemovalReason;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    /// The peer should not have the entity. The view lasts until the removal is acknowledged.
    #[default]
    Unwanted,
    /// It should have it, once it has acknowledged the removal of the one before.
    Held,
    /// It should have it, and has not been sent it yet.
    Wanted,
    /// It has been sent the entity, and may know of it.
    Shown,
}

/// More packets than a peer can have unacknowledged, which makes their low bits enough to compare them.
const IN_FLIGHT: u32 = 1 << 20;

const LOST: u8 = 1;
const PENDING: u8 = 2;
const UNCERTAIN: u8 = 4;
const REFERS: u8 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct View {
    /// The 40 bits of [`Self::acked_round`], which last for 35 years at 1,000 rounds a second.
    acked_low: u32,
    acked_high: u8,
    /// The low bits of the newest acknowledged packet. Before there is one, those of the first that can be
    /// about the entity as it now exists for this peer.
    since: u32,
    /// The low bits of the last packet that carried it. A mistake would only send it once more.
    last_sent: u16,
    /// The rounds between its last three acknowledged updates, four bits each, or zero if that is not known.
    gaps: u8,
    /// Tells the entities apart that have had this index.
    pub incarnation: u8,
    pub presence: Presence,
    /// The peer is still to be told that an entity with this index is gone.
    pub removal: Option<RemovalReason>,
    flags: u8,
}

const _: () = assert!(size_of::<Option<View>>() == 16);

impl View {
    pub(super) fn new(since: u64) -> Self {
        Self { since: since as u32, last_sent: since.wrapping_sub(1 << 15) as u16, ..Self::default() }
    }

    /// The view of the same index once its entity is withdrawn, from the packet `since` on.
    pub(super) fn withdrawn(&self, since: u64, reason: RemovalReason) -> Self {
        let (incarnation, flags) = (self.incarnation.wrapping_add(1), self.flags & PENDING);
        Self { incarnation, removal: Some(reason), flags, ..Self::new(since) }
    }

    /// The round of the newest acknowledged update, or zero if there is none.
    #[inline(always)]
    pub fn acked_round(&self) -> u64 {
        u64::from(self.acked_high) << 32 | u64::from(self.acked_low)
    }

    /// How many packets before this one that update was sent.
    pub fn acked_before(&self, sequence: u64) -> u64 {
        (sequence as u32).wrapping_sub(self.since).into()
    }

    /// The rounds of the two updates before that one, newest first, if the peer has surely had no others between.
    #[inline(always)]
    pub fn earlier_acked_rounds(&self) -> Option<[u64; 2]> {
        let [near, far] = [self.gaps % 16, self.gaps / 16].map(u64::from);
        (near > 0 && far > 0).then(|| [self.acked_round() - near, self.acked_round() - near - far])
    }

    /// Whether its next packet carries the entity, rather than a removal.
    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        matches!(self.presence, Presence::Wanted | Presence::Shown)
    }

    /// Whether its last update seems lost.
    #[inline(always)]
    pub fn is_lost(&self) -> bool {
        self.flags & LOST != 0
    }

    pub fn set_lost(&mut self) {
        self.flags |= LOST;
    }

    /// Whether the peer may have a newer update than the acknowledged one, from a packet that acks have passed over.
    #[inline(always)]
    pub fn is_uncertain(&self) -> bool {
        self.flags & UNCERTAIN != 0
    }

    pub(super) fn set_uncertain(&mut self) {
        self.flags |= UNCERTAIN;
    }

    /// Whether its updates refer to a payload that has come apart from them.
    #[inline(always)]
    pub fn refers(&self) -> bool {
        self.flags & REFERS != 0
    }

    pub(super) fn set_refers(&mut self, refers: bool) {
        self.flags = self.flags & !REFERS | if refers { REFERS } else { 0 };
    }

    /// Whether an update from this packet or a later one is acknowledged.
    pub fn is_acked_since(&self, sequence: u64) -> bool {
        self.acked_round() > 0 && self.since.wrapping_sub(sequence as u32) < IN_FLIGHT
    }

    /// Returns whether it was pending before.
    #[inline(always)]
    pub(super) fn set_pending(&mut self, is_pending: bool) -> bool {
        let flags = self.flags & !PENDING | if is_pending { PENDING } else { 0 };
        std::mem::replace(&mut self.flags, flags) & PENDING != 0
    }

    #[inline(always)]
    pub(super) fn note_sent(&mut self, sequence: u64) {
        self.last_sent = sequence as u16;
        if self.is_wanted() {
            // An introduction also removes whichever entity had the index before.
            self.presence = Presence::Shown;
            self.removal = None;
            self.flags &= !LOST;
        }
    }

    pub(super) fn was_last_sent_in(&self, sequence: u64) -> bool {
        self.last_sent == sequence as u16
    }

    /// Whether a packet is about the present entity, and no older than its newest acknowledged one.
    #[inline(always)]
    pub(super) fn is_news(&self, sequence: u64) -> bool {
        !(1..=IN_FLIGHT).contains(&self.since.wrapping_sub(sequence as u32))
    }

    /// Keeps [`Self::earlier_acked_rounds`] up, if it is called before each [`Self::note_acked`].
    #[inline(always)]
    pub(super) fn note_gap(&mut self, round: u64, is_in_turn: bool) {
        let gap = round - self.acked_round();
        let is_next = is_in_turn & !self.is_uncertain() & (gap < 16) & (gap < round);
        self.gaps = if is_next { self.gaps << 4 | gap as u8 } else { 0 };
    }

    /// `is_in_turn` unless a later packet was acknowledged first.
    #[inline(always)]
    pub(super) fn note_acked(&mut self, sequence: u64, round: u64, is_in_turn: bool) {
        (self.acked_low, self.acked_high, self.since) = (round as u32, (round >> 32) as u8, sequence as u32);
        self.flags &= if is_in_turn { !UNCERTAIN } else { !0 };
    }
}
