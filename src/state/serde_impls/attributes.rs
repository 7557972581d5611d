//! `Serialize` and `Deserialize` for [`Attributes`].

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::state::attributes::Attributes;
use crate::state::payload::Payload;

/// Writes `owner`, `epoch`, `pp`, `parent`, `tp`, `data`, `input`, `desc` and `room`. A name or an epoch
/// that could not be sent is an error.
impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        check(self).map_err(ser::Error::custom)?;
        Fields::serialize(self, serializer)
    }
}

/// Only `owner` and `epoch` are required.
impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let attributes = Fields::deserialize(deserializer)?;
        check(&attributes).map_err(de::Error::custom)?;
        Ok(attributes)
    }
}

fn check(attributes: &Attributes) -> Result<(), String> {
    attributes.check().map_err(|(field, problem)| format!("{field} {problem}"))
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Attributes", rename = "Attributes")]
struct Fields {
    owner: String,
    epoch: i64,
    #[serde(rename = "pp")]
    holder: Option<String>,
    parent: Option<String>,
    #[serde(rename = "tp", default)]
    teleports: u32,
    data: Option<Payload>,
    input: Option<Payload>,
    #[serde(rename = "desc")]
    description: Option<Payload>,
    room: Option<Payload>,
}
