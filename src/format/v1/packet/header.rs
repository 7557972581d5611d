//! The three headers of a state packet.

use super::VERSION;
use crate::format::binary::{Lead, MAX_SEQUENCE, Physics, read_name, read_profile, read_time, write_profile};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::WireTime;
use crate::state::Profile;

/// A short header is relative to a packet fewer than this many before it.
pub(crate) const SHORT_REACH: u64 = 64;
/// With this many bits, a packet has to be a million packets late to be mistaken for another.
const ANCHOR_BITS: u32 = 20;

/// What a state packet says about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Header {
    pub sequence: u64,
    /// The newest packet that the sender knew had arrived. Baselines come from it or from earlier ones.
    pub horizon: Option<u64>,
    pub time: WireTime,
    pub physics: Physics,
    /// The packet whose list of entities this one's is coded against.
    pub list: Option<u64>,
    /// The entities that the packet removes still exist, out of the peer's range. This is written as a
    /// change of physics by nothing, so the physics must be those of [`Self::unchanged_physics`].
    pub is_out_of_range: bool,
}

/// The fields of a packet that a later short header is written relative to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Anchor {
    pub sequence: u64,
    time: WireTime,
    physics: Physics,
    /// How far the packet was ahead of its own horizon, in packets and in wire time.
    packets_ahead: i64,
    time_ahead: i64,
}

/// How a packet names its stream.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum StreamRef {
    Opening(Opening),
    Tag(u8),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Opening {
    pub nonce: u32,
    pub sender: String,
}

impl Anchor {
    /// `from` is the anchor of a short header.
    pub fn new(header: &Header, from: Option<&Anchor>) -> Self {
        let (packets_ahead, time_ahead) = from.map_or((1, 0), |from| {
            ((header.sequence - from.sequence) as i64, (header.time.0 - from.time.0).clamp(0, 1 << 16))
        });
        Self {
            sequence: header.sequence,
            time: header.time,
            physics: header.physics,
            packets_ahead,
            time_ahead,
        }
    }

    /// Assumes that packets keep coming at the same rate.
    fn expected_elapsed(&self, packets_ahead: i64) -> i64 {
        (2 * self.time_ahead * packets_ahead + self.packets_ahead) / (2 * self.packets_ahead)
    }
}

impl Header {
    /// The physics that a header's own are written against. `anchor` is that of a short header.
    pub fn unchanged_physics(anchor: Option<&Anchor>) -> Physics {
        anchor.map_or_else(Physics::default, |anchor| anchor.physics)
    }

    pub(super) fn write_opening(&self, writer: &mut BitWriter, nonce: u32, sender: &str, profile: &Profile) {
        writer.put(Lead::Opening as u64, 8);
        writer.put(VERSION.into(), 8);
        writer.put(nonce.into(), 32);
        write_profile(writer, profile);
        writer.put_bytes(sender.as_bytes());
        self.write_absolute(writer);
    }

    pub(super) fn write_long(&self, writer: &mut BitWriter, tag: u8) {
        writer.put(Lead::LongV1 as u64, 8);
        writer.put(tag.into(), 3);
        self.write_absolute(writer);
        writer.put_number(self.horizon.map_or(0, |horizon| self.sequence - horizon), 6);
    }

    fn write_absolute(&self, writer: &mut BitWriter) {
        writer.put_number(self.sequence, 12);
        writer.put_signed(self.time.0, 20);
        self.write_physics(writer, &Physics::default());
    }

    pub(super) fn write_short(&self, writer: &mut BitWriter, tag: u8, anchor: &Anchor) {
        let low = anchor.sequence % (1 << ANCHOR_BITS);
        writer.put((low % 16) | u64::from(tag) << 4 | Lead::Short as u64 | (low / 16) << 8, ANCHOR_BITS + 4);
        let packets_ahead = (self.sequence - anchor.sequence) as i64;
        writer.put_signed(packets_ahead - anchor.packets_ahead, 0);
        writer.put_signed(self.time.0 - anchor.time.0 - anchor.expected_elapsed(packets_ahead), 0);
        let usual =
            self.physics == anchor.physics && self.list == Some(anchor.sequence) && !self.is_out_of_range;
        writer.put_flag(usual);
        if !usual {
            self.write_physics(writer, &anchor.physics);
            writer.put_number(self.list.map_or(0, |list| anchor.sequence - list + 1), 0);
        }
    }

