//! The three headers of a state packet, and its check.

use super::VERSION;
use super::cast::Cast;
use crate::format::binary::{
    Check, Lead, MAX_SEQUENCE, check_of, read_name, read_profile, read_time, write_profile,
};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::WireTime;
use crate::format::v2::fields::{read_schema, write_schema};
use crate::state::Profile;
use crate::state::fields::Schema;

/// A short header is relative to a packet fewer than this many before it, which it names by seven bits.
pub(crate) const SHORT_REACH: u64 = 64;

/// What a state packet says about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Header {
    pub sequence: u64,
    /// The newest packet that the sender knew had arrived. Baselines come from it or from earlier ones.
    pub horizon: Option<u64>,
    pub time: WireTime,
}

/// What a later short header is written relative to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Anchor {
    time: WireTime,
    /// How far the packet was ahead of its own anchor, in wire time and in packets.
    time_ahead: u16,
    packets_ahead: u8,
    /// Four times the amount by which times have lately missed what was expected.
    jitter: u16,
    /// With the packet's own roster, once that is known.
    pub cast: Cast,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Opening {
    pub sender: String,
    pub schema: Option<Schema>,
}

impl Anchor {
    fn absolute(time: WireTime) -> Self {
        Self { time, time_ahead: 0, packets_ahead: 1, jitter: 0, cast: Cast::default() }
    }

    /// Assumes that packets keep coming at the same rate.
    fn expected_time(&self, packets_ahead: u8) -> WireTime {
        let (time, before) = (u32::from(self.time_ahead), u32::from(self.packets_ahead));
        WireTime(self.time.0 + i64::from((2 * time * u32::from(packets_ahead) + before) / (2 * before)))
    }

    fn time_order(&self) -> u32 {
        (u32::from(self.jitter) / 4 + 1).ilog2()
    }

    fn followed_by(&self, time: WireTime, packets_ahead: u8, expected: WireTime) -> Self {
        // One pause must not make the following times expensive.
        let missed = time.0.abs_diff(expected.0).min(u64::from(self.jitter) + 8).min(1 << 12) as u16;
        let time_ahead = (time.0 - self.time.0).clamp(0, u16::MAX.into()) as u16;
        let jitter = self.jitter - self.jitter.div_ceil(4) + missed;
        // The cast ages about once a second.
        let cast = if time.0 >> 12 == self.time.0 >> 12 { self.cast } else { self.cast.aged() };
        Self { time, time_ahead, packets_ahead, jitter, cast }
    }
}

impl Header {
    pub fn write_opening(
        &self,
        writer: &mut BitWriter,
        nonce: u32,
        sender: &str,
        profile: &Profile,
        schema: Option<&Schema>,
    ) -> Anchor {
        writer.put(Lead::Opening as u64 | u64::from(VERSION) << 8 | u64::from(nonce) << 16, 48);
        writer.put(0, 16);
        let anchor = self.write_absolute(writer);
        write_profile(writer, profile);
        writer.put_bytes(sender.as_bytes());
        write_schema(writer, schema);
        anchor
    }

    pub fn write_long(&self, writer: &mut BitWriter, nonce: u32) -> Anchor {
        writer.put(Lead::LongV2 as u64 | u64::from(nonce) << 8, 56);
        let anchor = self.write_absolute(writer);
        writer.put_number(self.horizon.map_or(0, |horizon| self.sequence - horizon), 6);
        anchor
    }

    fn write_absolute(&self, writer: &mut BitWriter) -> Anchor {
        writer.put_number(self.sequence, 12);
        writer.put_signed(self.time.0, 20);
        Anchor::absolute(self.time)
    }

    /// The anchor is that of the packet `horizon`.
    #[inline]
    pub fn write_short(&self, writer: &mut BitWriter, horizon: u64, anchor: &Anchor) -> Anchor {
        debug_assert!((1..SHORT_REACH).contains(&(self.sequence - horizon)));
        writer.put(Lead::Short as u64 | (horizon % 128), 24);
        let packets_ahead = (self.sequence - horizon) as u8;
        let expected = anchor.expected_time(packets_ahead);
        writer.put_signed(i64::from(packets_ahead) - i64::from(anchor.packets_ahead), 0);
        writer.put_signed(self.time.0 - expected.0, anchor.time_order());
        anchor.followed_by(self.time, packets_ahead, expected)
    }
}

/// A header as far as it can be read before its check is known to be right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadHeader {
    pub header: Header,
    pub anchor: Anchor,
    /// A short header has none.
    pub nonce: Option<u32>,
}

