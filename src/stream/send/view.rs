use super::history::Place;
use super::world::Slot;
use crate::format::v1::{Listed, Memo};

/// What one peer has been told of one entity.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// The first packet that can be about the entity as it now exists for this peer.
    since: u64,
    /// The last packet that carried it.
    pub last_sent: u64,
    /// The newest acknowledged update: its packet, its round (zero if there is none), and the rest.
    pub acked_sequence: u64,
    pub acked_round: u64,
    pub acked_place: Place,
    pub acked_memo: Memo,
    acked_sends: u16,
    sends: u16,
    /// How badly it is waiting for the budget.
    pub urgency: f32,
    /// Tells the entities apart that have had this number.
    pub incarnation: u8,
    /// The peer may have a state between the acknowledged one and the horizon.
    pub shadowed: bool,
    /// The peer may know of the entity.
    pub shown: bool,
    /// The peer is still to be told that the entity is gone.
    pub removing: bool,
    /// The application does not want the peer to see it.
    pub hidden: bool,
    /// Its last update seems lost.
    pub lost: bool,
}

/// One entity's part of a packet in flight.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sent {
    pub listed: Listed,
    place: Place,
    memo: Memo,
    sends: u16,
}

const REMOVAL: Place = Place::MAX;

impl View {
    /// Whether the peer should have the entity in this slot.
    #[inline(always)]
    pub fn wants(&self, slot: &Slot) -> bool {
        slot.live && !self.hidden
    }

    /// How many updates the peer may have had since the acknowledged one.
    #[inline(always)]
    pub fn sends_since_ack(&self) -> u16 {
        self.sends.wrapping_sub(self.acked_sends)
    }

    #[inline(always)]
    pub fn send(&mut self, sequence: u64, listed: Listed, place: Place, memo: Memo) -> Sent {
        // Once this far behind, the acknowledged state stays out of reach rather than wrap back into it.
        self.acked_sends = self.acked_sends.wrapping_add((self.sends_since_ack() >= 1 << 15).into());
        self.sends = self.sends.wrapping_add(1);
        (self.last_sent, self.urgency) = (sequence, 0.0);
        (self.shown, self.removing, self.lost) = (true, false, false);
        Sent { listed, place, memo, sends: self.sends }
    }

    pub fn send_removal(&mut self, sequence: u64, listed: Listed) -> Sent {
        (self.last_sent, self.urgency) = (sequence, 0.0);
        Sent { listed, place: REMOVAL, memo: Memo::default(), sends: self.sends }
    }

    /// `in_order` says that no later packet was acknowledged before this one.
    #[inline(always)]
    pub fn acknowledge(&mut self, sent: &Sent, sequence: u64, round: u64, in_order: bool) {
        if sequence < self.since || sequence < self.acked_sequence {
            return;
        }
        if sent.place == REMOVAL {
            self.removing = false;
            return;
        }
        (self.acked_sequence, self.acked_round, self.acked_place) = (sequence, round, sent.place);
        (self.acked_memo, self.acked_sends) = (sent.memo, sent.sends);
        self.shadowed &= !in_order;
    }

    /// Forgets the entity, from the packet `since` on.
    pub fn withdraw(&mut self, since: u64) {
        self.removing |= self.shown;
        self.incarnation = self.incarnation.wrapping_add(self.shown.into());
        (self.since, self.acked_round, self.shown) = (since, 0, false);
    }

    /// Forgets all but the application's own wish.
    pub fn restart(&mut self) {
        *self = Self { hidden: self.hidden, ..Self::default() };
    }
}
