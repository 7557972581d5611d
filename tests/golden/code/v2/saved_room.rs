//! A saved room whose entities have fields.

use std::fs;

use serde_json::{Value, json};
use snapwire::room::{Room, RoomConfig, Spawn};
use snapwire::{Config, D2, Payload, Profile, RigidBodyNetState, Timestamp};

use super::{lines, scenes, stem};
use crate::make::create;
use crate::{path, values};

pub const NAME: &str = "saved-room";

fn room() -> Room {
    let stream = Config::binary_v2(Profile::default()).with_fields(scenes::schema()).with_nonce(1);
    Room::new("a", &RoomConfig::mesh(stream)).unwrap()
}

/// A line for each entity that the saved room restores, by name.
fn restored() -> Vec<Value> {
    let mut room = room();
    room.restore(Timestamp::ZERO, &fs::read(path(&(stem(NAME) + ".swrm"))).unwrap()).unwrap();
    while room.poll_event(Timestamp::from_millis(1000)).is_some() {}
    let mut entities: Vec<_> = room.entities().collect();
    entities.sort_by_key(|entity| entity.name());
    let line = |entity: snapwire::room::Entity| {
        let (fields, data) = (values::fields(entity.fields()), entity.data().map(values::payload));
        json!({"name": entity.name(), "fields": fields, "data": data})
    };
    entities.into_iter().map(line).collect()
}

/// Writes the saved room, and returns its values.
pub fn make() -> Vec<Value> {
    let mut room = room();
    for (name, ticks, has_data) in [("hero", 12, true), ("pet", 1, false), ("rock", 0, true)] {
        let spawn = Spawn::persistent(name, RigidBodyNetState::<D2>::new([1.0, 2.0], 0.0));
        let id = room.spawn(Timestamp::ZERO, spawn).unwrap();
        room.set_data(id, has_data.then(|| Payload::from_json_text(r#"{"skin":"red"}"#).unwrap())).unwrap();
        for tick in 0..ticks {
            scenes::set_fields(tick, |name, value| room.set_field(id, name, value).unwrap());
        }
    }
    create(&(stem(NAME) + ".swrm"), &room.save());
    restored()
}

#[test]
fn the_saved_room_restores_its_committed_fields() {
    assert_eq!(restored(), lines(NAME));
}
