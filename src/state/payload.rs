use bytes::Bytes;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::finite::Finite;
use super::limits::{MAX_JSON_DEPTH, MAX_PAYLOAD_BYTES};

/// The application's own data: JSON text, or bytes that only the application reads.
///
/// Both kinds travel in both formats. Clones share the bytes.
///
/// ```
/// use snapwire::Payload;
///
/// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Vitals {
///     health: u8,
/// }
///
/// let payload = Payload::from_json(&Vitals { health: 80 })?;
/// assert_eq!(payload.as_json_text(), Some(r#"{"health":80}"#));
/// assert_eq!(payload.to_json::<Vitals>()?, Vitals { health: 80 });
/// # Ok::<(), snapwire::PayloadError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Payload {
    bytes: Bytes,
    json: bool,
}

/// Why a [`Payload`] could not be made or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PayloadError {
    /// It has this many bytes, more than [`MAX_PAYLOAD_BYTES`].
    #[error("application data of {0} bytes is over the limit of {MAX_PAYLOAD_BYTES}")]
    TooLong(usize),
    /// It is nested deeper than [`MAX_JSON_DEPTH`].
    #[error("application data is nested deeper than the limit of {MAX_JSON_DEPTH}")]
    TooDeep,
    /// The value could not be encoded, or decoded as the requested type, for this reason.
    #[error("application data is invalid: {0}")]
    Invalid(String),
}

impl Payload {
    /// Opaque bytes.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self, PayloadError> {
        let bytes = bytes.into();
        check_length(&bytes)?;
        Ok(Self { bytes, json: false })
    }

    /// One JSON value, kept without the white space between its tokens.
    pub fn from_json_text(text: &str) -> Result<Self, PayloadError> {
        let compact = compact(text)?;
        serde_json::from_str::<IgnoredAny>(text).map_err(invalid)?;
        Ok(Self { bytes: compact.into(), json: true })
    }

    /// Any serialisable value, as JSON. NaN or an infinity anywhere in it is an error, as JSON has neither.
    pub fn from_json<T: Serialize + ?Sized>(value: &T) -> Result<Self, PayloadError> {
        Self::from_json_text(&serde_json::to_string(&Finite(value)).map_err(invalid)?)
    }

    /// Any value that derives `bitcode::Encode`, as opaque bytes.
    #[cfg(feature = "bitcode")]
    pub fn from_bitcode<T: bitcode::Encode + ?Sized>(value: &T) -> Result<Self, PayloadError> {
        Self::from_bytes(bitcode::encode(value))
    }

    /// The bytes, of either kind.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The text, if this is JSON.
    pub fn as_json_text(&self) -> Option<&str> {
        self.json.then(|| str::from_utf8(&self.bytes).ok()).flatten()
    }

    /// Parses the payload as JSON.
    pub fn to_json<T: DeserializeOwned>(&self) -> Result<T, PayloadError> {
        serde_json::from_slice(&self.bytes).map_err(invalid)
    }

    /// Reads what [`from_bitcode`](Self::from_bitcode) made.
    ///
    /// bitcode has no allocation limit: a kilobyte from a hostile peer can decode to megabytes if `T`
    /// holds collections, so prefer types of a fixed size. Its format can change between its major
    /// versions, so all peers must use the same one.
    #[cfg(feature = "bitcode")]
    pub fn to_bitcode<T: bitcode::DecodeOwned>(&self) -> Result<T, PayloadError> {
        bitcode::decode(&self.bytes).map_err(invalid)
    }

    /// Checks a payload that a packet has brought.
    pub(crate) fn from_wire(bytes: Vec<u8>, is_json: bool) -> Result<Self, PayloadError> {
        if is_json {
            Self::from_json_text(str::from_utf8(&bytes).map_err(invalid)?)
        } else {
            Self::from_bytes(bytes)
        }
    }

    pub(crate) fn slice(&self, range: std::ops::Range<usize>) -> Bytes {
        self.bytes.slice(range)
    }

    /// Whether a clone of it exists.
    pub(crate) fn is_shared(&self) -> bool {
        !self.bytes.is_unique()
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }
}

fn invalid(error: impl std::fmt::Display) -> PayloadError {
    PayloadError::Invalid(error.to_string())
}

fn check_length(bytes: &[u8]) -> Result<(), PayloadError> {
    if bytes.len() > MAX_PAYLOAD_BYTES { Err(PayloadError::TooLong(bytes.len())) } else { Ok(()) }
}

/// Checks the limits, and drops white space outside strings. Numbers and key order stay exactly as they were written.
///
/// serde_json keeps digits only in a `RawValue`, which has to be parsed again at each level of nesting. That
/// takes nearly 3 times the instructions for a character's input, and nearly 40 times at the depth limit.
fn compact(text: &str) -> Result<Vec<u8>, PayloadError> {
    let mut kept = Vec::with_capacity(text.len().min(MAX_PAYLOAD_BYTES));
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b' ' | b'\t' | b'\n' | b'\r' => continue,
            b'[' | b'{' if depth == MAX_JSON_DEPTH => return Err(PayloadError::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        kept.push(byte);
    }
    check_length(&kept)?;
    Ok(kept)
}
