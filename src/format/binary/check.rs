//! The check that version 2 puts on every packet.

use std::sync::LazyLock;

use crc32fast::Hasher;

/// Two bytes of a CRC-32. They find every flipped bit in a packet of up to [`Check::REACH`] bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Check {
    pub near: [u8; 2],
    /// The other two, which a longer packet needs as well.
    pub far: [u8; 2],
}

impl Check {
    pub const REACH: usize = 1500;
}

/// The check of these bytes. `seed` is what both ends know without its being sent.
#[inline]
pub(crate) fn check_of(seed: u32, bytes: &[u8]) -> Check {
    // A new hasher asks again which instructions the processor has, which a small packet would feel.
    static EMPTY: LazyLock<Hasher> = LazyLock::new(Hasher::new);
    let mut hasher = EMPTY.clone();
    hasher.update(bytes);
    let [a, b, c, d] = (hasher.finalize() ^ seed).to_le_bytes();
    Check { near: [a, b], far: [c, d] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_bytes_find_every_flipped_bit_within_their_reach() {
        // A CRC is linear, so only the bit's distance from the end matters.
        let mut bytes = [0; Check::REACH];
        let sound = check_of(0, &bytes).near;
        for bit in 0..8 * bytes.len() {
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_ne!(check_of(0, &bytes).near, sound, "bit {bit}");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }
}
