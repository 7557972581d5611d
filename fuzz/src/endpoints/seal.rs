//! Gives any bytes the check that a server or a client expects. It goes by `schema/datagram.md` alone.

const HEADER_BYTES: usize = 5;
const NUMBER_SPAN: u64 = 1 << 15;

/// The client's nonce and the ticket.
type Key = [u8; 8];

/// Follows the datagrams that go one way, since a header leaves out what its check covers.
pub struct Sealer {
    is_from_server: bool,
    /// The present session's, and the highest number in it.
    key: Key,
    number: u64,
}

/// The keys that a datagram of the handshake names.
pub fn key_in(datagram: &[u8]) -> Option<Key> {
    datagram.strip_prefix(&[0x0e, 1]).or(datagram.strip_prefix(&[0x0f, 0]))?.first_chunk().copied()
}

impl Sealer {
    pub fn new(is_from_server: bool) -> Self {
        Self { is_from_server, key: Key::default(), number: 0 }
    }

    /// Notes a datagram from an honest end, whose check has to be the specified one already.
    pub fn overhear(&mut self, datagram: &[u8], keys: &[Key]) {
        let &[low @ 0x80..=u8::MAX, high, ..] = datagram else {
            return assert_eq!(self.mended(datagram, 0), datagram, "a check is not as specified");
        };
        let low = u64::from(low & 0x7f) | u64::from(high) << 7;
        let numbers = (0..=self.number / NUMBER_SPAN + 1).map(|turns| turns * NUMBER_SPAN + low);
        let mut guesses = keys.iter().rev().flat_map(|&key| numbers.clone().map(move |number| (key, number)));
        let fits =
            |&(key, number): &(Key, u64)| self.sealed_as(key, number, &datagram[HEADER_BYTES..]) == datagram;
        (self.key, self.number) = guesses.find(fits).expect("a check is not as specified");
    }

    /// A datagram with this body, numbered this far after the last honest one.
    pub fn sealed(&self, body: &[u8], ahead: u64) -> Vec<u8> {
        self.sealed_as(self.key, self.number + ahead, body)
    }

    pub fn mended(&self, datagram: &[u8], ahead: u64) -> Vec<u8> {
        match datagram {
            [0x80..=u8::MAX, _, _, _, _, body @ ..] => self.sealed(body, ahead),
            [covered @ .., _, _, _, _] => [covered, &crc32fast::hash(covered).to_le_bytes()].concat(),
            _ => datagram.to_vec(),
        }
    }

    fn sealed_as(&self, key: Key, number: u64, body: &[u8]) -> Vec<u8> {
        let covered = [&key, &(2 * number + u64::from(self.is_from_server)).to_le_bytes(), body].concat();
        let check = crc32fast::hash(&covered).to_le_bytes();
        [&[0x80 | number as u8, (number >> 7) as u8], &check[..3], body].concat()
    }
}
