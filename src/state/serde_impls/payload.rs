//! `Serialize` and `Deserialize` for [`Payload`].

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::state::payload::Payload;

/// Writes `{"text":"the JSON text"}` or `{"bytes":"base64"}`. A binary format gets the bytes themselves.
impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_json_text() {
            Some(text) => Tagged::Text(text.into()),
            None => Tagged::Bytes(Opaque(self.as_bytes().into())),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        match Tagged::deserialize(deserializer)? {
            Tagged::Text(text) => Self::from_json_text(&text),
            Tagged::Bytes(Opaque(bytes)) => Self::from_bytes(bytes.into_owned()),
        }
        .map_err(De::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Payload", rename_all = "lowercase")]
enum Tagged<'a> {
    /// JSON goes in a string, because only that keeps its key order and its digits in every format.
    Text(Cow<'a, str>),
    Bytes(Opaque<'a>),
}

struct Opaque<'a>(Cow<'a, [u8]>);

impl Serialize for Opaque<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&BASE64.encode(&self.0))
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Opaque<'_> {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let bytes = if deserializer.is_human_readable() {
            deserializer.deserialize_string(BytesVisitor)
        } else {
            deserializer.deserialize_byte_buf(BytesVisitor)
        };
        bytes.map(|bytes| Self(bytes.into()))
    }
}

struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("bytes, or a string of base64")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<u8>, E> {
        BASE64.decode(text).map_err(|error| E::custom(format_args!("the bytes are not base64: {error}")))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}
