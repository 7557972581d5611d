use super::{Error, Header, Record};

/// Reads a recording from pieces of any size.
///
/// [`feed`](Self::feed) it a piece, call [`next_record`](Self::next_record) until that returns `None`, and
/// repeat. At the end of the input call [`finish`](Self::finish). It keeps only the bytes that it has not
/// yet handed out. An error is final: later calls return it again.
#[derive(Debug, Default)]
pub struct Reader {
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    consumed: usize,
    /// How much of the file has been read.
    offset: u64,
    header: Option<Header>,
    records: u64,
    ended: bool,
}

impl Reader {
    /// A reader at the start of a recording.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next bytes of the recording.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.consumed);
        self.consumed = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// The header, or `None` if more bytes are needed.
    pub fn header(&mut self) -> Result<Option<Header>, Error> {
        if self.header.is_none() {
            let size = Header::size(&self.buffer)?;
            if let Some(bytes) = self.buffer.get(..size) {
                self.header = Some(Header::read(bytes)?);
                (self.consumed, self.offset) = (size, size as u64);
            }
        }
        Ok(self.header)
    }

    /// The next packet, or `None` if more bytes are needed or the recording has ended.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        if self.header()?.is_none() {
            return Ok(None);
        }
        let rest = &self.buffer[self.consumed..];
        if self.ended {
            return if rest.is_empty() { Ok(None) } else { Err(Error::TrailingBytes(self.offset)) };
        }
        let Some(bytes) = rest.get(..Record::size(rest)) else { return Ok(None) };
        let record =
            Record::read(bytes).ok_or(Error::Damaged { offset: self.offset, records: self.records })?;
        if record.packet.is_empty() {
            let written = record.arrived_at.as_micros() as u64;
            if written != self.records {
                return Err(Error::Count { written, found: self.records });
            }
            self.ended = true;
        } else {
            self.records += 1;
        }
        self.consumed += bytes.len();
        self.offset += bytes.len() as u64;
        Ok((!self.ended).then_some(record))
    }

    /// Checks that the bytes fed were one whole recording. Records not yet taken are checked and dropped.
    pub fn finish(mut self) -> Result<(), Error> {
        while self.next_record()?.is_some() {}
        let rest = &self.buffer[self.consumed..];
        let missing = match rest {
            [] if self.ended => return Ok(()),
            _ if self.ended => return Err(Error::TrailingBytes(self.offset)),
            [] if self.header.is_none() => "it is empty".into(),
            _ if self.header.is_none() => "the rest of the header and all packets are missing".into(),
            [] | [_] => "the end marker and any further packets are missing".into(),
            [0, 0, ..] => "only the rest of the end marker is missing".into(),
            _ => format!(
                "the next packet's record has {} of its {} bytes, and all after it is missing",
                rest.len(),
                Record::size(rest)
            ),
        };
        Err(Error::Truncated { offset: self.offset, records: self.records, missing })
    }
}
