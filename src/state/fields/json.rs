//! Fields as keys of an entity's JSON data. That is how JSON, version 1 and saved rooms carry them.

use std::fmt::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::error::FieldFault;
use super::kind::Kind;
use super::schema::{Declaration, Schema};
use super::set::FieldSet;
use super::value::{Stored, Value};
use super::values::{Row, Values};
use crate::state::error::Problem;
use crate::state::limits::MAX_PAYLOAD_BYTES;
use crate::state::payload::{Payload, PayloadError};

/// The fields that are set, as an object.
pub(super) fn to_json(schema: &Schema, row: Row) -> String {
    let mut out = String::from("{");
    for field in schema.select(row.set) {
        let comma = if out.len() > 1 { "," } else { "" };
        if let Some(value) = row.value(field) {
            write!(out, "{comma}{}:{}", Json(Value::Text(field.name())), Json(value))
                .expect("a string takes any text");
        }
    }
    out + "}"
}

/// The data with the fields as further keys.
pub(crate) fn merge_data(
    schema: &Schema,
    row: Row,
    data: Option<&Payload>,
) -> Result<Option<Payload>, PayloadError> {
    if row.set.is_empty() {
        return Ok(data.cloned());
    }
    let mut text = to_json(schema, row);
    match data.map(object_text) {
        None | Some(Some("{}")) => {}
        Some(Some(object)) => {
            text.pop();
            text.extend([",", &object[1..]]);
        }
        Some(None) => return Err(PayloadError::Invalid("beside fields it must be a JSON object".to_owned())),
    }
    Payload::from_json_text(&text).map(Some)
}

/// Makes `values` those that the data has as keys, and returns the rest of it. A field whose value is refused
/// stays as it was.
pub(crate) fn split_data(
    schema: &Schema,
    data: Option<&Payload>,
    values: &mut Values,
    mut refuse: impl FnMut(FieldFault),
) -> Option<Payload> {
    let (mut found, mut rest) = (FieldSet::default(), String::new());
    for_each_member(schema, data, |Member { field, key, value }| match field {
        Some(field) => {
            found = found.with(field.index);
            read_field(field, value, values).unwrap_or_else(&mut refuse);
        }
        None => rest.extend([if rest.is_empty() { "{" } else { "," }, key, ":", value]),
    });
    schema.select(values.row().set.without(found)).for_each(|field| values.put(field, None));
    if found.is_empty() {
        return data.cloned();
    }
    (!rest.is_empty()).then(|| Payload::from_json_text(&(rest + "}")).expect("it is part of a valid object"))
}

/// Refuses data that would not come back from [`merge_data`] and [`split_data`] beside these fields, which
/// take up to `field_bytes`.
pub(crate) fn check_data(
    schema: &Schema,
    set: FieldSet,
    field_bytes: usize,
    data: Option<&Payload>,
) -> Result<(), FieldFault> {
    let mut taken = None;
    for_each_member(schema, data, |member| taken = taken.or(member.field));
    let bytes = field_bytes + data.map_or(0, |data| data.as_bytes().len());
    let (field, problem) = match (taken, schema.select(set).last()) {
        (Some(field), _) => (field, Problem::AlsoInData),
        (_, Some(field)) if data.is_some_and(|data| object_text(data).is_none()) => {
            (field, Problem::BesideOpaqueData)
        }
        (_, Some(field)) if bytes > MAX_PAYLOAD_BYTES => {
            (field, Problem::TooLong { bytes, limit: MAX_PAYLOAD_BYTES })
        }
        _ => return Ok(()),
    };
    Err(FieldFault::new(field.name(), problem))
}

