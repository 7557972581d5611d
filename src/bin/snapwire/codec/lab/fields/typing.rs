//! Turns an entity's data into a [`Record`], and works out the types that a programmer would have chosen.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::rc::Rc;

use serde_json::Value as Json;
use snapwire::Payload;
use snapwire::fields::{Kind, Schema, Value};

use super::declared::Declared;
use super::record::{Record, Shape, Shapes, Slot};

/// Bounds the memory for data whose keys never repeat. Past it, data of a new form goes as one text.
const MAX_OUTLINE_BYTES: usize = 1 << 22;
/// Past this many, the names of further entities that fields refer to go as texts.
const MAX_NUMBERED_NAMES: usize = 1 << 17;
/// An `f64` holds every whole number up to this.
const MAX_WHOLE: u64 = 1 << 53;

pub struct Typist {
    shapes: Shapes,
    /// What is known of the data of each outline.
    forms: HashMap<String, Form>,
    /// The lengths of the outlines of all shapes so far.
    outline_bytes: usize,
    one_text: Rc<Shape>,
    /// A game would refer to an entity by a number.
    names: HashMap<String, u32>,
}

struct Form {
    ranges: Vec<Range>,
    shape: Option<Rc<Shape>>,
}

/// The values of one entity's data, in order.
#[derive(Default)]
struct Leaves {
    /// The keys, the nesting and the sort of each value, as a text to look up.
    outline: String,
    flags: Vec<bool>,
    numbers: Vec<Number>,
    texts: Vec<Rc<[u8]>>,
}

struct Number {
    value: f64,
    /// `None` if it has to come back exactly.
    step: Option<f64>,
}

/// What the values of one number have been so far.
#[derive(Clone, Copy, Default)]
struct Range {
    least: f64,
    most: f64,
    has_fraction: bool,
    needs_double: bool,
}

impl Typist {
    pub fn new(shapes: &Shapes) -> Self {
        let one_text = shapes.add(Shape { texts: 1, ..Shape::default() });
        Self {
            shapes: shapes.clone(),
            forms: HashMap::new(),
            outline_bytes: 0,
            one_text,
            names: HashMap::new(),
        }
    }

    pub fn record(&mut self, schema: &Schema, declared: &Declared) -> Record {
        let Some(whole) = &declared.merged else { return Record::default() };
        let mut leaves = Leaves::default();
        for (field, value) in schema.fields().iter().zip(&declared.values) {
            if let Some(value) = value {
                self.add_declared(field.kind(), value.get(), &mut leaves);
            }
            leaves.outline.push(',');
        }
        if let Some(rest) = &declared.rest {
            leaves.add_payload(rest);
        }

        self.fit(leaves).unwrap_or_else(|| Record {
            shape: Rc::clone(&self.one_text),
            texts: vec![whole.as_bytes().into()],
            ..Record::default()
        })
    }

    /// `None` if it needs a new shape, and there is no room for one.
    fn fit(&mut self, Leaves { outline, flags, numbers, texts }: Leaves) -> Option<Record> {
        let outline_bytes = self.outline_bytes + outline.len();
        let has_room = outline_bytes <= MAX_OUTLINE_BYTES;
        let form = match self.forms.entry(outline) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(_) if !has_room => return None,
            Entry::Vacant(new) => {
                new.insert(Form { ranges: vec![Range::default(); numbers.len()], shape: None })
            }
        };

        let number = form.shape.as_ref().map_or(0, |known| known.number);
        let mut shape = Shape { number, flags: flags.len(), texts: texts.len(), ..Shape::default() };
        let mut record = Record { flags, texts, ..Record::default() };
        for (range, Number { value, step }) in form.ranges.iter_mut().zip(numbers) {
            range.include(value);
            if let Some(is_signed) = range.byte_is_signed().filter(|_| step.is_none()) {
                shape.bytes.push(is_signed);
                record.bytes.push(value as i16 as u8);
            } else {
                let slot = step.map_or(range.slot(), |step| Slot::Stepped { step });
                shape.slots.push(slot);
                record.numbers.push(if slot == Slot::Single { f64::from(value as f32) } else { value });
            }
        }

