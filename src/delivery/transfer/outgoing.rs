//! Cuts payloads into fragments, and sends each again until it is acknowledged.

use std::collections::VecDeque;
use std::ops::Range;

use super::byte_set::ByteSet;
use super::pace::TransferPace;
use super::parcel::{Fragment, Parcel, SlotSet};
use crate::state::{Payload, TransferId};

#[derive(Debug)]
struct Transfer {
    id: TransferId,
    payload: Payload,
    is_begun: bool,
    acked: ByteSet,
    /// The bytes that are acknowledged or in flight.
    sent: ByteSet,
}

impl Transfer {
    fn new(id: TransferId, payload: &Payload) -> Self {
        let [acked, sent] = [(); 2].map(|()| ByteSet::new(payload.as_bytes().len()));
        Self { id, payload: payload.clone(), is_begun: false, acked, sent }
    }
}

/// What a packet carried.
#[derive(Debug)]
struct SentParcel {
    sequence: u64,
    /// How many releases it told of.
    releases: u64,
    id: Option<TransferId>,
    range: Range<usize>,
}

/// The transfers to one peer. They are sent one after another, so that the first is not slowed by the rest.
#[derive(Debug, Default)]
pub(crate) struct OutgoingTransfers {
    pub pace: TransferPace,
    /// Oldest first, as are the parcels.
    transfers: Vec<Transfer>,
    parcels: VecDeque<SentParcel>,
    next_number: u64,
    /// How often a slot was given up; as of the last parcel that is not lost; and as of the last acknowledged one.
    releases: u64,
    releases_sent: u64,
    releases_acked: u64,
}

impl OutgoingTransfers {
    /// Queues a payload for a slot that is free.
    pub fn start(&mut self, slot: u8, payload: &Payload) -> TransferId {
        debug_assert!(usize::from(slot) < TransferId::SLOTS && !payload.as_bytes().is_empty());
        debug_assert!(self.transfers.iter().all(|transfer| transfer.id.slot != slot));
        let id = TransferId { slot, number: self.next_number };
        self.next_number += 1;
        self.transfers.push(Transfer::new(id, payload));
        id
    }

    /// Gives a transfer another payload if none of it has been sent yet, and returns whether that is so.
    pub fn replace(&mut self, id: TransferId, payload: &Payload) -> bool {
        let waiting = self.find(id).filter(|transfer| !transfer.is_begun);
        waiting.map(|transfer| *transfer = Transfer::new(id, payload)).is_some()
    }

    /// Frees a transfer's slot at both ends, whether or not it is complete.
    pub fn end(&mut self, id: TransferId) {
        self.releases += u64::from(self.find(id).is_some_and(|transfer| transfer.is_begun));
        self.transfers.retain(|transfer| transfer.id != id);
        if self.transfers.is_empty() {
            self.transfers = Vec::new();
        }
    }

    /// Whether the peer has acknowledged all of a transfer.
    pub fn is_complete(&self, id: TransferId) -> bool {
        self.transfers.iter().any(|transfer| transfer.id == id && transfer.acked.is_full())
    }

    fn find(&mut self, id: TransferId) -> Option<&mut Transfer> {
        self.transfers.iter_mut().find(|transfer| transfer.id == id)
    }

    /// Whether nothing is being sent, and so nothing can turn out lost.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.transfers.is_empty() && self.releases_acked == self.releases
    }

    pub fn has_parcel(&self) -> bool {
        self.releases_sent < self.releases || self.transfers.iter().any(|transfer| !transfer.sent.is_full())
    }

    /// What to send next. Its fragment is as long as can be, for the caller to cut to size.
    pub fn next_parcel(&self) -> Option<Parcel> {
        let fragment = self.transfers.iter().find_map(|Transfer { id, payload, sent, .. }| {
            let (gap, length) = (sent.first_gap()?, payload.as_bytes().len());
            let (offset, bytes) = (gap.start, payload.slice(gap));
            Some(Fragment { id: *id, is_json: payload.is_json(), length, offset, bytes })
        });
        let begun = self.transfers.iter().filter(|transfer| transfer.is_begun).map(|transfer| transfer.id);
        let ids = begun.chain(fragment.as_ref().map(|fragment| fragment.id));
        let slots = ids.fold(SlotSet::default(), |slots, id| slots.with(id.slot));
        (fragment.is_some() || self.releases_sent < self.releases).then_some(Parcel { slots, fragment })
    }

    pub fn on_sent(&mut self, sequence: u64, parcel: &Parcel) {
        let id = parcel.fragment.as_ref().map(|fragment| fragment.id);
        let range = parcel.fragment.as_ref().map_or(0..0, Fragment::range);
        if let Some(transfer) = id.and_then(|id| self.find(id)) {
            transfer.is_begun = true;
            transfer.sent.insert(range.clone());
        }
        self.releases_sent = self.releases;
        self.parcels.push_back(SentParcel { sequence, releases: self.releases, id, range });
    }

    #[inline]
    pub fn on_acked(&mut self, sequence: u64) {
        let Some(parcel) = parcel_in(&self.parcels, sequence) else { return };
        self.pace.on_acked(parcel.range.len());
        self.releases_acked = self.releases_acked.max(parcel.releases);
        self.releases_sent = self.releases_sent.max(parcel.releases);
        if let Some(transfer) = self.transfers.iter_mut().find(|transfer| Some(transfer.id) == parcel.id) {
            transfer.acked.insert(parcel.range.clone());
            transfer.sent.insert(parcel.range.clone());
        }
    }

    pub fn on_lost(&mut self, sequence: u64) {
        let Some(parcel) = parcel_in(&self.parcels, sequence) else { return };
        self.pace.on_lost();
        if parcel.releases == self.releases_sent {
            self.releases_sent = self.releases_acked;
        }
        if let Some(transfer) = self.transfers.iter_mut().find(|transfer| Some(transfer.id) == parcel.id) {
            transfer.sent.remove(parcel.range.clone(), &transfer.acked);
        }
    }

    /// Nothing more will be said of this packet, which is the oldest.
    #[inline]
    pub fn on_forgotten(&mut self, sequence: u64) {
        if self.parcels.front().is_some_and(|parcel| parcel.sequence == sequence) {
            self.parcels.pop_front();
            if self.parcels.is_empty() {
                self.parcels = VecDeque::new();
            }
        }
    }
}

#[inline]
fn parcel_in(parcels: &VecDeque<SentParcel>, sequence: u64) -> Option<&SentParcel> {
    parcels.get(parcels.binary_search_by_key(&sequence, |parcel| parcel.sequence).ok()?)
}
