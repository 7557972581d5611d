//! Finds where each message of a trace starts and ends, however it is spread over lines.
//!
//! This only counts braces, and leaves the parsing to the reader. Finding the ends with serde_json's
//! `from_reader` would make reading a trace take 2.3 times the instructions.

use std::io::{self, BufRead};

/// The longest message, after decompression: enough for the most entities that a stream takes by default.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Splits text into top-level objects. They may also be the elements of one array.
pub struct Splitter<R> {
    source: R,
    /// The latest message. If the text is malformed, this holds the fault, for the parser to name.
    pub message: Vec<u8>,
    /// The line on which it starts.
    pub start: Lines,
    /// The line that reading has reached.
    pub reached: Lines,
    /// Whether a `[` around the messages has yet to be closed.
    pub in_array: bool,
}

/// Counts lines that end in LF, CR or both.
#[derive(Clone, Copy)]
pub struct Lines {
    pub number: u64,
    after_return: bool,
}

/// How deep in a message the scan is.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl<R: BufRead> Splitter<R> {
    pub fn new(source: R) -> Self {
        let start = Lines { number: 1, after_return: false };
        Self { source, message: Vec::new(), start, reached: start, in_array: false }
    }

    /// Reads the next message, or a little more than [`MAX_MESSAGE_BYTES`] of it. False at the end.
    pub fn advance(&mut self) -> io::Result<bool> {
        self.message.clear();
        let Some(first) = self.skip_gap()? else { return Ok(false) };
        self.start = self.reached;
        if first != b'{' {
            self.message.push(first);
            return Ok(true);
        }
        let mut nesting = Nesting::default();
        while self.message.len() <= MAX_MESSAGE_BYTES {
            let chunk = self.source.fill_buf()?;
            let end = chunk.iter().position(|&byte| nesting.ends_at(byte));
            let taken = end.map_or(chunk.len(), |end| end + 1);
            self.message.extend_from_slice(&chunk[..taken]);
            self.reached.pass(&chunk[..taken]);
            self.source.consume(taken);
            if end.is_some() || taken == 0 {
                break;
            }
        }
        Ok(true)
    }

    /// Passes over what may stand between messages, and returns the byte after it.
    fn skip_gap(&mut self) -> io::Result<Option<u8>> {
        while let Some(&byte) = self.source.fill_buf()?.first() {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => {}
                // Files that were joined keep their byte order marks, and DOS ended text with Ctrl-Z.
                0xEF | 0xBB | 0xBF | 0x1A => {}
                b'[' if !self.in_array => self.in_array = true,
                b',' if self.in_array => {}
                b']' if self.in_array => self.in_array = false,
                _ => return Ok(Some(byte)),
            }
            self.reached.pass(&[byte]);
            self.source.consume(1);
        }
        Ok(None)
    }
}

impl Lines {
    pub fn pass(&mut self, text: &[u8]) {
        for &byte in text {
            self.number += u64::from(byte == b'\r' || byte == b'\n' && !self.after_return);
            self.after_return = byte == b'\r';
        }
    }
}

impl Nesting {
    fn ends_at(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.escaped = self.in_string,
            // No string holds a line break, so the message was cut off here.
            b'\r' | b'\n' => return self.in_string,
            b'{' if !self.in_string => self.depth += 1,
            b'}' if !self.in_string => {
                self.depth -= 1;
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}
