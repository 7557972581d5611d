//! What a record says before its bytes.

use bytes::Bytes;

use super::messages::read_count;
use crate::delivery::Record;
use crate::format::binary::read_time;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::WireTime;
use crate::state::Timestamp;
use crate::state::limits::MAX_MESSAGE_BYTES;

const MAX_HEADER_BYTES: usize = 32;
const SERIAL_ORDER: u32 = 10;
const TIME_ORDER: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RecordKind {
    /// The game's, perhaps about the entity with this serial number, and perhaps for this time of playback.
    Message { serial: Option<u64>, time: Option<Timestamp> },
    /// An entity that a message was about has gone, and the peer may never have seen it. The bytes are its name.
    Unseen { serial: u64 },
    /// The last record of a session.
    Goodbye,
}

impl RecordKind {
    pub fn record(self, bytes: &[u8]) -> Bytes {
        let mut buffer = [0; MAX_HEADER_BYTES + 8];
        let mut writer = BitWriter::new(&mut buffer);
        match self {
            Self::Message { serial, time } => {
                writer.put(u64::from(serial.is_some()) << 2 | u64::from(time.is_some()) << 3, 4);
                serial.into_iter().for_each(|serial| writer.put_number(serial, SERIAL_ORDER));
                time.into_iter().for_each(|time| writer.put_signed(WireTime::nearest(time).0, TIME_ORDER));
            }
            Self::Unseen { serial } => {
                writer.put(1, 2);
                writer.put_number(serial, SERIAL_ORDER);
            }
            Self::Goodbye => writer.put(2, 2),
        }
        [writer.finish(), bytes].concat().into()
    }

    /// A record's kind, and the bytes after its header.
    pub fn read(record: &Bytes) -> Result<(Self, Bytes), PacketError> {
        let mut padded = Vec::new();
        let mut reader = BitReader::new(&record[..record.len().min(MAX_HEADER_BYTES)], &mut padded);
        let kind = match reader.take(2) {
            0 => {
                let (has_serial, has_time) = (reader.take_flag(), reader.take_flag());
                let serial = has_serial.then(|| read_count(&mut reader, SERIAL_ORDER)).transpose()?;
                let time = has_time.then(|| read_time(&mut reader, WireTime(0), TIME_ORDER)).transpose()?;
                Self::Message { serial, time: time.map(WireTime::timestamp) }
            }
            1 => Self::Unseen { serial: read_count(&mut reader, SERIAL_ORDER)? },
            2 => Self::Goodbye,
            _ => return Err(PacketError::Malformed("a message is of an unknown kind")),
        };
        reader.check()?;
        let bytes = record.slice(reader.position().div_ceil(8)..);
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(PacketError::Limit { what: "bytes in a message", limit: MAX_MESSAGE_BYTES });
        }
        Ok((kind, bytes))
    }

    /// The same for a record that has arrived. Only the game's messages may be unreliable.
    pub fn read_arrival(record: &Record) -> Result<(Self, Bytes), PacketError> {
        let (kind, bytes) = Self::read(&record.bytes)?;
        let is_sound = record.is_reliable || matches!(kind, Self::Message { .. });
        is_sound.then_some((kind, bytes)).ok_or(PacketError::Malformed("it has a notice that is unreliable"))
    }
}
