//! What a receiver made of a packet, as a line of a values file. `README.md` describes the line.

use serde::Serialize;
use serde_json::{Map, Value, json};
use snapwire::fields::{Fields, Value as FieldValue};
use snapwire::json::{Item, write_state};
use snapwire::{
    Attributes, Dim, Entity, EntityId, Event, MoverNetState, NetState, PacketKind, Payload, Receiver,
    RemovalReason, RigidBodyNetState, Timestamp,
};

#[derive(Default, Serialize)]
struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    updates: Vec<Update>,
}

/// The name, the capture time, the kind, the floats, and whatever else is not at its default.
#[derive(Serialize)]
struct Update(String, i64, &'static str, Vec<Vec<f32>>, Map<String, Value>);

pub fn decode(receiver: &mut Receiver, now: Timestamp, packet: &[u8]) -> String {
    let received = receiver.receive(now, packet).unwrap();
    assert!(received.refused().is_empty());
    if received.kind() != PacketKind::State {
        return "{}".into();
    }
    let name = |id| received.updated().find(|entity| entity.id() == id).unwrap().name().to_owned();
    let events = received.events().iter().filter_map(|event| match event {
        Event::Spawned(id) => Some(json!(["spawned", name(*id)])),
        Event::Removed { name, reason: RemovalReason::OutOfRange, .. } => Some(json!(["out of range", name])),
        Event::Removed { name, .. } => Some(json!(["removed", name])),
        Event::Input { id, input, .. } => Some(json!(["input", name(*id), input.as_ref().map(payload)])),
        Event::Restarted => Some(json!(["restarted"])),
        // Each update has all the fields of its entity.
        Event::Fields { .. } => None,
        other => panic!("the golden files have no {other:?}"),
    });
    let (sequence, events) = (received.sequence(), events.collect());
    let updated: Vec<_> = received.updated().map(Entity::id).collect();
    let updates = updated.into_iter().map(|id| update(receiver, id)).collect();
    serde_json::to_string(&Line { sequence, events, updates }).unwrap()
}

/// An entity as it is now, in the form of an update.
pub fn entity(receiver: &Receiver, id: EntityId) -> Value {
    serde_json::from_str(&serde_json::to_string(&update(receiver, id)).unwrap()).unwrap()
}

/// The fields that are set, by name.
pub fn fields(fields: Fields) -> Value {
    let value = |value| match value {
        FieldValue::Bool(flag) => json!(flag),
        FieldValue::Integer(number) => json!(number),
        FieldValue::Float(number) => json!(number),
        FieldValue::Vector2(vector) => json!(vector),
        FieldValue::Vector3(vector) => json!(vector),
        FieldValue::Text(text) => json!(text),
        FieldValue::Bytes(bytes) => json!({ "hex": hex(bytes) }),
        other => panic!("the golden files have no {other:?}"),
    };
    fields.iter().map(|(name, field)| (name, value(field))).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn update(receiver: &Receiver, id: EntityId) -> Update {
    let entity = receiver.entity(id).unwrap();
    let mut rest = attributes(entity.attributes(), receiver.sender_name().unwrap());
    if entity.fields().iter().next().is_some() {
        rest.insert("fields".into(), fields(entity.fields()));
    }
    let (kind, floats) = match entity.state() {
        NetState::Body3(b) => {
            body_switches(b, &mut rest);
            ("body3", rows(&[&b.position, &b.rotation, &b.linear_velocity, &b.angular_velocity]))
        }
        NetState::Body2(b) => {
            body_switches(b, &mut rest);
            ("body2", rows(&[&b.position, &[b.rotation], &b.linear_velocity, &[b.angular_velocity]]))
        }
        NetState::Mover3(m) => {
            mover_switches(m, &mut rest);
            let real = m.velocity.as_ref().map_or(&[][..], |real| real);
            ("mover3", rows(&[&m.position, &m.rotation, real, &m.fall_velocity, &m.air_velocity]))
        }
        NetState::Mover2(m) => {
            mover_switches(m, &mut rest);
            let real = m.velocity.as_ref().map_or(&[][..], |real| real);
            ("mover2", rows(&[&m.position, &[m.rotation], real, &m.fall_velocity, &m.air_velocity]))
        }
        NetState::Empty => ("empty", Vec::new()),
        other => panic!("the golden files have no {other:?}"),
    };
    rest.retain(|_, value| !(value.is_null() || *value == false || *value == 0));
    Update(entity.name().into(), entity.captured_at().as_micros(), kind, floats, rest)
}

fn rows(rows: &[&[f32]]) -> Vec<Vec<f32>> {
    rows.iter().map(|row| row.to_vec()).collect()
}

fn body_switches<D: Dim>(body: &RigidBodyNetState<D>, rest: &mut Map<String, Value>) {
    let locks = body.locks.translation().into_iter().chain(body.locks.rotation());
    rest.insert("locks".into(), locks.rev().fold(0, |bits, lock| bits << 1 | u8::from(lock)).into());
    rest.insert("asleep".into(), body.asleep.into());
    rest.insert("kinematic".into(), body.kinematic.into());
}

fn mover_switches<D: Dim>(mover: &MoverNetState<D>, rest: &mut Map<String, Value>) {
    rest.insert("crouching".into(), mover.crouching.into());
}

fn attributes(attributes: &Attributes, sender: &str) -> Map<String, Value> {
    let all = json!({
        "owner": (attributes.owner != sender).then_some(&attributes.owner),
        "epoch": attributes.epoch,
        "holder": attributes.holder,
        "parent": attributes.parent,
        "teleports": attributes.teleports,
        "data": attributes.data.as_ref().map(payload),
        "input": attributes.input.as_ref().map(payload),
        "description": attributes.description.as_ref().map(payload),
        "room": room(attributes),
    });
    serde_json::from_value(all).unwrap()
}

pub fn payload(payload: &Payload) -> Value {
    match payload.as_json_text() {
        Some(text) => json!({ "json": text }),
        None => json!({ "hex": hex(payload.as_bytes()) }),
    }
}

/// Only the JSON format shows a room's record to the public.
fn room(attributes: &Attributes) -> Option<Value> {
    let item = Item::new("", 0, Timestamp::from_millis(0), NetState::Empty, attributes.clone());
    let mut text = Vec::new();
    write_state(&mut text, &[item], None, None).unwrap();
    let message: Value = serde_json::from_slice(&text).unwrap();
    message.pointer("/bare/0/room/json").map(|record| json!({ "json": record.to_string() }))
}
