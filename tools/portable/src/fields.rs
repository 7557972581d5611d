//! Fields of every kind, which follow a thing's motion.

use snapwire::fields::{Kind, Schema, Value};

pub fn schema() -> Schema {
    let mut schema = Schema::new();
    for (name, kind) in [
        ("rising", Kind::Bool),
        ("gear", Kind::Integer { min: -100, max: 100 }),
        ("score", Kind::Integer { min: 0, max: 1 << 50 }),
        ("climb", Kind::Float { step: 0.01 }),
        ("heading", Kind::Angle { step: 0.003 }),
        ("drift", Kind::Vector2 { step: 1.0 / 3.0 }),
        ("aim", Kind::Vector3 { step: 0.001 }),
        ("label", Kind::Text),
        ("token", Kind::Bytes),
        ("target", Kind::Entity),
    ] {
        schema.add::<Value>(name, kind).unwrap();
    }
    schema
}

/// `chance` is a random number, which decides the fields that rarely change. `put` sets a field, or unsets it.
pub fn set(velocity: [f32; 3], angle: f32, chance: u32, mut put: impl FnMut(&str, Option<Value>)) {
    let [x, y, z] = velocity.map(f64::from);
    let mut set = |name: &str, value: Value| put(name, Some(value));
    set("rising", Value::Bool(y > 0.0));
    set("gear", Value::Integer(y as i64));
    set("climb", Value::Float(y));
    set("heading", Value::Float(angle.into()));
    set("drift", Value::Vector2([x, y]));
    set("aim", Value::Vector3([x, y, z]));
    match chance / 400 % 50 {
        0 => set("score", Value::Integer(i64::from(chance) << 20)),
        1 => set("label", Value::Text(&format!("é{chance}"))),
        2 => set("token", Value::Bytes(&chance.to_le_bytes())),
        3 => set("target", Value::Text(&format!("thing{}", chance % 9))),
        4 => put("aim", None),
        _ => {}
    }
}