/// The most that the fields add to an entity in JSON, whatever their numbers come to be.
pub(crate) fn json_bound(schema: &Schema, row: Row) -> usize {
    /// What surrounds data that cannot be written among the keys of a state.
    const WRAPPING: usize = r#","data":{"json":{}}"#.len();
    let member = |field: &Declaration| {
        let number = field.scale.max_characters();
        let value = match (field.kind(), row.value(field)) {
            (Kind::Bool, _) => "false".len(),
            (_, Some(text @ (Value::Text(_) | Value::Bytes(_)))) => length(text),
            (Kind::Vector2 { .. } | Kind::Vector3 { .. }, _) => {
                field.kind().width() * (r#","x":"#.len() + number) + 1
            }
            _ => number,
        };
        length(Value::Text(field.name())) + ":,".len() + value
    };
    if row.set.is_empty() { 0 } else { WRAPPING + schema.select(row.set).map(member).sum::<usize>() }
}

fn length(value: Value) -> usize {
    struct Counter(usize);

    impl Write for Counter {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len();
            Ok(())
        }
    }

    let mut counter = Counter(0);
    write!(counter, "{}", Json(value)).expect("counting cannot fail");
    counter.0
}

/// Displays a value as JSON. A whole number has no point.
struct Json<'a>(Value<'a>);

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Bool(flag) => write!(f, "{flag}"),
            Value::Integer(number) => write!(f, "{number}"),
            Value::Float(number) => write!(f, "{number}"),
            Value::Vector2([x, y]) => write!(f, r#"{{"x":{x},"y":{y}}}"#),
            Value::Vector3([x, y, z]) => write!(f, r#"{{"x":{x},"y":{y},"z":{z}}}"#),
            Value::Text(text) if text.contains(|it| it < ' ' || it == '"' || it == '\\') => {
                write!(f, "{}", serde_json::Value::from(text))
            }
            Value::Text(text) => write!(f, r#""{text}""#),
            Value::Bytes(bytes) => write!(f, r#""{}""#, base64::display::Base64Display::new(bytes, &BASE64)),
        }
    }
}

fn read_field(field: &Declaration, text: &str, values: &mut Values) -> Result<(), FieldFault> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Axes {
        x: f64,
        y: f64,
        z: Option<f64>,
    }

    let wrong = || FieldFault::new(field.name(), Problem::WrongType { expected: field.kind().expected() });
    let (string, bytes): (String, Vec<u8>);
    let value = match text.as_bytes().first() {
        Some(b'n') => None,
        Some(b't' | b'f') => Some(Value::Bool(text == "true")),
        Some(b'{') => Some(match serde_json::from_str(text).map_err(|_| wrong())? {
            Axes { x, y, z: Some(z) } => Value::Vector3([x, y, z]),
            Axes { x, y, z: None } => Value::Vector2([x, y]),
        }),
        Some(b'"') => {
            string = serde_json::from_str(text).map_err(|_| wrong())?;
            if field.kind() == Kind::Bytes {
                bytes = BASE64.decode(&string).map_err(|_| wrong())?;
                Some(Value::Bytes(&bytes))
            } else {
                Some(Value::Text(&string))
            }
        }
        _ => Some(Value::Float(text.parse().map_err(|_| wrong())?)),
    };
    let stored: Option<Stored> = value.map(|value| field.store(value)).transpose()?;
    values.put(field, stored);
    Ok(())
}

fn object_text(data: &Payload) -> Option<&str> {
    data.as_json_text().filter(|text| text.starts_with('{'))
}

/// A key of an object and its value, as they were written.
struct Member<'a> {
    field: Option<&'a Declaration>,
    key: &'a str,
    value: &'a str,
}

/// Does nothing unless the data is a JSON object.
fn for_each_member<'a>(schema: &'a Schema, data: Option<&'a Payload>, visit: impl FnMut(Member<'a>)) {
    if let Some(text) = data.and_then(object_text) {
        let walk = serde_json::Deserializer::from_str(text).deserialize_map(Members { schema, visit });
        debug_assert!(walk.is_ok(), "a payload's JSON is valid");
    }
}

struct Members<'a, F> {
    schema: &'a Schema,
    visit: F,
}

impl<'a, F: FnMut(Member<'a>)> Visitor<'a> for Members<'a, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let key = key.get();
            let field = if key.contains('\\') {
                serde_json::from_str::<String>(key).ok().and_then(|name| self.schema.find(&name))
            } else {
                self.schema.find(key.trim_matches('"'))
            };
            (self.visit)(Member { field, key, value: value.get() });
        }
        Ok(())
    }
}
