//! What a datagram of a session holds after its header.

use bytes::Bytes;

use super::acks::{read_bitmap, write_bitmap};
use super::commands::CommandRun;
use super::messages::{read_count, read_frame, read_frame_ack, write_frame, write_frame_ack};
use super::seal::HEADER_BYTES;
use crate::delivery::{Ack, MessageFrame};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::fields::Schema;
use crate::state::limits::MAX_PACKET_BYTES;

const TICK_ORDER: u32 = 16;
const FENCE_ORDER: u32 = 7;
const PLAYER_ORDER: u32 = 3;
const LENGTH_ORDER: u32 = 4;

/// What either end sends.
#[derive(Clone, Debug, Default)]
pub(crate) struct Common {
    pub message_ack: Option<Ack>,
    pub messages: Option<MessageFrame>,
    /// Packets of the stream, as they are.
    pub packets: Vec<Bytes>,
}

/// From a client.
#[derive(Clone, Debug, Default)]
pub(crate) struct Up {
    /// Of the stream. Only its bitmap and the low [`Up::ACK_BITS`] of its number arrive.
    pub ack: Option<Ack>,
    pub commands: Option<CommandRun>,
    pub common: Common,
}

/// From a server.
#[derive(Clone, Debug, Default)]
pub(crate) struct Down {
    /// The last tick that the server has run. The states are as of its end.
    pub tick: u64,
    pub report: Option<Report>,
    /// The removals in the stream have to wait for this many reliable records.
    pub fence: Option<u64>,
    pub forwarded: Vec<Forwarded>,
    pub common: Common,
}

/// How a client's commands are coming.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Report {
    /// The server has the commands of this many ticks in a row after its own.
    pub buffered: u64,
    /// The least early of those that are new since the last report.
    pub earliness: Option<Earliness>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Earliness {
    /// The command's tick, less the datagram's.
    pub ticks_ahead: i16,
    /// How long before its tick it came.
    pub subticks: i16,
}

#[derive(Clone, Debug)]
pub(crate) struct Forwarded {
    pub player: u32,
    /// What [`CommandRun::to_bytes`] gave.
    pub run: Bytes,
}

impl Forwarded {
    /// The most that it takes in a datagram.
    pub fn wire_bytes(&self) -> usize {
        self.run.len() + 12
    }

    pub fn usual_bytes(&self) -> usize {
        self.run.len() + 2
    }
}

fn put_option<T>(writer: &mut BitWriter, value: Option<T>, write: impl FnOnce(&mut BitWriter, T)) {
    writer.put_flag(value.is_some());
    if let Some(value) = value {
        write(writer, value);
    }
}

fn take_option<'a, T>(
    reader: &mut BitReader<'a>,
    read: impl FnOnce(&mut BitReader<'a>) -> Result<T, PacketError>,
) -> Result<Option<T>, PacketError> {
    reader.take_flag().then(|| read(reader)).transpose()
}

fn take_small<T: TryFrom<i64>>(reader: &mut BitReader, order: u32) -> Result<T, PacketError> {
    T::try_from(reader.take_signed(order)?).map_err(|_| reader.malformed("a number is out of range"))
}

impl Common {
    /// The most that the length of one more packet takes.
    pub const PACKET_OVERHEAD: usize = 4;

    /// Whether it has messages, or their ack.
    pub fn has_load(&self) -> bool {
        self.message_ack.is_some() || self.messages.is_some()
    }

    /// Replaces `out` with a datagram that is still to be sealed, and that its caller knows to be about `mtu` at most.
    fn write(&self, out: &mut Vec<u8>, mtu: usize, head: impl FnOnce(&mut BitWriter)) {
        out.clear();
        out.resize(2 * mtu, 0);
        let mut writer = BitWriter::new(&mut out[HEADER_BYTES..]);
        head(&mut writer);
        put_option(&mut writer, self.message_ack.as_ref(), write_frame_ack);
        put_option(&mut writer, self.messages.as_ref(), write_frame);
        // The last packet has all the bytes that are left.
        for packet in &self.packets[..self.packets.len().saturating_sub(1)] {
            writer.put_flag(true);
            writer.put_number(packet.len() as u64, LENGTH_ORDER);
        }
        writer.put_flag(false);
        let length = HEADER_BYTES + writer.finish().len();
        out.truncate(length);
        self.packets.iter().for_each(|packet| out.extend_from_slice(packet));
    }

