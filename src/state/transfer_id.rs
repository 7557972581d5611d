/// Names a payload that crosses a stream in fragments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TransferId {
    /// Where the receiver keeps it, in place of the one before. There are [`Self::SLOTS`].
    pub slot: u8,
    /// Rises with each transfer of a stream.
    pub number: u64,
}

impl TransferId {
    pub const SLOTS: usize = 64;
}
