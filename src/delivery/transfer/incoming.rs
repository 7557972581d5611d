//! Puts payloads together from their fragments.

use super::byte_set::ByteSet;
use super::parcel::{Fragment, Parcel, SlotSet};
use crate::state::{Payload, PayloadError, TransferId};

#[derive(Debug)]
enum Contents {
    Partial {
        bytes: Vec<u8>,
        arrived: ByteSet,
    },
    /// It is checked once, however often it is asked for.
    Whole(Result<Payload, PayloadError>),
}

#[derive(Debug)]
struct Transfer {
    id: TransferId,
    is_json: bool,
    length: usize,
    contents: Contents,
}

impl Transfer {
    /// The memory of a transfer of this length, with the slack of its table.
    fn bytes_for(length: usize) -> usize {
        2 * size_of::<Self>() + length + ByteSet::bytes_for(length)
    }

    /// A payload that has been handed on is counted by whatever has it.
    fn bytes_held(&self) -> usize {
        let is_handed_on = matches!(&self.contents, Contents::Whole(Ok(payload)) if payload.is_shared());
        Self::bytes_for(if is_handed_on { 0 } else { self.length })
    }

    fn add(&mut self, fragment: &Fragment) {
        let Contents::Partial { bytes, arrived } = &mut self.contents else { return };
        bytes[fragment.range()].copy_from_slice(&fragment.bytes);
        arrived.insert(fragment.range());
        if arrived.is_full() {
            self.contents = Contents::Whole(Payload::from_wire(std::mem::take(bytes), self.is_json));
        }
    }
}

/// The transfers from one peer: at most one in each slot.
#[derive(Debug, Default)]
pub(crate) struct IncomingTransfers {
    transfers: Vec<Transfer>,
    /// The newest packet with a parcel, and the slots that it named.
    newest: u64,
    slots: SlotSet,
}

impl IncomingTransfers {
    /// Those of a stream that has only just opened.
    pub const NONE: &Self = &Self { transfers: Vec::new(), newest: 0, slots: SlotSet(0) };

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.transfers.is_empty()
    }

    #[inline]
    pub fn bytes_held(&self) -> usize {
        self.transfers.iter().map(Transfer::bytes_held).sum()
    }

    /// The payload of a transfer, if all of it is here.
    pub fn payload(&self, id: TransferId) -> Option<Result<Payload, PayloadError>> {
        match &self.transfers.iter().find(|transfer| transfer.id == id)?.contents {
            Contents::Whole(payload) => Some(payload.clone()),
            Contents::Partial { .. } => None,
        }
    }

    /// Whether a fragment has another kind or length of payload than the earlier ones of its transfer.
    pub fn contradicts(&self, fragment: &Fragment) -> bool {
        let known = self.transfers.iter().find(|transfer| transfer.id == fragment.id);
        known.is_some_and(|known| known.is_json != fragment.is_json || known.length != fragment.length)
    }

    fn slots_after(&self, sequence: u64, parcel: &Parcel) -> SlotSet {
        if sequence >= self.newest { parcel.slots } else { self.slots }
    }

    /// The parcel's fragment, if it is the first to come of a transfer that has not ended since.
    fn begun_by<'a>(&self, parcel: &'a Parcel, slots: SlotSet) -> Option<&'a Fragment> {
        parcel.fragment.as_ref().filter(|Fragment { id, .. }| {
            let is_known = |it: &Transfer| it.id.slot == id.slot && it.id.number >= id.number;
            slots.contains(id.slot) && !self.transfers.iter().any(is_known)
        })
    }

    /// The bytes that [`Self::add`] would add to those held.
    pub fn growth(&self, sequence: u64, parcel: &Parcel) -> isize {
        let slots = self.slots_after(sequence, parcel);
        let begun = self.begun_by(parcel, slots);
        let dropped = self.transfers.iter().filter(|transfer| !is_kept(transfer, slots, begun));
        begun.map_or(0, |fragment| Transfer::bytes_for(fragment.length)) as isize
            - dropped.map(Transfer::bytes_held).sum::<usize>() as isize
    }

    /// Takes the parcel of a packet. Its fragment lies within its payload, and contradicts nothing.
    pub fn add(&mut self, sequence: u64, parcel: &Parcel) {
        let slots = self.slots_after(sequence, parcel);
        let begun = self.begun_by(parcel, slots);
        (self.newest, self.slots) = (self.newest.max(sequence), slots);
        self.transfers.retain(|transfer| is_kept(transfer, slots, begun));
        self.transfers.extend(begun.map(|&Fragment { id, is_json, length, .. }| {
            let contents = Contents::Partial { bytes: vec![0; length], arrived: ByteSet::new(length) };
            Transfer { id, is_json, length, contents }
        }));
        self.transfers.shrink_to(2 * self.transfers.len());
        if let Some(fragment) = &parcel.fragment
            && let Some(transfer) = self.transfers.iter_mut().find(|transfer| transfer.id == fragment.id)
        {
            transfer.add(fragment);
        }
    }
}

fn is_kept(transfer: &Transfer, slots: SlotSet, begun: Option<&Fragment>) -> bool {
    slots.contains(transfer.id.slot) && begun.is_none_or(|fragment| fragment.id.slot != transfer.id.slot)
}
