//! Saving a room, and restoring it.

use serde_json::{Value, json};
use snapwire::room::{Entity, Event, RestoreError, Room, RoomConfig, RoomError, Spawn};
use snapwire::{NetState, Payload, Timestamp};

use crate::net::{Net, Shape, at, in_every_shape};

const GOLDEN: &[u8] = include_bytes!("../golden/room-v1.swrm");

/// The box has moved to 5, a vase is gone, a ball rides on the box, and a hat on an avatar.
fn played_room(shape: Shape) -> Net {
    let mut net = Net::new(shape).with_box(&["a", "b"]);
    let vase = net.spawn("a", Spawn::scene("vase", at(0.0)));
    net["a"].remove(vase).unwrap();
    net.grab_to("b", "box", 5.0);
    net.spawn("b", Spawn::transient("avatar", at(20.0)));
    for (child, parent) in [("ball", "box"), ("hat", "avatar")] {
        let id = net.spawn(
            "b",
            Spawn::persistent(child, at(0.0)).with_description(Payload::from_json(child).unwrap()),
        );
        let (now, parent) = (net.now("b"), net.id("b", parent));
        net["b"].attach(id, now, parent, at(1.0)).unwrap();
    }
    net.run(300);
    net
}

fn restore(net: &mut Net, peer: &str, saved: &[u8]) {
    let now = net.now(peer);
    net[peer].restore(now, saved).unwrap();
}

fn restored(saved: &[u8], config: &RoomConfig) -> Result<Room, RestoreError> {
    let mut room = Room::new("a", config).unwrap();
    let outcome = room.restore(Timestamp::ZERO, saved);
    assert!(outcome.is_ok() || room.stats() == Default::default(), "a refusal changed the room");
    outcome.map(|()| room)
}

#[test]
fn a_room_outlives_its_last_peer() {
    in_every_shape(|shape| {
        let saved = played_room(shape)["a"].save();
        for restorers in [&["a"][..], &["a", "0"]] {
            // Whoever has only the scene must not claim it, though its name would win a tie.
            let mut net = Net::new(shape);
            ["a", "0", "c"].iter().for_each(|peer| net.join_with_box(peer));
            restorers.iter().for_each(|peer| restore(&mut net, peer, &saved));
            assert_eq!(net["a"].save(), saved);
            net.spawn("c", Spawn::scene("vase", at(0.0)));
            net.watch(3000, |net| assert!(net.x("c", "box").is_none_or(|x| x == 5.0)));

            [("box", 5.0), ("ball", 6.0), ("hat", 21.0)].iter().for_each(|&(name, x)| net.assert_at(name, x));
            ["vase", "avatar"].iter().for_each(|name| net.assert_absent(name));
            let ball = net.entity("c", "ball");
            assert!(ball.attachment().is_some() && !net.entity("c", "box").is_held());
            assert_eq!(ball.description().and_then(Payload::as_json_text), Some("\"ball\""));
            assert!(net.nodes["a"].events.contains(&Event::Spawned(net.id("a", "ball"))));
        }
    });
}

