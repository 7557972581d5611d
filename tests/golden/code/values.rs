//! What a receiver made of a packet, as a line of a values file. `README.md` describes the line.

use serde::Serialize;
use serde_json::{Map, Value, json};
use snapwire::json::{Item, write_state};
use snapwire::{
    Attributes, Dim, Entity, Event, MoverNetState, NetState, PacketKind, Payload, Receiver,
    RigidBodyNetState, Timestamp,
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
    let events = received.events().iter().map(|event| match event {
        Event::Spawned(id) => json!(["spawned", name(*id)]),
        Event::Removed { name, .. } => json!(["removed", name]),
        Event::Input { id, input, .. } => json!(["input", name(*id), input.as_ref().map(payload)]),
        Event::Restarted => json!(["restarted"]),
        other => panic!("version 1 has no {other:?}"),
    });
    let updates = received.updated().map(update).collect();
    serde_json::to_string(&Line { sequence: received.sequence(), events: events.collect(), updates }).unwrap()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn update(entity: Entity) -> Update {
    let mut rest = attributes(entity.attributes());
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
        other => panic!("version 1 has no {other:?}"),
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

fn attributes(attributes: &Attributes) -> Map<String, Value> {
    let all = json!({
        "owner": (attributes.owner != "host").then_some(&attributes.owner),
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

fn payload(payload: &Payload) -> Value {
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