        if form.shape.as_deref() != Some(&shape) {
            if !has_room {
                return None;
            }
            self.outline_bytes = outline_bytes;
            form.shape = Some(self.shapes.add(shape));
        }
        Some(Record { shape: form.shape.clone()?, ..record })
    }

    fn add_declared(&mut self, kind: Kind, value: Value, leaves: &mut Leaves) {
        let step = match kind {
            Kind::Float { step: 1.0 } => None,
            Kind::Float { step } | Kind::Angle { step } | Kind::Vector2 { step } | Kind::Vector3 { step } => {
                Some(step)
            }
            _ => None,
        };
        match value {
            Value::Bool(flag) => leaves.add_flag(flag),
            Value::Integer(number) => leaves.add_number(number as f64, step),
            Value::Float(number) => leaves.add_number(number, step),
            Value::Vector2(axes) => axes.into_iter().for_each(|axis| leaves.add_number(axis, step)),
            Value::Vector3(axes) => axes.into_iter().for_each(|axis| leaves.add_number(axis, step)),
            Value::Text(name) if kind == Kind::Entity && self.names.len() < MAX_NUMBERED_NAMES => {
                let next = self.names.len() as u32;
                leaves.add_number((*self.names.entry(name.to_owned()).or_insert(next)).into(), step);
            }
            Value::Text(text) => leaves.add_text(text.as_bytes()),
            Value::Bytes(bytes) => leaves.add_text(bytes),
            other => leaves.add_text(format!("{other:?}").as_bytes()),
        }
    }
}

impl Leaves {
    fn add_payload(&mut self, payload: &Payload) {
        match payload.as_json_text().map(serde_json::from_str) {
            Some(Ok(json)) => self.add_json(&json),
            // It is bytes, or has a number beyond an `f64`.
            _ => {
                self.outline.push('!');
                self.add_text(payload.as_bytes());
            }
        }
    }

    fn add_json(&mut self, json: &Json) {
        match json {
            Json::Null => self.outline.push('-'),
            Json::Bool(flag) => self.add_flag(*flag),
            Json::Number(number) => {
                let is_huge = number.as_i128().is_some_and(|whole| whole.unsigned_abs() > MAX_WHOLE.into());
                match number.as_f64().filter(|_| !is_huge) {
                    Some(value) => self.add_number(value, None),
                    None => self.add_text(number.to_string().as_bytes()),
                }
            }
            Json::String(text) => self.add_text(text.as_bytes()),
            Json::Array(elements) => {
                self.outline.push('[');
                elements.iter().for_each(|element| self.add_json(element));
                self.outline.push(']');
            }
            Json::Object(members) => {
                self.outline.push('{');
                for (key, value) in members {
                    write!(self.outline, "{key:?}").expect("a string takes any text");
                    self.add_json(value);
                }
                self.outline.push('}');
            }
        }
    }

    fn add_flag(&mut self, flag: bool) {
        self.outline.push('f');
        self.flags.push(flag);
    }

    fn add_number(&mut self, value: f64, step: Option<f64>) {
        self.outline.push('n');
        self.numbers.push(Number { value, step });
    }

    fn add_text(&mut self, text: &[u8]) {
        self.outline.push('t');
        self.texts.push(text.into());
    }
}

impl Range {
    fn include(&mut self, value: f64) {
        self.least = self.least.min(value);
        self.most = self.most.max(value);
        self.has_fraction |= value.fract() != 0.0 || value.abs() > MAX_WHOLE as f64;
        // An `f32` was printed either with its own shortest digits or as an `f64`.
        let single = value as f32;
        self.needs_double |= f64::from(single) != value && single.to_string().parse() != Ok(value);
    }

    /// `None` if neither a `u8` nor an `i8` holds the values.
    fn byte_is_signed(&self) -> Option<bool> {
        let is_signed = self.least < 0.0;
        let most = if is_signed { i8::MAX.into() } else { u8::MAX.into() };
        (!self.has_fraction && self.least >= i8::MIN.into() && self.most <= most).then_some(is_signed)
    }

    fn slot(&self) -> Slot {
        match (self.has_fraction, self.needs_double) {
            (false, _) => Slot::Integer,
            (true, false) => Slot::Single,
            (true, true) => Slot::Double,
        }
    }
}
