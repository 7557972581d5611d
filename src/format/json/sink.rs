//! Writes JSON tokens to a buffer, or only counts their bytes.

use std::io::{self, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::state::{Payload, Timestamp};

const INFALLIBLE: &str = "a sink accepts every write";

/// A writer that cannot fail.
pub(super) trait Sink: Write + Sized {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.write_all(bytes).expect(INFALLIBLE);
        self
    }

    #[inline]
    fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    #[inline]
    fn integer(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(value))
    }

    /// The shortest digits that read back as this finite number.
    #[inline]
    fn float(&mut self, value: impl zmij::Float) -> &mut Self {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format_finite(value);
        self.raw(digits.strip_suffix(".0").unwrap_or(digits))
    }

    #[inline]
    fn boolean(&mut self, value: bool) -> &mut Self {
        if value { self.raw("true") } else { self.raw("false") }
    }

    /// Fractional milliseconds, exactly.
    #[inline]
    fn time(&mut self, time: Timestamp) -> &mut Self {
        if time < Timestamp::ZERO {
            self.raw("-");
        }
        let micros = time.as_micros().unsigned_abs();
        let [tenths, hundredths, thousandths] = [100, 10, 1].map(|unit| b'0' + (micros / unit % 10) as u8);
        let fraction = [b'.', tenths, hundredths, thousandths];
        let length = fraction.iter().rposition(|digit| *digit > b'0').map_or(0, |last| last + 1);
        self.integer(micros / 1000).bytes(&fraction[..length])
    }

    #[inline]
    fn string(&mut self, text: &str) -> &mut Self {
        serde_json::to_writer(&mut *self, text).expect(INFALLIBLE);
        self
    }

    fn base64(&mut self, bytes: &[u8]) -> &mut Self {
        write!(self, "\"{}\"", Base64Display::new(bytes, &BASE64)).expect(INFALLIBLE);
        self
    }

    /// A payload in an object that says which kind it is.
    fn wrapped(&mut self, payload: Option<&Payload>) -> &mut Self {
        match payload {
            None => self.raw("null"),
            Some(payload) if payload.is_json() => self.raw(r#"{"json":"#).bytes(payload.as_bytes()).raw("}"),
            Some(payload) => self.raw(r#"{"bytes":"#).base64(payload.as_bytes()).raw("}"),
        }
    }
}

impl Sink for Vec<u8> {}

/// Counts what is written to it.
#[derive(Default)]
pub(super) struct Length(pub usize);

impl Sink for Length {}

impl Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