#[test]
fn a_live_room_wins_over_a_joiners_saved_one() {
    in_every_shape(|shape| {
        let mut net = played_room(shape);
        let saved = net["a"].save();
        net.set("b", "box", at(9.0));
        net.join_with_box("0");
        restore(&mut net, "0", &saved);
        net.run(3000);
        net.assert_owner("box", "b");
        net.assert_at("box", 9.0);
    });
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused_with_its_reason() {
    let refusal = |saved: &[u8]| restored(saved, &RoomConfig::default()).unwrap_err();
    for place in 0..GOLDEN.len() {
        let mut damaged = GOLDEN.to_vec();
        damaged[place] ^= 1 << (place % 8);
        match (place, refusal(&damaged), refusal(&GOLDEN[..place])) {
            (0..4, RestoreError::NotASavedRoom, RestoreError::NotASavedRoom)
            | (4..8, RestoreError::Version(_), RestoreError::Length { .. })
            | (8..16, RestoreError::Length { .. }, RestoreError::Length { .. })
            | (16.., RestoreError::Checksum, RestoreError::Length { .. }) => {}
            other => panic!("{other:?}"),
        }
    }
    let message =
        format!("the saved room should be {} bytes long, but is {}", GOLDEN.len(), GOLDEN.len() + 1);
    assert_eq!(refusal(&[GOLDEN, b"\n"].concat()).to_string(), message);
}

#[test]
fn nonsense_under_a_good_checksum_is_refused_by_line() {
    let item = |id: &str, more: &str| {
        format!(
            r#"{{"t":"state","items":[],"bare":[{{"id":"{id}","owner":"","epoch":0,"seq":0,"ts":0{more}}}]}}"#
        )
    };
    for (second_line, reason) in [
        ("{".to_owned(), ""),
        (r#"{"t":"ping","t0":1}"#.to_owned(), "not a state message"),
        (r#"{"t":"state","items":[]}"#.to_owned(), "0 items"),
        (item("score", ""), "earlier line"),
        (item("$to:a", ""), "neither an entity nor a removal"),
        (item("hat", r#","room":{"json":{"birth":-1}}"#), "\"room\" of \"hat\""),
    ] {
        let body = format!("{}\n{second_line}\n", item("score", ""));
        let header = [b"SWRM\x01\0\0\0", &(body.len() as u64 + 20).to_le_bytes()[..]].concat();
        let checksum = crc32fast::hash(&[&header, body.as_bytes()].concat());
        let saved = [&header, &checksum.to_le_bytes()[..], body.as_bytes()].concat();
        let error = restored(&saved, &RoomConfig::default()).unwrap_err().to_string();
        assert!(error.starts_with("line 2 ") && error.contains(reason), "{error}");
    }
}

#[test]
fn a_saved_room_beyond_the_limits_is_refused_whole() {
    let refusal = |config| restored(GOLDEN, &config).unwrap_err();
    assert_eq!(refusal(RoomConfig::default().with_max_entities(2)), RoomError::TooManyEntities(2).into());
    assert_eq!(refusal(RoomConfig::default().with_max_removals(1)), RoomError::TooManyRemovals(1).into());
}

fn describe(room: &Room, entity: Entity<'_>) -> Value {
    let payload = |payload: Option<&Payload>| {
        payload.map(|it| {
            if it.as_json_text().is_some() {
                json!({"json": it.to_json::<Value>().unwrap()})
            } else {
                json!({"bytes": it.as_bytes()})
            }
        })
    };
    let state = match entity.attachment().map_or(entity.state().unwrap(), |(_, relative)| relative) {
        NetState::Body3(it) => {
            json!({"body3": [it.position, it.rotation, it.linear_velocity, it.angular_velocity], "asleep": it.asleep})
        }
        NetState::Body2(it) => json!({
            "body2": [it.position, it.rotation, it.linear_velocity, it.angular_velocity],
            "locks": [it.locks.translation(), it.locks.rotation()],
        }),
        NetState::Mover2(it) => {
            json!({"mover2": [it.position, it.rotation, it.velocity], "crouching": it.crouching})
        }
        _ => Value::Null,
    };
    json!({
        "state": state,
        "parent": entity.attachment().map(|(parent, _)| room.entity(parent).unwrap().name()),
        "kinematic": entity.is_kinematic(),
        "description": payload(entity.description()),
        "data": payload(entity.data()),
    })
}

#[test]
fn the_golden_room_decodes_to_its_committed_values() {
    let mut room = restored(GOLDEN, &RoomConfig::default()).unwrap();
    let vase = room.spawn(Timestamp::ZERO, Spawn::scene("vase", at(0.0))).unwrap();
    while room.poll_event(Timestamp::from_millis(1000)).is_some() {}
    assert!(room.entity(vase).is_none());
    let entities: serde_json::Map<_, _> =
        room.entities().map(|it| (it.name().to_owned(), describe(&room, it))).collect();
    let expected: Value = serde_json::from_str(include_str!("../golden/room-v1.json")).unwrap();
    assert_eq!(json!({"entities": entities, "removals": room.stats().removals}), expected);
}

#[test]
fn todays_writer_gives_the_golden_bytes() {
    assert_eq!(
        restored(GOLDEN, &RoomConfig::default()).unwrap().save().escape_ascii().to_string(),
        GOLDEN.escape_ascii().to_string()
    );
}
