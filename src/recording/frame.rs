//! The layout of the header and of a record.

use super::{Error, VERSION};
use crate::state::{Profile, Timestamp};

/// The first byte is not text, so that no trace is taken for a recording.
const MAGIC: [u8; 4] = *b"\x89SNW";
const MAX_HEADER_BYTES: usize = 512;
/// The magic bytes and the header's length.
const PREAMBLE_BYTES: usize = 8;
const VERSION_BYTES: usize = 2;
const CHECKSUM_BYTES: usize = 4;
/// A record's length, time and stream.
const FIELD_BYTES: usize = 12;
const FRAME_BYTES: usize = FIELD_BYTES + CHECKSUM_BYTES;

/// The settings that all streams of a recording share.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The profile of the binary packets, or `None` if the packets are JSON.
    pub profile: Option<Profile>,
}

/// One packet as it arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<'a> {
    /// When it arrived, on the recorder's clock.
    pub arrived_at: Timestamp,
    /// The recorder's number for the sender. Decode each stream with its own receiver.
    pub stream: u16,
    /// The packet.
    pub packet: &'a [u8],
}

impl Header {
    /// The header for streams with this profile, or with none for JSON streams.
    pub fn new(profile: Option<Profile>) -> Self {
        Self { profile }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        let profile = self.profile.map_or("null".into(), |profile| profile.to_string());
        out.extend(MAGIC);
        out.extend(((VERSION_BYTES + profile.len() + CHECKSUM_BYTES) as u32).to_le_bytes());
        out.extend(VERSION.to_le_bytes());
        out.extend(profile.as_bytes());
        out.extend(checksum(&[&out[start..]]));
    }

    /// How many bytes the start of a file takes, as far as `bytes` tell.
    pub(super) fn size(bytes: &[u8]) -> Result<usize, Error> {
        if bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
            return Err(Error::NotARecording);
        }
        let Some(&[.., a, b, c, d]) = bytes.first_chunk::<PREAMBLE_BYTES>() else {
            return Ok(PREAMBLE_BYTES);
        };
        let (length, least) = (u32::from_le_bytes([a, b, c, d]) as usize, VERSION_BYTES + CHECKSUM_BYTES);
        if !(least..=MAX_HEADER_BYTES).contains(&length) {
            let cause = format!("its length must be from {least} to {MAX_HEADER_BYTES}, but is {length}");
            return Err(Error::DamagedHeader(cause));
        }
        Ok(PREAMBLE_BYTES + length)
    }

    /// Reads exactly [`Self::size`] bytes.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, Error> {
        let (covered, stored) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
        if checksum(&[covered]) != stored {
            return Err(Error::DamagedHeader("its checksum is wrong".into()));
        }
        let (version, profile) = covered[PREAMBLE_BYTES..].split_at(VERSION_BYTES);
        match u16::from_le_bytes([version[0], version[1]]) {
            VERSION => serde_json::from_slice(profile)
                .map(Self::new)
                .map_err(|error| Error::DamagedHeader(format!("its profile is invalid: {error}"))),
            other => Err(Error::Version(other)),
        }
    }
}

impl<'a> Record<'a> {
    /// A packet that arrived on this stream at this time.
    pub fn new(arrived_at: Timestamp, stream: u16, packet: &'a [u8]) -> Self {
        Self { arrived_at, stream, packet }
    }

    /// The packet's length must fit 16 bits.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend((self.packet.len() as u16).to_le_bytes());
        out.extend(self.arrived_at.as_micros().to_le_bytes());
        out.extend(self.stream.to_le_bytes());
        out.extend(checksum(&[&out[start..], self.packet]));
        out.extend(self.packet);
    }

    /// How many bytes the record at the start of `bytes` takes, as far as they tell.
    pub(super) fn size(bytes: &[u8]) -> usize {
        FRAME_BYTES + bytes.first_chunk().map_or(0, |&length| usize::from(u16::from_le_bytes(length)))
    }

    /// Reads exactly [`Self::size`] bytes, unless their checksum is wrong.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let (fields, rest) = bytes.split_first_chunk::<FIELD_BYTES>()?;
        let (stored, packet) = rest.split_first_chunk()?;
        let [_, _, time @ .., low, high] = *fields;
        let arrived_at = Timestamp::from_micros(i64::from_le_bytes(time));
        (checksum(&[fields, packet]) == *stored)
            .then(|| Self::new(arrived_at, u16::from_le_bytes([low, high]), packet))
    }
}

fn checksum(parts: &[&[u8]]) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new();
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finalize().to_le_bytes()
}
