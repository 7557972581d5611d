//! Bodies that follow the grammar of `schema/datagram.md`, with numbers that no honest end would give.

use arbitrary::Arbitrary;
use snapwire::limits::MAX_MESSAGE_BYTES;

use crate::script::pick;

#[derive(Default)]
struct Bits(Vec<bool>);

impl Bits {
    fn put(&mut self, width: u32, value: u64) {
        self.0.extend((0..width).map(|bit| value >> bit & 1 == 1));
    }

    /// Returns the flag.
    fn flag(&mut self, flag: bool) -> bool {
        self.0.push(flag);
        flag
    }

    fn option<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.flag(value.is_some());
        value.into_iter().zip([write]).for_each(|(value, write)| write(self, value));
    }

    fn number(&mut self, order: u32, value: u64) {
        let biased = value + (1 << order);
        self.put(biased.ilog2() - order, 0);
        self.flag(true);
        self.put(biased.ilog2(), biased);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(2, bytes.len() as u64);
        bytes.iter().for_each(|&byte| self.put(8, byte.into()));
    }

    fn finish(self) -> Vec<u8> {
        self.0.chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
    }
}

/// Mostly small, and sometimes at a limit.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Count(u8);

impl Count {
    fn get(self) -> u64 {
        let limits =
            [127, 2047, 32_767, 65_535, MAX_MESSAGE_BYTES as u64, (1 << 32) - 1, (1 << 48) - 1, 1 << 62];
        match self.0 {
            0..128 => u64::from(self.0 % 4),
            128..208 => u64::from(self.0 - 128),
            _ => pick(&limits, self.0) + u64::from(self.0 / 8 % 3),
        }
    }

    fn near(self, tick: u64) -> u64 {
        (tick + self.get()).saturating_sub(2)
    }
}

#[derive(Arbitrary, Debug)]
struct Ack {
    highest: Count,
    bitmap: Option<u16>,
}

impl Ack {
    fn write_bitmap(&self, bits: &mut Bits) {
        if bits.flag(self.bitmap.is_none()) {
            bits.number(2, self.highest.get());
            bits.flag(false);
        }
        self.bitmap.into_iter().for_each(|bitmap| bits.bytes(&bitmap.to_le_bytes()));
    }
}

#[derive(Arbitrary, Debug)]
enum Record {
    Message { serial: Option<Count>, time: Option<Count> },
    Unseen(Count),
    Goodbye,
    Any(u32),
}

impl Record {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bits = Bits::default();
        match *self {
            Self::Message { serial, time } => {
                bits.put(4, u64::from(serial.is_some()) << 2 | u64::from(time.is_some()) << 3);
                serial.into_iter().for_each(|serial| bits.number(10, serial.get()));
                time.into_iter().for_each(|time| bits.number(20, time.get()));
            }
            Self::Unseen(serial) => {
                bits.put(2, 1);
                bits.number(10, serial.get());
            }
            Self::Goodbye => bits.put(2, 2),
            Self::Any(word) => bits.put(32, word.into()),
        }
        [&bits.finish()[..], b"a"].concat()
    }
}

#[derive(Arbitrary, Debug)]
struct Piece {
    is_reliable: bool,
    id: Count,
    /// The length of its record and its offset, unless it is whole.
    place: Option<[Count; 2]>,
    record: Record,
    /// So many more follow it.
    copies: u8,
}

impl Piece {
    fn write(&self, bits: &mut Bits) {
        for copy in 0..pick(&[1, 1, 1, 2, 20, 200], self.copies) {
            bits.flag(true);
            bits.flag(self.is_reliable);
            bits.flag(self.place.is_none());
            if (self.is_reliable || self.place.is_some()) && !bits.flag(copy > 0) {
                bits.number(7, self.id.get());
            }
            self.place.into_iter().flatten().for_each(|count| bits.number(12, count.get()));
            bits.bytes(&self.record.to_bytes());
        }
    }
}

#[derive(Arbitrary, Debug)]
struct Commands {
    tick: Count,
    count: Count,
    /// The bits of the first ones. The others are unchanged.
    first: Vec<u8>,
}

impl Commands {
    fn write(&self, bits: &mut Bits, has_views: bool) {
        bits.number(2, self.count.get());
        bits.put(if has_views { 16 } else { 0 }, self.tick.get());
        self.first.iter().for_each(|&byte| bits.put(8, byte.into()));
        bits.flag(false);
        (0..self.count.get().min(64)).for_each(|_| bits.put(1 + u32::from(has_views), has_views.into()));
    }
}

#[derive(Arbitrary, Debug)]
pub struct Craft {
    frame: Option<(Count, Vec<Piece>)>,
    frame_ack: Option<Ack>,
    commands: Option<Commands>,
    stream_ack: Option<Ack>,
    tick: Count,
    report: Option<[Count; 3]>,
    fence: Option<Count>,
}

impl Craft {
    /// For a server that is at this tick.
    pub fn up(&self, tick: u64) -> Vec<u8> {
        let mut bits = Bits::default();
        bits.option(self.stream_ack.as_ref(), |bits, ack| {
            bits.put(16, ack.highest.get());
            ack.write_bitmap(bits);
        });
        bits.option(self.commands.as_ref(), |bits, commands| {
            bits.put(12, commands.tick.near(tick));
            commands.write(bits, true);
        });
        self.finish(bits)
    }

    /// As if from a server that is at this tick.
    pub fn down(&self, tick: u64) -> Vec<u8> {
        let mut bits = Bits::default();
        bits.number(16, self.tick.near(tick));
        bits.option(self.report, |bits, [buffered, ahead, earliness]| {
            bits.number(2, buffered.get());
            bits.flag(true);
            bits.number(3, ahead.get());
            bits.number(7, earliness.get());
        });
        bits.option(self.fence, |bits, fence| bits.number(7, fence.get()));
        if let Some(commands) = &self.commands {
            let mut run = Bits::default();
            run.number(16, commands.tick.near(tick));
            commands.write(&mut run, false);
            bits.flag(true);
            bits.number(3, self.tick.get());
            bits.bytes(&run.finish());
        }
        bits.flag(false);
        self.finish(bits)
    }

    fn finish(&self, mut bits: Bits) -> Vec<u8> {
        bits.option(self.frame_ack.as_ref(), |bits, ack| {
            bits.number(7, ack.highest.get());
            ack.write_bitmap(bits);
        });
        bits.option(self.frame.as_ref(), |bits, (number, pieces)| {
            bits.number(7, number.get());
            pieces.iter().for_each(|piece| piece.write(bits));
            bits.flag(false);
        });
        bits.flag(false);
        bits.finish()
    }
}
