/// What a packet is, by its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lead {
    /// In any version, which its second byte gives.
    Opening = 1,
    LongV1 = 2,
    Ack = 3,
    Reset = 4,
    Ping = 5,
    Pong = 6,
    LongV2 = 7,
    /// An ack or a ping, and its check.
    SealedRequest = 8,
    /// A pong, and its check. The bytes that are left out here are white space in JSON.
    SealedReply = 11,
    /// The versions that a receiver reads.
    Versions = 12,
    /// Any byte with its top bit set, in the version of the current stream.
    Short = 0x80,
}

impl Lead {
    #[inline]
    pub fn of(packet: &[u8]) -> Option<Self> {
        Some(match *packet.first()? {
            1 => Self::Opening,
            2 => Self::LongV1,
            3 => Self::Ack,
            4 => Self::Reset,
            5 => Self::Ping,
            6 => Self::Pong,
            7 => Self::LongV2,
            8 => Self::SealedRequest,
            11 => Self::SealedReply,
            12 => Self::Versions,
            0x80.. => Self::Short,
            _ => return None,
        })
    }
}

/// Whether a receiver sends such a packet; nothing if it is not of this format.
pub(crate) fn is_for_sender(packet: &[u8]) -> Option<bool> {
    Lead::of(packet).map(|lead| {
        matches!(lead, Lead::Ack | Lead::Reset | Lead::Ping | Lead::SealedRequest | Lead::Versions)
    })
}
