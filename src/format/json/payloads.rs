//! Builds payloads from the text of a message.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::error::{Checked, Fault};
use super::scan::{Scan, Scanner};
use crate::state::{Payload, PayloadError};

const WRAPPED: &str = r#"null, {"json":value} or {"bytes":"base64"}"#;

/// Bounds the memory of each cache.
const CACHE_BYTES: usize = 256 * 1024;
/// Roughly what a cache entry takes besides its text.
const ENTRY_BYTES: usize = 96;

/// JSON repeats unchanged data in every item. Remembering recent payloads saves allocating them again.
#[derive(Debug, Default)]
pub(super) struct Payloads {
    json: Cache,
    bytes: Cache,
}

#[derive(Debug, Default)]
struct Cache {
    by_text: HashMap<Box<str>, Payload>,
    size: usize,
}

impl Payloads {
    pub fn json(&mut self, text: &str) -> Checked<Payload> {
        self.json.get(text, || Payload::from_json_text(text).map_err(Fault::Payload))
    }

    /// Reads a payload of either kind from the object that says which it is.
    pub fn wrapped(&mut self, scanner: &mut Scanner) -> Scan<Checked<Option<Payload>>> {
        if scanner.word("null") {
            return Ok(Ok(None));
        }
        if scanner.peek() != b'{' {
            return scanner.refuse(WRAPPED);
        }
        let mut payload = Err(Fault::Expected(WRAPPED));
        scanner.object(|scanner, key| {
            match key.name {
                b"json" => payload = self.json(scanner.skip()?),
                b"bytes" => {
                    payload =
                        scanner.string()?.and_then(|text| self.bytes(text.unescaped(&mut String::new())?));
                }
                _ => drop(scanner.skip()?),
            }
            Scan::Ok(())
        })?;
        Ok(payload.map(Some))
    }

    fn bytes(&mut self, text: &str) -> Checked<Payload> {
        self.bytes.get(text, || Payload::from_bytes(from_base64(text)?).map_err(Fault::Payload))
    }
}

impl Cache {
    fn get(&mut self, text: &str, build: impl FnOnce() -> Checked<Payload>) -> Checked<Payload> {
        if let Some(payload) = self.by_text.get(text) {
            return Ok(payload.clone());
        }
        let payload = build()?;
        let size = ENTRY_BYTES + text.len() + payload.as_bytes().len();
        if self.size + size > CACHE_BYTES {
            self.by_text.clear();
            self.size = 0;
        }
        self.by_text.insert(text.into(), payload.clone());
        self.size += size;
        Ok(payload)
    }
}

fn from_base64(text: &str) -> Checked<Vec<u8>> {
    let mut bytes = Vec::new();
    from_base64_into(text, &mut bytes).map(|()| bytes)
}

pub(super) fn from_base64_into(text: &str, out: &mut Vec<u8>) -> Checked<()> {
    out.clear();
    BASE64
        .decode_vec(text, out)
        .map_err(|error| Fault::Payload(PayloadError::Invalid(format!("not base64: {error}"))))
}
