//! Suggests how to declare the keys of a trace that its profile leaves out.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde_json::{Map, Value as Json};
use snapwire::Payload;
use snapwire::fields::{Kind, Schema, Value};
use snapwire::limits::{MAX_FIELD_BYTES, MAX_FIELD_NAME_BYTES, MAX_FIELDS};

/// Bounds the memory for data whose keys never repeat.
const MAX_KEYS: usize = 4 * MAX_FIELDS;
/// The finest step is 10 to the minus this.
const MAX_PLACES: u32 = 9;
/// Numbers that no coarser step keeps exactly get this many decimal places, or this many digits if they are small.
const USUAL_PLACES: u32 = 3;
/// A field's number has at most 15 digits.
const MAX_STEPS: f64 = 1e15;

/// What each undeclared key has held so far.
pub struct Survey {
    declared: Schema,
    keys: BTreeMap<String, Seen>,
}

#[derive(serde::Serialize)]
pub struct Suggestion {
    /// The profile's own fields, and the new ones after them.
    fields: Schema,
    /// The keys that no field suits.
    left_as_data: Vec<String>,
    #[serde(skip)]
    added: usize,
}

#[derive(Clone, Copy)]
enum Seen {
    /// Only `null`.
    Nothing,
    Bool,
    Numbers {
        axes: usize,
        digits: Digits,
    },
    Text {
        names_entities: bool,
    },
    Unsuited,
}

#[derive(Clone, Copy, Default)]
struct Digits {
    largest: f64,
    /// The decimal places that keep every value exactly.
    places: u32,
}

impl Survey {
    pub fn new(declared: &Schema) -> Self {
        Self { declared: declared.clone(), keys: BTreeMap::new() }
    }

    pub fn add(&mut self, data: &Payload, is_entity: impl Fn(&str) -> bool) {
        let Some(Ok(members)) = data.as_json_text().map(serde_json::from_str::<Map<_, _>>) else { return };
        for (key, value) in members {
            let has_room = self.keys.len() < MAX_KEYS || self.keys.contains_key(&key);
            if has_room && self.declared.key::<Value>(&key).is_err() {
                let seen = self.keys.entry(key).or_insert(Seen::Nothing);
                *seen = seen.and(Seen::of(&value, &is_entity));
            }
        }
    }

    /// `None` if the trace has no undeclared keys.
    pub fn suggestion(&self) -> Option<Suggestion> {
        let mut suggestion = Suggestion { fields: self.declared.clone(), left_as_data: Vec::new(), added: 0 };
        for (key, seen) in &self.keys {
            match seen.kind().map(|kind| suggestion.fields.add::<Value>(key, kind)) {
                Some(Ok(_)) => suggestion.added += 1,
                _ => suggestion.left_as_data.push(key.clone()),
            }
        }
        (!self.keys.is_empty()).then_some(suggestion)
    }
}

impl Seen {
    fn of(value: &Json, is_entity: impl Fn(&str) -> bool) -> Self {
        match value {
            Json::Null => Self::Nothing,
            Json::Bool(_) => Self::Bool,
            Json::Number(_) => Self::of_numbers(&[Some(value)]),
            Json::String(text) if text.len() <= MAX_FIELD_BYTES => {
                Self::Text { names_entities: is_entity(text) }
            }
            Json::Object(axes) if (2..=3).contains(&axes.len()) => {
                Self::of_numbers(&["x", "y", "z"].map(|axis| axes.get(axis))[..axes.len()])
            }
            _ => Self::Unsuited,
        }
    }

    fn of_numbers(axes: &[Option<&Json>]) -> Self {
        let digits = axes
            .iter()
            .try_fold(Digits::default(), |all, axis| Some(all.and(Digits::of((*axis)?.as_f64()?))));
        digits.map_or(Self::Unsuited, |digits| Self::Numbers { axes: axes.len(), digits })
    }

    fn and(self, next: Self) -> Self {
        match (self, next) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (Self::Bool, Self::Bool) => Self::Bool,
            (Self::Numbers { axes, digits }, Self::Numbers { axes: next_axes, digits: next })
                if axes == next_axes =>
            {
                Self::Numbers { axes, digits: digits.and(next) }
            }
            (Self::Text { names_entities }, Self::Text { names_entities: next }) => {
                Self::Text { names_entities: names_entities && next }
            }
            _ => Self::Unsuited,
        }
    }

    fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Bool => Kind::Bool,
            Self::Numbers { axes: 1, digits } => Kind::Float { step: digits.step()? },
            Self::Numbers { axes: 2, digits } => Kind::Vector2 { step: digits.step()? },
            Self::Numbers { digits, .. } => Kind::Vector3 { step: digits.step()? },
            Self::Text { names_entities: true } => Kind::Entity,
            Self::Text { names_entities: false } => Kind::Text,
            Self::Nothing | Self::Unsuited => return None,
        })
    }
}

impl Digits {
    fn of(number: f64) -> Self {
        let is_exact = |&places: &u32| (number * scale(places)).round() / scale(places) == number;
        Self { largest: number.abs(), places: (0..MAX_PLACES).find(is_exact).unwrap_or(MAX_PLACES) }
    }

    fn and(self, next: Self) -> Self {
        Self { largest: self.largest.max(next.largest), places: self.places.max(next.places) }
    }

    /// `None` if the values are too large for a field.
    fn step(self) -> Option<f64> {
        let has_enough_digits = |&places: &u32| self.largest * scale(places) >= scale(USUAL_PLACES - 1);
        let enough = (USUAL_PLACES..MAX_PLACES).find(has_enough_digits).unwrap_or(MAX_PLACES);
        let scale = scale(self.places.min(enough));
        (self.largest * scale < MAX_STEPS - 1.0).then(|| 1.0 / scale)
    }
}

fn scale(places: u32) -> f64 {
    10u32.pow(places).into()
}

impl Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The trace has undeclared keys, which binary-v2 sends whole whenever one changes.")?;
        if self.added > 0 {
            let fields = serde_json::to_string(&self.fields).map_err(|_| fmt::Error)?;
            write!(f, " To declare them, put this in a profile:\n\n\"fields\": {fields}")?;
        }
        if !self.left_as_data.is_empty() {
            write!(
                f,
                "\n\nThese stay data, because no one kind of field suits their values, or a profile has at most \
                 {MAX_FIELDS} fields with names of 1 to {MAX_FIELD_NAME_BYTES} bytes: {:?}",
                self.left_as_data
            )?;
        }
        Ok(())
    }
}
