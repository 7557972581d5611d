//! What one packet says of a stream's transfers.

use bytes::Bytes;

use crate::state::TransferId;

#[derive(Clone, Debug)]
pub(crate) struct Parcel {
    /// The slots that are in use as of this packet. The receiver empties all others.
    pub slots: SlotSet,
    pub fragment: Option<Fragment>,
}

/// A run of a payload's bytes.
#[derive(Clone, Debug)]
pub(crate) struct Fragment {
    pub id: TransferId,
    /// The kind and length of the whole payload.
    pub is_json: bool,
    pub length: usize,
    pub offset: usize,
    pub bytes: Bytes,
}

impl Fragment {
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.bytes.len()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SlotSet(pub u64);

impl SlotSet {
    pub fn with(self, slot: u8) -> Self {
        Self(self.0 | 1 << slot)
    }

    pub fn contains(self, slot: u8) -> bool {
        self.0 >> slot & 1 == 1
    }
}
