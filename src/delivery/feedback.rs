use std::ops::Range;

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

impl Reset {
    /// The fewest bits of its sequence number that a packet gives.
    const KNOWN_BITS: u32 = 20;

    pub fn names_one_of(&self, packets: &Range<u64>) -> bool {
        let ahead = self.sequence.wrapping_sub(packets.start) % (1 << Self::KNOWN_BITS);
        self.sequence < packets.end && ahead < packets.end - packets.start
    }
}

/// The nonce of the stream that follows a restart. It is scattered, so that senders that were given near
/// nonces do not run into each other's.
pub(crate) fn next_nonce(nonce: u32) -> u32 {
    let mixed = nonce.wrapping_add(0x9e37_79b9).wrapping_mul(0x85eb_ca6b);
    (mixed ^ mixed >> 15).wrapping_mul(0xc2b2_ae35)
}