    fn read(mut reader: BitReader, body: &[u8]) -> Result<Self, PacketError> {
        let message_ack = take_option(&mut reader, read_frame_ack)?;
        let messages = take_option(&mut reader, read_frame)?;
        let mut lengths = Vec::new();
        while let Some(length) = take_option(&mut reader, |reader| reader.take_number(LENGTH_ORDER))? {
            lengths.push(length);
        }
        reader.check()?;
        let (mut rest, mut packets) =
            (Bytes::copy_from_slice(&body[reader.position().div_ceil(8)..]), Vec::new());
        for length in lengths {
            if length >= rest.len() as u64 {
                return Err(PacketError::Truncated);
            }
            packets.push(rest.split_to(length as usize));
        }
        packets.extend((!rest.is_empty()).then_some(rest));
        Ok(Self { message_ack, messages, packets })
    }
}

impl Up {
    pub const ACK_BITS: u32 = 16;

    pub fn write(&self, out: &mut Vec<u8>, mtu: usize, schema: &Schema) {
        self.common.write(out, mtu, |writer| {
            put_option(writer, self.ack.as_ref(), |writer, ack| {
                writer.put(ack.highest % (1 << Self::ACK_BITS), Self::ACK_BITS);
                write_bitmap(writer, &ack.earlier);
            });
            put_option(writer, self.commands.as_ref(), |writer, run| run.write(writer, schema));
        });
    }

    /// Reads a datagram whose seal has been opened.
    pub fn read(datagram: &[u8], padded: &mut Vec<u8>, schema: &Schema) -> Result<Self, PacketError> {
        let body = &datagram[HEADER_BYTES..];
        let mut reader = BitReader::new(body, padded);
        let ack = take_option(&mut reader, |reader| {
            Ok(Ack { highest: reader.take(Self::ACK_BITS), earlier: read_bitmap(reader)?, ..Ack::default() })
        })?;
        let commands = take_option(&mut reader, |reader| CommandRun::read(reader, schema))?;
        Ok(Self { ack, commands, common: Common::read(reader, body)? })
    }
}

impl Down {
    /// The most that a datagram adds to one packet, with a tick, a report and a fence, for numbers below 2^40.
    pub const OVERHEAD: usize = 40;

    pub fn write(&self, out: &mut Vec<u8>, mtu: usize) {
        self.common.write(out, mtu, |writer| {
            writer.put_number(self.tick, TICK_ORDER);
            put_option(writer, self.report, |writer, report| {
                writer.put_number(report.buffered, 2);
                put_option(writer, report.earliness, |writer, earliness| {
                    writer.put_signed(earliness.ticks_ahead.into(), 3);
                    writer.put_signed(earliness.subticks.into(), 7);
                });
            });
            put_option(writer, self.fence, |writer, fence| writer.put_number(fence, FENCE_ORDER));
            for forwarded in &self.forwarded {
                writer.put_flag(true);
                writer.put_number(forwarded.player.into(), PLAYER_ORDER);
                writer.put_bytes(&forwarded.run);
            }
            writer.put_flag(false);
        });
    }

    /// Reads a datagram whose seal has been opened.
    pub fn read(datagram: &[u8], padded: &mut Vec<u8>) -> Result<Self, PacketError> {
        let body = &datagram[HEADER_BYTES..];
        let mut reader = BitReader::new(body, padded);
        let tick = read_count(&mut reader, TICK_ORDER)?;
        let report = take_option(&mut reader, read_report)?;
        let fence = take_option(&mut reader, |reader| read_count(reader, FENCE_ORDER))?;
        let mut forwarded = Vec::new();
        while let Some(next) = take_option(&mut reader, read_forwarded)? {
            forwarded.push(next);
        }
        Ok(Self { tick, report, fence, forwarded, common: Common::read(reader, body)? })
    }
}

fn read_report(reader: &mut BitReader) -> Result<Report, PacketError> {
    let buffered = read_count(reader, 2)?;
    let earliness = take_option(reader, |reader| {
        Ok(Earliness { ticks_ahead: take_small(reader, 3)?, subticks: take_small(reader, 7)? })
    })?;
    Ok(Report { buffered, earliness })
}

fn read_forwarded(reader: &mut BitReader) -> Result<Forwarded, PacketError> {
    let player = u32::try_from(reader.take_number(PLAYER_ORDER)?);
    let (player, mut run) = (player.map_err(|_| reader.malformed("a number is out of range"))?, Vec::new());
    reader.take_bytes(&mut run, "bytes of commands", MAX_PACKET_BYTES)?;
    Ok(Forwarded { player, run: run.into() })
}
