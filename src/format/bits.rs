//! Bit streams, lowest bit first.

use crate::format::packet_error::PacketError;

/// Writes into a buffer that the caller has made large enough, with eight bytes to spare.
pub(crate) struct BitWriter<'a> {
    buffer: &'a mut [u8],
    at: Position,
}

/// The whole bytes written, and the bits of the next one.
#[derive(Clone, Copy, Default)]
struct Position {
    bytes: usize,
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    pub const MAX_BITS: u32 = 56;
    /// The bytes that [`Self::put_run`] needs to spare, in the buffer and after the run.
    pub const RUN_SLACK: usize = 15;

    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, at: Position::default() }
    }

    /// Appends at most [`Self::MAX_BITS`]. `value` has none set above them.
    #[inline(always)]
    pub fn put(&mut self, value: u64, bits: u32) {
        let at = &mut self.at;
        let pending = at.pending | value << at.pending_bits;
        let total = at.pending_bits + bits;
        // Storing all eight bytes every time is cheaper than deciding whether to.
        self.buffer[at.bytes..at.bytes + 8].copy_from_slice(&pending.to_le_bytes());
        at.bytes += (total / 8) as usize;
        at.pending = pending >> (total & 56);
        at.pending_bits = total % 8;
    }

    #[inline]
    pub fn put_flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// Appends at most 64 bits.
    pub fn put_wide(&mut self, value: u64, bits: u32) {
        self.put(value & 0xffff_ffff, bits.min(32));
        self.put(value >> 32, bits.saturating_sub(32));
    }

    /// Appends the first `bits` of `bytes`.
    #[inline(always)]
    pub fn put_run(&mut self, mut bytes: &[u8], mut bits: usize) {
        const STRIDE: usize = BitWriter::RUN_SLACK - 1;
        loop {
            let Position { bytes: at, pending, pending_bits: shift } = self.at;
            let to = self.buffer[at..].first_chunk_mut::<{ STRIDE + 1 }>().expect("there are bytes to spare");
            let from = &bytes[..STRIDE];
            // Two shifted words every time are cheaper than a branch on whether one would do.
            let word = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes));
            to[..8].copy_from_slice(&(word(from.first_chunk()) << shift | pending).to_le_bytes());
            to[7..].copy_from_slice(&(word(from.last_chunk()) >> (8 - shift)).to_le_bytes());
            if bits <= 8 * STRIDE {
                let end = shift as usize + bits;
                let (whole, pending_bits) = (end / 8, end as u32 % 8);
                self.at = Position {
                    bytes: at + whole,
                    pending: u64::from(to[whole]) % (1 << pending_bits),
                    pending_bits,
                };
                return;
            }
            (self.at.bytes, self.at.pending) = (at + STRIDE, to[STRIDE].into());
            (bytes, bits) = (&bytes[STRIDE..], bits - 8 * STRIDE);
        }
    }

    /// Gives up the whole buffer, of which the first [`Self::bits`] are written.
    pub fn into_buffer(self) -> &'a [u8] {
        self.buffer
    }

    /// Appends a number below 2^63 as an exponential Golomb code of this order.
    #[inline(always)]
    pub fn put_number(&mut self, number: u64, order: u32) {
        let biased = number + (1 << order);
        let width = (biased | 1).ilog2();
        match width - order {
            zeros @ 0..16 if width < 40 => {
                self.put((biased - (1 << width)) << (zeros + 1) | 1 << zeros, zeros + 1 + width)
            }
            _ => self.aside(|writer| writer.put_long_number(biased, order)),
        }
    }

    #[cold]
    fn put_long_number(&mut self, biased: u64, order: u32) {
        let width = biased.ilog2();
        self.put_wide(1 << (width - order), width - order + 1);
        self.put_wide(biased - (1 << width), width);
    }

    #[inline]
    pub fn put_signed(&mut self, number: i64, order: u32) {
        self.put_number((number << 1 ^ number >> 63) as u64, order);
    }

    /// Appends a length and that many bytes.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.put_number(bytes.len() as u64, 2);
        bytes.iter().for_each(|&byte| self.put(byte.into(), 8));
    }

    #[inline(always)]
    pub fn bits(&self) -> usize {
        self.at.bytes * 8 + self.at.pending_bits as usize
    }

    /// Runs several writes on a copy, which the compiler can keep in registers between them.
    #[inline(always)]
    pub fn aside<R>(&mut self, work: impl FnOnce(&mut BitWriter) -> R) -> R {
        let mut copy = BitWriter { buffer: self.buffer, at: self.at };
        let result = work(&mut copy);
        self.at = copy.at;
        result
    }

    /// Goes back to when this many bits were written.
    #[inline(always)]
    pub fn rewind(&mut self, bits: usize) {
        let (bytes, pending_bits) = (bits / 8, bits as u32 % 8);
        self.at =
            Position { bytes, pending: u64::from(self.buffer[bytes]) % (1 << pending_bits), pending_bits };
    }

    /// Pads the last byte with zeros.
    pub fn finish(mut self) -> &'a [u8] {
        self.put(0, 0);
        let length = self.bits().div_ceil(8);
        &self.buffer[..length]
    }
}

