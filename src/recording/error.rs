use super::VERSION;
use crate::state::limits::MAX_PACKET_BYTES;

/// Why a recording cannot be written, or read any further. The records read before it are sound.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes do not start as a recording does.
    #[error("this is not a snapwire recording: it does not start with the magic bytes")]
    NotARecording,
    /// The recording is of this version, which this release does not read.
    #[error("the recording is of version {0}, but this release reads version {VERSION}")]
    Version(u16),
    /// The header is wrong, for this reason.
    #[error("the recording's header is damaged: {0}")]
    DamagedHeader(String),
    /// A record fails its checksum.
    #[error("the recording is damaged at byte {offset}, after {records} whole packets: a checksum is wrong")]
    #[non_exhaustive]
    Damaged {
        /// Where the record starts.
        offset: u64,
        /// How many records came before it.
        records: u64,
    },
    /// The bytes end before the end marker does.
    #[error("the recording is truncated after {records} whole packets, at byte {offset}: {missing}")]
    #[non_exhaustive]
    Truncated {
        /// Where the last whole part ends.
        offset: u64,
        /// How many records are whole.
        records: u64,
        /// What is missing, in words.
        missing: String,
    },
    /// Whole records were taken out or put in.
    #[error("the recording is damaged: it has {found} packets, but its end marker counts {written}")]
    #[non_exhaustive]
    Count {
        /// How many records were written.
        written: u64,
        /// How many were read.
        found: u64,
    },
    /// There is more after the end marker, from this byte on.
    #[error("the recording goes on after its end marker, at byte {0}")]
    TrailingBytes(u64),
    /// A packet of this many bytes cannot be recorded.
    #[error("a recorded packet must have from 1 to {MAX_PACKET_BYTES} bytes, but has {0}")]
    PacketLength(usize),
}
