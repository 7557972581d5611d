//! Deserialises the name or the value of one of a state's keys.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::layout::{AXES_NAME, Layout};
use crate::state::short_keys::{KeyValue, Shape, StateKey};

/// Reads a field's name, and gives its index among these names if it is one of them.
pub(super) struct NameSeed(pub &'static [&'static str]);

impl<'de> DeserializeSeed<'de> for NameSeed {
    type Value = Option<usize>;

    fn deserialize<De: Deserializer<'de>>(self, deserializer: De) -> Result<Self::Value, De::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for NameSeed {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the name of a field")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        self.visit_bytes(name.as_bytes())
    }

    fn visit_bytes<E>(self, name: &[u8]) -> Result<Self::Value, E> {
        Ok(self.0.iter().position(|known| known.as_bytes() == name))
    }
}

/// Reads the value of a key. It gives `None` for an optional key that is null.
///
/// If the shape is known, the format is asked for just that. Otherwise any value is taken, because the key
/// may turn out to be the application's.
#[derive(Clone, Copy)]
pub(super) struct ValueSeed {
    key: StateKey,
    shape: Option<Shape>,
    is_optional: bool,
}

impl ValueSeed {
    pub fn new(key: StateKey, layout: Option<Layout>) -> Self {
        let is_optional = matches!(key, StateKey::Velocity | StateKey::Kinematic | StateKey::Locks);
        Self { key, shape: layout.map(|layout| layout.shape(key)), is_optional }
    }

    /// The seed for one axis of this value.
    fn axis(self) -> Self {
        Self { shape: self.shape.map(|_| Shape::NUMBER), is_optional: false, ..self }
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed {
    type Value = Option<KeyValue>;

    fn deserialize<De: Deserializer<'de>>(self, deserializer: De) -> Result<Self::Value, De::Error> {
        match self.shape {
            None => deserializer.deserialize_any(self),
            Some(Shape::BOOLEAN) => deserializer.deserialize_bool(self),
            Some(Shape::NUMBER) if self.key == StateKey::Locks => deserializer.deserialize_u8(self),
            Some(Shape::NUMBER) => deserializer.deserialize_f32(self),
            Some(_) if self.is_optional => deserializer.deserialize_option(self),
            Some(shape) => deserializer.deserialize_struct(AXES_NAME, shape.axes(), self),
        }
    }
}

impl<'de> Visitor<'de> for ValueSeed {
    type Value = Option<KeyValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.shape {
            None => f.write_str("a value")?,
            Some(Shape::BOOLEAN) => f.write_str("true or false")?,
            Some(Shape::NUMBER) => f.write_str("a number")?,
            Some(shape) => write!(f, "the numbers {{{}}}", shape.axes().join(","))?,
        }
        write!(f, " in key {:?}", self.key.name())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Some(KeyValue::boolean(flag)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Some(KeyValue::number(number as f32)))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Some(KeyValue::number(number as f32)))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Some(KeyValue::number(narrow(number))))
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(Some(KeyValue::UNUSABLE))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok((!self.is_optional).then_some(KeyValue::UNUSABLE))
    }

    fn visit_none<E: Error>(self) -> Result<Self::Value, E> {
        self.visit_unit()
    }

    fn visit_some<De: Deserializer<'de>>(self, deserializer: De) -> Result<Self::Value, De::Error> {
        Self { is_optional: false, ..self }.deserialize(deserializer)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut value = KeyValue::default();
        while let Some(axis) = map.next_key_seed(NameSeed(Shape::AXES))? {
            match axis {
                Some(axis) => {
                    value.set_axis(axis, map.next_value_seed(self.axis())?.and_then(KeyValue::as_number));
                }
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Some(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let Some(shape) = self.shape else {
            return IgnoredAny.visit_seq(seq).map(|_| Some(KeyValue::UNUSABLE));
        };
        let mut value = KeyValue::default();
        for axis in 0..shape.axes().len() {
            value.set_axis(axis, seq.next_element_seed(self.axis())?.flatten().and_then(KeyValue::as_number));
        }
        Ok(Some(value))
    }
}

/// The `f32` that a number's digits stand for.
///
/// `serde_json::Value` and flattened structs hold numbers as `f64`. Rounding that a second time can give the
/// wrong neighbour, as it does for `7.038531e-26`, so the shortest digits are parsed again.
fn narrow(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) == number || !number.is_finite() {
        return nearest;
    }
    zmij::Buffer::new().format_finite(number).parse().unwrap_or(nearest)
}
