//! The game's fields and commands, as objects with a key for each.

use js_sys::{Array, JSON, Object, Uint8Array};
use snapwire::endpoint::Command;
use snapwire::fields::{FieldSet, Fields, Schema, Value};
use wasm_bindgen::{JsCast, JsValue};

use super::argument::{Argument, Vector};
use super::error::{Result, Thrown};
use super::object::{ToJs, array, object, to_js};
use super::options::keys;

/// A schema is spelt as in a profile file, so a Rust peer can read the same one.
pub fn schema(object: &Argument) -> Result<Schema> {
    keys(object)?;
    let text = String::from(JSON::stringify(&object.value).map_err(Thrown::again)?);
    let fault = |error: serde_json::Error| {
        // The caller wrote no text, so a place in ours would only confuse.
        let place = format!(" at line {} column {}", error.line(), error.column());
        Thrown::wrong_argument(&format_args!("{}: {}", object.name, error.to_string().replace(&place, "")))
    };
    serde_json::from_str(&text).map_err(fault)
}

/// Visits the keys of an object. `null` is no value, and a key that is `undefined` is passed over.
///
/// As in the crate, a value that is refused keeps no other from being set, and the error is the first one.
pub fn set_each(values: &Argument, set: &mut dyn FnMut(&str, Option<Value>) -> Result) -> Result {
    let set_one = |key: &String| {
        let given = values.property(key)?;
        let value = &given.value;
        if value.is_undefined() {
            Ok(())
        } else if value.is_null() {
            set(key, None)
        } else if let Some(flag) = value.as_bool() {
            set(key, Some(Value::Bool(flag)))
        } else if let Some(number) = value.as_f64() {
            set(key, Some(Value::Float(number)))
        } else if value.is_string() {
            set(key, Some(Value::Text(&given.text()?)))
        } else if value.is_instance_of::<Uint8Array>() {
            set(key, Some(Value::Bytes(&given.bytes()?)))
        } else {
            match given.vector()? {
                Vector::Two(axes) => set(key, Some(Value::Vector2(axes))),
                Vector::Three(axes) => set(key, Some(Value::Vector3(axes))),
            }
        }
    };
    keys(values)?.iter().map(set_one).fold(Ok(()), Result::and)
}

/// The values of a schema's fields, without those that are unset.
pub fn values<'a>(schema: Option<&Schema>, get: impl Fn(&str) -> Option<Value<'a>>) -> JsValue {
    let names = schema.into_iter().flat_map(Schema::fields).map(|field| field.name());
    record(&mut names.filter_map(|name| Some((name, get(name)?))))
}

/// A peer chooses the names. Unlike an assignment, `Object.fromEntries` takes `__proto__` for a plain key.
fn record(entries: &mut dyn Iterator<Item = (&str, Value)>) -> JsValue {
    let entries = array(entries.map(|(name, value)| JsValue::from(Array::of2(&name.into(), &value.to_js()))));
    Object::from_entries(&entries).map_or(JsValue::UNDEFINED, JsValue::from)
}

pub fn command(schema: &Schema, command: Option<Command>) -> JsValue {
    let to_js = |it: Command| object! { "values": values(Some(schema), |name| it.get(name)), "isRepeat": it.is_repeat() };
    command.map(to_js).to_js()
}

pub fn names(schema: Option<&Schema>, set: FieldSet) -> JsValue {
    array(set.indices().filter_map(|index| Some(schema?.fields().get(index)?.name())))
}

to_js! {
    Fields<'_>, |fields| record(&mut fields.iter());
    Value<'_>, |value| match *value {
        Value::Bool(flag) => flag.to_js(),
        Value::Integer(number) => number.to_js(),
        Value::Float(number) => number.to_js(),
        Value::Vector2([x, y]) => object! { "x": x, "y": y },
        Value::Vector3([x, y, z]) => object! { "x": x, "y": y, "z": z },
        Value::Text(text) => text.to_js(),
        Value::Bytes(bytes) => bytes.to_js(),
        _ => JsValue::UNDEFINED,
    };
}
