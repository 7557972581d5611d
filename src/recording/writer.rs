use super::{Error, Header, Record};
use crate::state::Timestamp;
use crate::state::limits::MAX_PACKET_BYTES;

/// Appends the parts of a recording to a buffer, which the caller may store and empty between calls.
#[derive(Debug)]
pub struct Writer {
    records: i64,
}

impl Writer {
    /// Starts a recording.
    pub fn new(header: &Header, out: &mut Vec<u8>) -> Self {
        header.write(out);
        Self { records: 0 }
    }

    /// Adds a packet. One that is empty or too long is refused, and nothing is written.
    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<(), Error> {
        if !(1..=MAX_PACKET_BYTES).contains(&record.packet.len()) {
            return Err(Error::PacketLength(record.packet.len()));
        }
        record.write(out);
        self.records += 1;
        Ok(())
    }

    /// Adds the end marker. Without it, a reader reports the recording as truncated.
    pub fn finish(self, out: &mut Vec<u8>) {
        // The marker is an empty record, with the count in place of a time.
        Record::new(Timestamp::from_micros(self.records), 0, &[]).write(out);
    }
}
