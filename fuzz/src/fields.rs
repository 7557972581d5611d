//! Schemas with fields of every kind, and the values that scripts give them.

use std::f64::consts::PI;
use std::sync::OnceLock;

use arbitrary::Arbitrary;
use snapwire::fields::{Declaration, Fields, Kind, Schema, Value};
use snapwire::limits::{MAX_FIELD_BYTES, MAX_FIELD_INTEGER, MAX_FIELDS};

use crate::imprint::Imprint;
use crate::script::pick;

/// One of each kind, and then the extremes.
const KINDS: [Kind; 15] = [
    Kind::Integer { min: 0, max: 100 },
    Kind::Bool,
    Kind::Float { step: 0.01 },
    Kind::Angle { step: 0.01 },
    Kind::Vector2 { step: 0.5 },
    Kind::Vector3 { step: 0.001 },
    Kind::Text,
    Kind::Bytes,
    Kind::Entity,
    Kind::Integer { min: -MAX_FIELD_INTEGER, max: MAX_FIELD_INTEGER },
    Kind::Integer { min: 7, max: 7 },
    Kind::Float { step: 1e9 },
    Kind::Angle { step: PI },
    Kind::Angle { step: 1e-9 },
    Kind::Vector3 { step: 1.0 / 3.0 },
];

/// The first so many kinds, round and round. Every fourth field is for the holder only.
pub fn schema(count: usize) -> Schema {
    static SCHEMAS: [OnceLock<Schema>; MAX_FIELDS + 1] = [const { OnceLock::new() }; MAX_FIELDS + 1];
    SCHEMAS[count].get_or_init(|| declare(count)).clone()
}

fn declare(count: usize) -> Schema {
    let mut schema = Schema::new();
    for (index, &kind) in KINDS.iter().cycle().take(count).enumerate() {
        let add = if index % 4 == 2 { Schema::add_holder_only::<Value> } else { Schema::add::<Value> };
        add(&mut schema, &format!("f{index}"), kind).unwrap();
    }
    schema
}

/// How many fields a script's schema has. It has to fit a stream's first packet.
pub fn count(choice: u8, mtu: usize) -> usize {
    let most = match mtu {
        ..800 => 7,
        800..1200 => KINDS.len(),
        _ => MAX_FIELDS,
    };
    pick(&[0, 9, 1, KINDS.len(), MAX_FIELDS], choice).min(most)
}

/// A new value for a field, which may be out of its range.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Assignment {
    field: u8,
    value: u8,
}

impl Assignment {
    /// Gives `set` the field's name, and its value unless it is to be unset.
    pub fn apply<T>(self, schema: &Schema, set: impl FnOnce(&str, Option<Value>) -> T) -> T {
        let field = &schema.fields()[usize::from(self.field) % schema.fields().len()];
        with_value(field, self.value, |value| set(field.name(), (self.value % 8 != 7).then_some(value)))
    }
}

pub fn with_value<T>(field: &Declaration, choice: u8, take: impl FnOnce(Value) -> T) -> T {
    let extremes = [MAX_FIELD_INTEGER as f64, -MAX_FIELD_INTEGER as f64, 9e11, -9e11, 40_000.0, PI, -PI];
    let number = if choice < 200 { f64::from(choice) - 50.0 } else { pick(&extremes, choice) };
    let length = pick(&[0, 1, 3, 20, MAX_FIELD_BYTES], choice);
    let value = match field.kind() {
        Kind::Bool => Value::Bool(choice % 2 == 1),
        Kind::Integer { .. } => Value::Integer(number as i64),
        Kind::Float { step } if step > 1.0 => Value::Float(number * step),
        Kind::Float { .. } | Kind::Angle { .. } => Value::Float(number),
        Kind::Vector2 { .. } => Value::Vector2([number, 1.0]),
        Kind::Vector3 { .. } => Value::Vector3([0.0, -number, number / 7.0]),
        Kind::Bytes => return take(Value::Bytes(&vec![choice; length])),
        _ => return take(Value::Text(&pick(&["x", "é", "\"\n"], choice).repeat(length))),
    };
    take(value)
}

/// What a value becomes a tick later. Steady change is what makes a sender tune its codes.
pub fn drifted(value: Value) -> Option<Value<'static>> {
    match value {
        Value::Bool(flag) => Some(Value::Bool(!flag)),
        Value::Integer(number) => Some(Value::Integer(if number % 3 == 0 { 100 } else { number / 2 + 1 })),
        Value::Float(number) => Some(Value::Float(number + 0.7)),
        Value::Vector3([x, y, z]) => Some(Value::Vector3([x + 0.4, z, y])),
        _ => None,
    }
}

/// The fields that a peer may see.
pub fn describe(fields: Fields, schema: Option<&Schema>, is_holder: bool) -> Imprint {
    // Both are in the order of the schema, so one pass finds every declaration.
    let mut declared = schema.into_iter().flat_map(Schema::fields);
    let mut is_secret = |name| {
        !is_holder && declared.find(|field| field.name() == name).is_some_and(Declaration::is_holder_only)
    };
    fields.iter().filter(|&(name, _)| !is_secret(name)).collect()
}
