//! Datagrams that no honest end would send, written from `schema/datagram.md` alone.

use snapwire::endpoint::DatagramError;

use super::rig::Rig;

#[derive(Clone, Default)]
pub struct Bits(Vec<bool>);

impl Bits {
    pub fn u(mut self, width: u32, value: u64) -> Self {
        self.0.extend((0..width).map(|bit| value >> bit & 1 == 1));
        self
    }

    pub fn flags<const N: usize>(mut self, flags: [u8; N]) -> Self {
        self.0.extend(flags.map(|flag| flag == 1));
        self
    }

    pub fn number(self, order: u32, value: u64) -> Self {
        let biased = value + (1 << order);
        self.u(biased.ilog2() - order, 0).u(1, 1).u(biased.ilog2(), biased)
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self.number(2, bytes.len() as u64), |bits, &byte| bits.u(8, byte.into()))
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
    }
}

/// Seals a body as the next datagram of a seat's only session, from either end.
fn seal(rig: &mut Rig, seat: usize, is_from_server: bool, skipped: u64, body: &[u8]) -> Vec<u8> {
    let seat = &mut rig.seats[seat];
    let ticket = seat.sent_down.iter().rfind(|sent| sent.datagram.starts_with(&[0x0f, 0])).unwrap();
    let key = ticket.datagram[2..10].to_vec();
    let sent = if is_from_server { &mut seat.sent_down } else { &mut seat.sent_up };
    let number = sent.iter().filter(|sent| sent.datagram[0] >= 0x80).count() as u64 + skipped;
    let covered = [&key[..], &(2 * number + u64::from(is_from_server)).to_le_bytes(), body].concat();
    let check = crc32fast::hash(&covered).to_le_bytes();
    [&[0x80 | number as u8, (number >> 7) as u8], &check[..3], body].concat()
}

fn next_nonce(nonce: u32) -> u32 {
    let mixed = nonce.wrapping_add(0x9e37_79b9).wrapping_mul(0x85eb_ca6b);
    (mixed ^ mixed >> 15).wrapping_mul(0xc2b2_ae35)
}

impl Rig {
    /// It takes the place of the client's next datagram, which is thus lost.
    pub fn forge_up(&mut self, seat: usize, body: &[u8]) -> Result<(), DatagramError> {
        let (datagram, sent) = (seal(self, seat, false, 0, body), self.seats[seat].sent_up.len());
        let outcome = self.server.receive(seat, self.frames.clock(self.now), &datagram);
        self.wait_until(1.0, |rig| rig.seats[seat].sent_up.len() > sent);
        outcome
    }

    /// It takes the place of the server's next datagram.
    pub fn forge_down(&mut self, seat: usize, body: &[u8]) -> Result<(), DatagramError> {
        let (datagram, sent) = (seal(self, seat, true, 0, body), self.seats[seat].sent_down.len());
        let now = self.seats[seat].frames.clock(self.now);
        let outcome = self.client(seat).receive(now, &datagram);
        self.wait_until(1.0, |rig| rig.seats[seat].sent_down.len() > sent);
        outcome
    }

    /// An empty datagram that the client would send after so many more.
    pub fn later_datagram(&mut self, seat: usize, skipped: u64) -> Vec<u8> {
        seal(self, seat, false, skipped, &[0])
    }

    /// Asks for a new stream, as a client's receiver does that cannot follow the present one.
    pub fn reset_stream(&mut self, seat: usize, earlier_resets: usize) {
        let first =
            &self.seats[seat].sent_down.iter().find(|sent| sent.datagram[0] >= 0x80).unwrap().datagram;
        let opening = first[5..].windows(6).find(|bytes| bytes.starts_with(&[1, 2])).unwrap();
        let nonce = (0..earlier_resets)
            .fold(u32::from_le_bytes(*opening.last_chunk().unwrap()), |it, _| next_nonce(it));
        // A reset has to name a recent packet, so there is one for each that there may have been.
        let reset = |sequence| Bits::default().u(8, 4).u(32, nonce.into()).number(12, sequence).finish();
        let resets: Vec<_> = (0..4000).map(reset).collect();
        let with_length = |bits: Bits, reset: &Vec<u8>| bits.flags([1]).number(4, reset.len() as u64);
        let head = resets[..3999].iter().fold(Bits::default().flags([0; 4]), with_length).flags([0]);
        let datagram = seal(self, seat, false, 0, &[head.finish(), resets.concat()].concat());
        self.server.receive(seat, self.frames.clock(self.now), &datagram).unwrap();
    }
}