/// Reads zeros past the end, so that hot loops check for truncation once per update.
#[derive(Clone)]
pub(crate) struct BitReader<'a> {
    /// The packet, and then eight zeros.
    padded: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    /// Far beyond any position that reading a packet can reach.
    const BAD_SYMBOL: usize = 1 << 30;

    /// Copies a packet into `buffer`, whose padding lets every read be a whole word.
    pub fn new(packet: &[u8], buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        buffer.extend_from_slice(packet);
        buffer.extend_from_slice(&[0; 8]);
        Self { padded: buffer, position: 0 }
    }

    /// A reader of the same packet, at another bit.
    #[inline(always)]
    pub fn at(&self, position: usize) -> Self {
        Self { position, ..*self }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.padded.len() - 8
    }

    /// At least the next 57 bits.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = self.padded.get(start..start + 8).and_then(|bytes| bytes.try_into().ok());
        word.map_or(0, u64::from_le_bytes) >> (self.position % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: u32) {
        self.position += bits as usize;
    }

    /// Takes at most 56 bits.
    #[inline]
    pub fn take(&mut self, bits: u32) -> u64 {
        let value = self.peek() & ((1 << bits) - 1);
        self.skip(bits);
        value
    }

    #[inline]
    pub fn take_flag(&mut self) -> bool {
        self.take(1) == 1
    }

    /// Takes at most 64 bits.
    pub fn take_wide(&mut self, bits: u32) -> u64 {
        self.take(bits.min(32)) | self.take(bits.saturating_sub(32)) << 32
    }

    #[inline]
    pub fn take_number(&mut self, order: u32) -> Result<u64, PacketError> {
        let window = self.peek();
        let (zeros, width) = (window.trailing_zeros(), window.trailing_zeros() + order);
        if zeros + width >= 56 {
            return self.take_long_number(order);
        }
        self.skip(zeros + 1 + width);
        Ok((1 << width | window >> (zeros + 1) & ((1 << width) - 1)) - (1 << order))
    }

    #[cold]
    fn take_long_number(&mut self, order: u32) -> Result<u64, PacketError> {
        let mut width = order;
        while !self.take_flag() {
            width += 1;
            if width > 62 {
                return Err(self.malformed("a number is too long"));
            }
        }
        Ok((1 << width | self.take_wide(width)) - (1 << order))
    }

    #[inline]
    pub fn take_signed(&mut self, order: u32) -> Result<i64, PacketError> {
        let folded = self.take_number(order)?;
        Ok((folded >> 1) as i64 ^ -((folded & 1) as i64))
    }

    /// Takes a length of at most `limit`, and that many bytes.
    pub fn take_bytes(
        &mut self,
        out: &mut Vec<u8>,
        what: &'static str,
        limit: usize,
    ) -> Result<(), PacketError> {
        let length = self.take_number(2)?;
        if length > limit as u64 {
            return Err(PacketError::Limit { what, limit });
        }
        if self.position + length as usize * 8 > self.len() * 8 {
            return Err(PacketError::Truncated);
        }
        out.clear();
        out.extend((0..length).map(|_| self.take(8) as u8));
        Ok(())
    }

    /// Runs rare work on a copy. Its address would otherwise keep a hot loop's reader out of registers.
    #[inline(always)]
    pub fn aside<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let mut copy = self.clone();
        let result = work(&mut copy);
        self.position = copy.position;
        result
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Makes the next check fail, which spares a hot loop a way out of its own.
    #[inline(always)]
    pub fn note_bad_symbol(&mut self) {
        if self.position <= self.len() * 8 {
            self.position = Self::BAD_SYMBOL;
        }
    }

    #[inline]
    pub fn check(&self) -> Result<(), PacketError> {
        match self.position {
            position if position <= self.len() * 8 => Ok(()),
            Self::BAD_SYMBOL.. => Err(PacketError::Malformed("it has a symbol that does not exist")),
            _ => Err(PacketError::Truncated),
        }
    }

    /// Zeros from past the end can look like any fault, so truncation is reported first.
    pub fn malformed(&self, reason: &'static str) -> PacketError {
        self.check().err().unwrap_or(PacketError::Malformed(reason))
    }

    /// Requires that only the zero padding of the last byte is left.
    pub fn finish(&self) -> Result<(), PacketError> {
        if self.position.div_ceil(8) == self.len() && self.peek() == 0 {
            return Ok(());
        }
        Err(self.malformed("data follows its end"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_specified_bits() {
        let mut buffer = [0; 16];
        let mut writer = BitWriter::new(&mut buffer);
        [0, 1, 4].into_iter().for_each(|number| writer.put_number(number, 0));
        assert_eq!(writer.finish(), [0b1100_0101, 0b0]);
    }

    #[test]
    fn a_run_of_any_length_is_copied_to_any_place() {
        let run: [u8; 64] = std::array::from_fn(|at| (at * 89 + 201) as u8);
        for (before, bits) in (0..16).flat_map(|before| (0..350).map(move |bits| (before, bits))) {
            let mut buffers = [[0xff; 80]; 2];
            let [mut whole, mut singly] = buffers.each_mut().map(|buffer| BitWriter::new(buffer));
            whole.put((1 << before) - 1, before);
            singly.put((1 << before) - 1, before);
            whole.put_run(&run, bits);
            (0..bits).for_each(|bit| singly.put_flag(run[bit / 8] >> (bit % 8) & 1 == 1));
            assert_eq!(whole.finish(), singly.finish());
        }
    }

    #[test]
    fn extreme_numbers_come_back() {
        for number in [0, -1, 1, i64::from(i32::MIN), 1 << 60, -(1 << 60)] {
            let mut buffer = [0; 32];
            let mut writer = BitWriter::new(&mut buffer);
            writer.put_signed(number, 3);
            let mut padded = Vec::new();
            let mut reader = BitReader::new(writer.finish(), &mut padded);
            assert_eq!(reader.take_signed(3), Ok(number));
            assert_eq!(reader.finish(), Ok(()));
        }
    }
}
