//! A schema as the `fields` object of a profile.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use super::kind::Kind;
use super::schema::{Declaration, Schema};
use super::value::Value;

const FORMS: &str = r#"a step, "bool", "text", "bytes", "entity", {"int":[min,max]}, {"angle":step}, {"vec2":step}, {"vec3":step} or {"holder_only":one of those}"#;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Spelling {
    Bool,
    Text,
    Bytes,
    Entity,
    Int([Bound; 2]),
    Angle(f64),
    Vec2(f64),
    Vec3(f64),
    HolderOnly(Box<Spelling>),
    #[serde(untagged)]
    Step(Number),
}

/// A whole number, which JSON may also spell as `6.0` or `1e3`.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "Number")]
struct Bound(i64);

impl TryFrom<Number> for Bound {
    type Error = &'static str;

    fn try_from(number: Number) -> Result<Self, Self::Error> {
        let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < i64::MAX as f64);
        number.as_i64().or(whole.map(|float| float as i64)).map(Self).ok_or("a bound must be a whole number")
    }
}

impl Spelling {
    fn of(field: &Declaration) -> Self {
        let plain = match field.kind() {
            Kind::Bool => Self::Bool,
            Kind::Text => Self::Text,
            Kind::Bytes => Self::Bytes,
            Kind::Entity => Self::Entity,
            Kind::Integer { min, max } => Self::Int([Bound(min), Bound(max)]),
            Kind::Angle { step } => Self::Angle(step),
            Kind::Vector2 { step } => Self::Vec2(step),
            Kind::Vector3 { step } => Self::Vec3(step),
            Kind::Float { step } => Self::Step(
                Number::from_f64(step).filter(|_| step.fract() != 0.0).unwrap_or((step as u64).into()),
            ),
        };
        if field.is_holder_only() { Self::HolderOnly(Box::new(plain)) } else { plain }
    }

    fn kind(&self) -> Option<Kind> {
        Some(match *self {
            Self::Bool => Kind::Bool,
            Self::Text => Kind::Text,
            Self::Bytes => Kind::Bytes,
            Self::Entity => Kind::Entity,
            Self::Int([Bound(min), Bound(max)]) => Kind::Integer { min, max },
            Self::Angle(step) => Kind::Angle { step },
            Self::Vec2(step) => Kind::Vector2 { step },
            Self::Vec3(step) => Kind::Vector3 { step },
            Self::Step(ref step) => Kind::Float { step: step.as_f64()? },
            Self::HolderOnly(ref inner) => inner.kind()?,
        })
    }
}

/// A field's kind, as a profile has it.
pub(super) fn spell(field: &Declaration) -> String {
    serde_json::to_string(&Spelling::of(field)).expect("a spelling has only finite numbers")
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields().iter().map(|field| (field.name(), Spelling::of(field))))
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(SchemaVisitor)
    }
}

struct SchemaVisitor;

impl<'de> Visitor<'de> for SchemaVisitor {
    type Value = Schema;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of fields")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Schema, A::Error> {
        let mut schema = Schema::new();
        while let Some(name) = map.next_key::<String>()? {
            let unknown = || A::Error::custom(format_args!("field {name:?} must be {FORMS}"));
            let spelling: Spelling = map.next_value().map_err(|_| unknown())?;
            let is_holder_only = matches!(spelling, Spelling::HolderOnly(_));
            let kind = spelling.kind().ok_or_else(unknown)?;
            schema.declare::<Value>(&name, kind, is_holder_only).map_err(A::Error::custom)?;
        }
        Ok(schema)
    }
}