/// `find_anchor` gives the packet whose number ends in seven bits. Without it, a short header means nothing.
#[inline]
pub(crate) fn read_header<'a>(
    reader: &mut BitReader,
    lead: Lead,
    find_anchor: impl FnOnce(u8) -> Option<(u64, &'a Anchor)>,
) -> Result<Option<ReadHeader>, PacketError> {
    if lead == Lead::Short {
        let found = find_anchor(reader.take(24) as u8 % 128);
        reader.check()?;
        return Ok(found.and_then(|(horizon, anchor)| read_short(reader, horizon, anchor)));
    }
    reader.skip(if lead == Lead::Opening { 16 } else { 8 });
    let nonce = Some(reader.take(48) as u32);
    let sequence = reader.take_number(12)?;
    let mut header = Header { sequence, horizon: None, time: read_time(reader, WireTime(0), 20)? };
    let distance = if lead == Lead::Opening { 0 } else { reader.take_number(6)? };
    if sequence > MAX_SEQUENCE || distance > sequence {
        return Err(reader.malformed("its sequence number is out of range"));
    }
    header.horizon = (distance > 0).then(|| sequence - distance);
    reader.check()?;
    Ok(Some(ReadHeader { header, anchor: Anchor::absolute(header.time), nonce }))
}

/// A header that makes no sense was most likely written for another anchor.
#[inline]
fn read_short(reader: &mut BitReader, horizon: u64, anchor: &Anchor) -> Option<ReadHeader> {
    let packets_ahead = i64::from(anchor.packets_ahead) + reader.take_signed(0).ok()?;
    let packets_ahead =
        u8::try_from(packets_ahead).ok().filter(|&it| (1..SHORT_REACH).contains(&it.into()))?;
    let expected = anchor.expected_time(packets_ahead);
    let time = read_time(reader, expected, anchor.time_order()).ok()?;
    let header = Header { sequence: horizon + u64::from(packets_ahead), horizon: Some(horizon), time };
    Some(ReadHeader { header, anchor: anchor.followed_by(time, packets_ahead, expected), nonce: None })
}

impl Opening {
    /// Reads what follows the header of an opening packet.
    pub fn read(reader: &mut BitReader, ours: &Profile) -> Result<Self, PacketError> {
        read_profile(reader, ours)?;
        Ok(Self { sender: read_name(reader)?, schema: read_schema(reader)? })
    }
}

/// The parts that a packet has besides its roster and motion.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Contents {
    /// Otherwise they are the newest that came by the horizon.
    pub has_parameters: bool,
    pub has_marks: bool,
    pub has_sections: bool,
}

impl Contents {
    #[inline]
    pub fn write(&self, writer: &mut BitWriter) {
        let parts = u64::from(self.has_parameters)
            | u64::from(self.has_marks) << 1
            | u64::from(self.has_sections) << 2;
        if parts == 0 { writer.put_flag(true) } else { writer.put(parts << 1, 4) }
    }

    #[inline]
    pub fn read(reader: &mut BitReader) -> Self {
        let parts = if reader.take_flag() { 0 } else { reader.take(3) };
        Self { has_parameters: parts & 1 != 0, has_marks: parts & 2 != 0, has_sections: parts & 4 != 0 }
    }
}

/// Where a packet's check is. It covers all bytes after it, and the first one.
fn check_place(packet: &[u8]) -> usize {
    match Lead::of(packet) {
        Some(Lead::Opening) => 6,
        Some(Lead::LongV2) => 5,
        _ => 1,
    }
}

/// The check also covers the nonce and the whole sequence number, which a short header leaves out. Two numbers
/// of one stream that are less than 65,536 apart almost never share a seed, and two streams only by chance.
#[inline]
fn check(packet: &[u8], nonce: u32, sequence: u64) -> Check {
    let scattered = (u64::from(nonce) << 32 ^ sequence >> 16).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let scattered = (scattered ^ scattered >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let seed = (sequence as u32).wrapping_mul(nonce | 1).wrapping_add((scattered >> 32) as u32);
    check_of(seed.wrapping_add(u32::from(packet[0]) << 8), &packet[check_place(packet) + 2..])
}

/// The bytes that [`seal`] adds to a packet of this length.
pub(crate) fn seal_bytes(length: usize) -> usize {
    if length > Check::REACH { 2 } else { 0 }
}

/// Fills in the check, and returns the [`seal_bytes`] that go after the packet.
#[inline]
pub(crate) fn seal(packet: &mut [u8], nonce: u32, sequence: u64) -> Option<[u8; 2]> {
    let (Check { near, far }, place) = (check(packet, nonce, sequence), check_place(packet));
    packet[place..place + 2].copy_from_slice(&near);
    (seal_bytes(packet.len()) > 0).then_some(far)
}

/// `packet` has a whole header, and `trailer` is what followed it.
#[inline]
pub(crate) fn is_intact(packet: &[u8], trailer: &[u8], nonce: u32, sequence: u64) -> bool {
    let (Check { near, far }, place) = (check(packet, nonce, sequence), check_place(packet));
    packet[place..place + 2] == near && (trailer.is_empty() || trailer == far)
}

/// What a reset names a packet with a short header by: its first three bytes, split as version 1 would read
/// them. A receiver that has lost the stream cannot tell which version they are in.
pub(crate) fn echo_of(packet: &[u8]) -> Echo {
    let [a, b, c] = [0, 1, 2].map(|at| u32::from(packet[at]));
    Echo { tag: (a >> 4 & 7) as u8, number: (a % 16) | b << 4 | c << 12 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Echo {
    pub tag: u8,
    pub number: u32,
}
