//! Gives a damaged packet of version 2 the right check, so that it reaches the parser behind that.
//!
//! It goes by `schema/packet-v2.md` alone. The library keeps its check, so whatever is found is real.

/// The first bytes of packets.
const OPENING: u8 = 1;
const LONG_V1: u8 = 2;
const LONG_V2: u8 = 7;
const SEALED_REQUEST: u8 = 8;
const SEALED_REPLY: u8 = 11;
const SHORT: u8 = 0x80;
/// A longer packet ends with the high half of its check.
const REACH: usize = 1500;
const ANCHORS: usize = 128;

/// Follows the packets that go one way, since a short header leaves out what its check covers.
pub struct Forger {
    /// That of the stream, if it is in version 2.
    nonce: Option<u32>,
    anchors: [Numbering; ANCHORS],
}

#[derive(Clone, Copy, Default)]
struct Numbering {
    sequence: u64,
    /// How far the packet is ahead of its own anchor.
    ahead: u64,
}

struct Header {
    nonce: u32,
    numbering: Numbering,
    check_place: usize,
}

impl Default for Forger {
    fn default() -> Self {
        Self { nonce: None, anchors: [Numbering::default(); ANCHORS] }
    }
}

impl Forger {
    /// Notes a packet from an honest peer, whose check has to be the specified one already.
    pub fn overhear(&mut self, packet: &[u8]) {
        assert_eq!(self.mended(packet), packet, "a check is not as specified");
        self.follow(packet);
    }

    pub fn follow(&mut self, packet: &[u8]) {
        if let Some(Header { nonce, numbering, .. }) = self.header(packet) {
            self.nonce = Some(nonce);
            self.anchors[numbering.sequence as usize % ANCHORS] = numbering;
        } else if let [OPENING | LONG_V1, ..] = packet {
            self.nonce = None;
        }
    }

    /// A packet that has no check, or too little of a header, stays as it is.
    pub fn mended(&self, packet: &[u8]) -> Vec<u8> {
        let mut packet = packet.to_vec();
        if let Some((covered @ [SEALED_REQUEST | SEALED_REPLY, ..], seal)) = packet.split_last_chunk_mut() {
            *seal = (crc32fast::hash(covered) as u16).to_le_bytes();
        } else if let Some(header) = self.header(&packet) {
            let end = packet.len() - if packet.len() > REACH { 2 } else { 0 };
            let (body, trailer) = packet.split_at_mut(end);
            let check = header.seed(body[0]) ^ crc32fast::hash(&body[header.check_place + 2..]);
            body[header.check_place..][..2].copy_from_slice(&check.to_le_bytes()[..2]);
            trailer.copy_from_slice(&check.to_le_bytes()[2..][..trailer.len()]);
        }
        packet
    }

    fn header(&self, packet: &[u8]) -> Option<Header> {
        let check_place = match *packet {
            [OPENING, 2, ..] => 6,
            [LONG_V2, ..] => 5,
            [SHORT..=u8::MAX, ..] => return self.short_header(packet),
            _ => return None,
        };
        let nonce = u32::from_le_bytes(*packet.get(..check_place)?.last_chunk()?);
        let sequence = number(packet.get(check_place + 2..)?, 12)?;
        Some(Header { nonce, numbering: Numbering { sequence, ahead: 1 }, check_place })
    }

    fn short_header(&self, packet: &[u8]) -> Option<Header> {
        let (anchor, change) = (self.anchors[usize::from(packet[0]) % ANCHORS], number(packet.get(3..)?, 0)?);
        let ahead = anchor.ahead.wrapping_add((change >> 1) ^ (change & 1).wrapping_neg());
        let numbering = Numbering { sequence: anchor.sequence.wrapping_add(ahead), ahead };
        Some(Header { nonce: self.nonce?, numbering, check_place: 1 })
    }
}

impl Header {
    fn seed(&self, first_byte: u8) -> u32 {
        const K: u64 = 0x9e37_79b9_7f4a_7c15;
        let (nonce, sequence) = (u64::from(self.nonce), self.numbering.sequence);
        let x = (nonce << 32 ^ sequence >> 16).wrapping_mul(K);
        let y = (x ^ x >> 32).wrapping_mul(K);
        sequence.wrapping_mul(nonce | 1).wrapping_add((y >> 32) + 256 * u64::from(first_byte)) as u32
    }
}

/// The `number(order)` that these bytes begin with.
fn number(bytes: &[u8], order: u32) -> Option<u64> {
    let bits = bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let zeros = bits.trailing_zeros();
    let width = Some(zeros + order).filter(|&width| width <= 62)?;
    Some((1 << width) + (bits >> (zeros + 1)) as u64 % (1 << width) - (1 << order))
}