    fn write_physics(&self, writer: &mut BitWriter, before: &Physics) {
        let physics = &self.physics;
        debug_assert!(!self.is_out_of_range || physics == before);
        let has_change = physics != before || self.is_out_of_range;
        writer.put_flag(has_change);
        if has_change {
            for (axis, before) in physics.gravity.into_iter().zip(before.gravity) {
                writer.put_signed(i64::from(axis) - i64::from(before), 0);
            }
            writer.put_signed(i64::from(physics.lead) - i64::from(before.lead), 0);
            writer.put_signed(i64::from(physics.step) - i64::from(before.step), 0);
        }
    }
}

/// A header and its own anchor, or else the low bits of the anchor that it needs, which was not found.
type Resolved = Result<(Header, Anchor), u64>;

/// Reads a header. `find_anchor` is given a tag, and a sequence number's low bits and their count.
pub(crate) fn read_header(
    reader: &mut BitReader,
    lead: Lead,
    profile: &Profile,
    find_anchor: impl FnOnce(u8, u64, u32) -> Option<Anchor>,
) -> Result<(StreamRef, Resolved), PacketError> {
    let first = reader.take(8);
    let (stream, header, from) = match lead {
        Lead::Opening => (StreamRef::Opening(read_opening(reader, profile)?), read_absolute(reader)?, None),
        Lead::LongV1 => {
            let (tag, mut header) = (reader.take(3) as u8, read_absolute(reader)?);
            let distance = reader.take_number(6)?;
            if distance > header.sequence {
                return Err(reader.malformed("its horizon is before the first packet"));
            }
            header.horizon = (distance > 0).then(|| header.sequence - distance);
            (StreamRef::Tag(tag), header, None)
        }
        _ => {
            let (tag, low) = ((first >> 4) as u8 & 7, (first % 16) | reader.take(ANCHOR_BITS - 4) << 4);
            reader.check()?;
            let Some(anchor) = find_anchor(tag, low, ANCHOR_BITS) else {
                return Ok((StreamRef::Tag(tag), Err(low)));
            };
            (StreamRef::Tag(tag), read_short(reader, &anchor)?, Some(anchor))
        }
    };
    reader.check()?;
    if header.sequence > MAX_SEQUENCE {
        return Err(PacketError::Malformed("its sequence number is out of range"));
    }
    Ok((stream, Ok((header, Anchor::new(&header, from.as_ref())))))
}

fn read_opening(reader: &mut BitReader, ours: &Profile) -> Result<Opening, PacketError> {
    reader.skip(8);
    let nonce = reader.take(32) as u32;
    read_profile(reader, ours)?;
    Ok(Opening { nonce, sender: read_name(reader)? })
}

fn read_absolute(reader: &mut BitReader) -> Result<Header, PacketError> {
    let sequence = reader.take_number(12)?;
    let time = read_time(reader, WireTime(0), 20)?;
    let mut header = Header { sequence, time, ..Header::default() };
    read_physics(reader, &mut header)?;
    Ok(header)
}

fn read_short(reader: &mut BitReader, anchor: &Anchor) -> Result<Header, PacketError> {
    let packets_ahead = anchor.packets_ahead + reader.take_signed(0)?;
    if !(1..SHORT_REACH as i64).contains(&packets_ahead) {
        return Err(reader.malformed("its sequence number is out of reach"));
    }
    let time = read_time(reader, WireTime(anchor.time.0 + anchor.expected_elapsed(packets_ahead)), 0)?;
    let (sequence, horizon) = (anchor.sequence + packets_ahead as u64, Some(anchor.sequence));
    let mut header =
        Header { sequence, horizon, time, physics: anchor.physics, list: horizon, is_out_of_range: false };
    if !reader.take_flag() {
        read_physics(reader, &mut header)?;
        header.list = match reader.take_number(0)? {
            0 => None,
            back if back <= SHORT_REACH.min(anchor.sequence + 1) => Some(anchor.sequence + 1 - back),
            _ => return Err(reader.malformed("its list of entities is out of reach")),
        };
    }
    Ok(header)
}

/// Applies a change, if there is one, to the header's physics.
fn read_physics(reader: &mut BitReader, header: &mut Header) -> Result<(), PacketError> {
    fn changed<T: Into<i64> + TryFrom<i64>>(reader: &mut BitReader, before: T) -> Result<T, PacketError> {
        let value = before.into() + reader.take_signed(0)?;
        T::try_from(value).map_err(|_| reader.malformed("a physics parameter is out of range"))
    }
    if !reader.take_flag() {
        return Ok(());
    }
    let before = header.physics;
    let [x, y, z] = before.gravity;
    let gravity = [changed(reader, x)?, changed(reader, y)?, changed(reader, z)?];
    header.physics =
        Physics { gravity, lead: changed(reader, before.lead)?, step: changed(reader, before.step)? };
    header.is_out_of_range = header.physics == before;
    Ok(())
}
