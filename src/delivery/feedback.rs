/// What a receiver tells a sender, in either format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Feedback {
    Ack(Ack),
    Reset(Reset),
}

/// Which packets of a stream have arrived.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ack {
    /// The nonce of the stream.
    pub stream: u32,
    /// The receiver's own nonce, which gives a restarted receiver away.
    pub receiver: u32,
    /// The short tag, below 8, that later binary packets carry instead of the nonce.
    pub tag: u8,
    /// The highest sequence number received.
    pub highest: u64,
    /// Bit `n % 8` of byte `n / 8` is set if packet `highest - 1 - n` was received.
    pub earlier: Vec<u8>,
}

impl Ack {
    /// The longest bitmap.
    pub const MAX_BYTES: usize = 512;

    pub fn includes(&self, sequence: u64) -> bool {
        let Some(back) = self.highest.checked_sub(sequence + 1) else { return sequence == self.highest };
        let byte = usize::try_from(back / 8).ok().and_then(|byte| self.earlier.get(byte));
        byte.is_some_and(|byte| byte >> (back % 8) & 1 == 1)
    }
}

/// Asks for a new stream, because a packet arrived that cannot be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reset {
    /// The nonce that the packet carried, or its tag if it had none.
    pub stream: u32,
    /// The packet's sequence number, or as many of its low bits as the packet gave.
    pub sequence: u64,
}
