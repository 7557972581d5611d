//! A datagram's header: the low bits of its number, and a check that ties it to its session.

use crc32fast::Hasher;

use crate::format::packet_error::PacketError;

pub(super) const HEADER_BYTES: usize = 5;
const NUMBER_BITS: u32 = 15;

/// What tells one direction of one session from any other. It is no secret: it stops strays, and not forgers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SessionKey {
    pub client_nonce: u32,
    pub ticket: u32,
    pub is_from_server: bool,
}

/// Whether it claims to be a datagram of a session, as opposed to one of the handshake.
pub(crate) fn is_sealed(datagram: &[u8]) -> bool {
    datagram.first().is_some_and(|&lead| lead >= 0x80)
}

/// The number nearest to `near` that ends in these bits. It is never negative.
pub(crate) fn nearest_with_low_bits(low: u64, bits: u32, near: u64) -> u64 {
    let span = 1 << bits;
    let ahead = low.wrapping_sub(near) % span;
    if ahead < span / 2 || near + ahead < span { near + ahead } else { near + ahead - span }
}

impl SessionKey {
    /// How many numbers a header tells apart.
    pub const NUMBER_SPAN: u64 = 1 << NUMBER_BITS;

    /// The key of the other direction.
    pub fn reversed(self) -> Self {
        Self { is_from_server: !self.is_from_server, ..self }
    }

    fn check(self, number: u64, body: &[u8]) -> [u8; 3] {
        let mut hasher = Hasher::new();
        hasher.update(&self.client_nonce.to_le_bytes());
        hasher.update(&self.ticket.to_le_bytes());
        hasher.update(&(number << 1 | u64::from(self.is_from_server)).to_le_bytes());
        hasher.update(body);
        let [a, b, c, _] = hasher.finalize().to_le_bytes();
        [a, b, c]
    }

    /// Fills in the header, which the datagram has left space for.
    pub fn seal(self, number: u64, datagram: &mut [u8]) {
        let (header, body) = datagram.split_at_mut(HEADER_BYTES);
        let [a, b, c] = self.check(number, body);
        header.copy_from_slice(&[0x80 | number as u8, (number >> 7) as u8, a, b, c]);
    }

    /// The whole number of an intact datagram, given the highest so far.
    pub fn open(self, datagram: &[u8], highest: u64) -> Result<u64, PacketError> {
        let ([low, high, check @ ..], body) =
            datagram.split_first_chunk::<HEADER_BYTES>().ok_or(PacketError::Truncated)?;
        let number =
            nearest_with_low_bits(u64::from(low & 0x7f) | u64::from(*high) << 7, NUMBER_BITS, highest);
        if self.check(number, body) == *check { Ok(number) } else { Err(PacketError::Damaged) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn low_bits_are_completed_in_both_directions() {
        assert_eq!(nearest_with_low_bits(1, 4, 30), 33);
        assert_eq!(nearest_with_low_bits(14, 4, 33), 30);
        assert_eq!(nearest_with_low_bits(14, 4, 1), 14);
    }

    #[test]
    fn a_datagram_opens_only_in_its_own_session_direction_and_time() {
        let key = SessionKey { client_nonce: 7, ticket: 9, is_from_server: true };
        let mut datagram = *b"_____body";
        key.seal(40_000, &mut datagram);
        assert_eq!(key.open(&datagram, 39_000), Ok(40_000));
        for (key, highest) in
            [(key.reversed(), 39_000), (SessionKey { ticket: 8, ..key }, 39_000), (key, 72_000)]
        {
            assert_eq!(key.open(&datagram, highest), Err(PacketError::Damaged));
        }
    }
}
