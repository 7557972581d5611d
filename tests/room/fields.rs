//! The game's own fields, through handovers, joins and saves.

use snapwire::fields::{Schema, Value};
use snapwire::room::{Event, RestoreError, Room, RoomConfig, RoomError, Spawn};
use snapwire::{Config, Payload, Profile, SendError, Timestamp};

use crate::net::{Net, Shape, at};

fn schema() -> Schema {
    serde_json::from_str(r#"{"health":{"int":[0,100]},"fuel":0.01,"label":"text","code":{"holder_only":1}}"#)
        .unwrap()
}

fn json(text: &str) -> Payload {
    Payload::from_json_text(text).unwrap()
}

/// Runs a test in each format, as a mesh and as a star. It is given a way to make empty networks.
fn with_fields(test: impl Fn(&dyn Fn() -> Net)) {
    for shape in Shape::ALL.into_iter().chain([Shape::MESH, Shape::STAR]) {
        println!("{shape:?}");
        test(&|| {
            let mut net = Net::new(shape);
            net.adjust_stream = Box::new(|stream| stream.with_nonce(1).with_fields(schema()));
            net
        });
    }
}

fn set(net: &mut Net, peer: &str, field: &str, value: Value) -> Result<(), RoomError> {
    net.call(peer, "box", |room, id| room.set_field(id, field, value))
}

#[track_caller]
fn assert_everywhere(net: &Net, expected: &str) {
    for peer in net.nodes.keys() {
        assert_eq!(net.entity(peer, "box").fields().to_json(), expected, "on {peer}");
    }
}

#[test]
fn fields_pass_to_the_next_owner_and_to_a_joiner() {
    with_fields(|network| {
        let mut net = network().with_box(&["a", "b", "c"]);
        set(&mut net, "a", "health", Value::Integer(80)).unwrap();
        set(&mut net, "a", "label", Value::Text("fragile")).unwrap();
        assert!(matches!(set(&mut net, "b", "health", Value::Integer(1)), Err(RoomError::NotOwner(_))));
        net.run(400);
        net.grab_to("b", "box", 2.0);
        net.run(400);
        assert_everywhere(&net, r#"{"health":80,"label":"fragile"}"#);

        set(&mut net, "b", "health", Value::Integer(79)).unwrap();
        net.call("b", "box", |room, id| room.unset_field(id, "label")).unwrap();
        net.run(400);
        net.crash("b");
        net.run(6000);
        net.join_with_box("d");
        net.run(2000);
        assert_everywhere(&net, r#"{"health":79}"#);
    });
}

#[test]
fn the_others_are_told_which_fields_changed() {
    with_fields(|network| {
        let mut net = network().with_box(&["a", "b", "c"]);
        net.grab_to("b", "box", 2.0);
        set(&mut net, "b", "fuel", Value::Float(1.0)).unwrap();
        net.run(400);
        ["a", "b", "c"].iter().for_each(|peer| drop(net.take_events(peer)));
        set(&mut net, "b", "health", Value::Integer(3)).unwrap();
        net.run(400);
        assert_eq!(net.take_events("b"), []);
        let [Event::Fields { id, changed, .. }] = net.take_events("c")[..] else { panic!() };
        assert_eq!((id, changed.indices().collect()), (net.id("c", "box"), vec![0]));
    });
}

#[test]
fn a_field_for_the_holder_stays_on_its_peer() {
    with_fields(|network| {
        let mut net = network().with_box(&["a", "b", "c"]);
        net.grab_to("b", "box", 2.0);
        set(&mut net, "b", "code", Value::Integer(4711)).unwrap();
        net.run(400);
        let codes =
            |net: &Net| ["a", "b", "c"].map(|peer| net.entity(peer, "box").fields().get("code").is_some());
        assert_eq!(codes(&net), [false, true, false]);
        assert!(!String::from_utf8_lossy(&net["b"].save()).contains("4711"));
        net.grab_to("c", "box", 3.0);
        net.run(400);
        assert_eq!(codes(&net), [false; 3]);
    });
}

#[test]
fn fields_are_saved_and_restored() {
    with_fields(|network| {
        let mut net = network();
        ["a", "b"].iter().for_each(|peer| net.join(peer));
        let object = json(r#"{"fuel":0.5,"mood":"calm"}"#);
        net.spawn("b", Spawn::persistent("box", at(0.0)).with_fields_and_data(object));
        set(&mut net, "b", "health", Value::Integer(9)).unwrap();
        net.run(1000);
        let saved = net["a"].save();

        let mut net = network();
        ["a", "b"].iter().for_each(|peer| net.join(peer));
        let now = net.now("b");
        net["b"].restore(now, &saved).unwrap();
        net.run(3000);
        assert_everywhere(&net, r#"{"health":9,"fuel":0.5}"#);
        assert_eq!(net.entity("a", "box").data(), Some(&json(r#"{"mood":"calm"}"#)));
        assert_eq!(net["a"].save(), saved);
    });
}

#[test]
fn a_save_from_before_the_schema_has_its_data_read_as_fields() {
    let save = |data| {
        let mut room = Room::new("a", &RoomConfig::default()).unwrap();
        room.spawn(Timestamp::ZERO, Spawn::persistent("box", at(0.0)).with_data(json(data))).unwrap();
        room.save()
    };
    let mut room = Room::new("a", &RoomConfig::mesh(Config::default().with_fields(schema()))).unwrap();
    let refusal = room.restore(Timestamp::ZERO, &save(r#"{"health":101}"#)).unwrap_err();
    assert!(
        matches!(refusal, RestoreError::Room(RoomError::Send(SendError::Field(error))) if error.field == "health")
    );
    room.restore(Timestamp::ZERO, &save(r#"{"health":100}"#)).unwrap();
    assert_eq!(room.find("box").unwrap().fields().get("health"), Some(Value::Integer(100)));
}

#[test]
fn a_bad_value_names_its_entity_and_field_and_changes_nothing() {
    with_fields(|network| {
        let mut net = network().with_box(&["a", "b"]);
        set(&mut net, "a", "health", Value::Integer(5)).unwrap();
        let error = set(&mut net, "a", "health", Value::Integer(-1)).unwrap_err();
        assert_eq!(error.to_string(), r#"entity "box": field "health" is out of range (the limit is 0)"#);
        assert!(net.call("a", "box", |room, id| room.set_data(id, Some(json("[]")))).is_err());
        net.run(400);
        assert_everywhere(&net, r#"{"health":5}"#);
    });
}

#[test]
fn a_replica_draws_a_steady_change_steadily_and_its_owner_the_latest() {
    with_fields(|network| {
        let (mut net, fuel) = (network().with_box(&["a", "b"]), schema().key::<f32>("fuel").unwrap());
        let (mut ticks, mut drawn) = (0u16, Vec::new());
        net.watch(4000, |net| {
            ticks += 1;
            if ticks % 3 == 0 {
                net.set("a", "box", at(f32::from(ticks) * 0.02).with_velocities([1.0, 0.0, 0.0], [0.0; 3]));
                set(net, "a", "fuel", Value::Integer(ticks.into())).unwrap();
                assert_eq!(net.entity("a", "box").fields().drawn(fuel), Some(ticks.into()));
            }
            drawn.extend(net.entity("b", "box").fields().drawn(fuel).filter(|_| ticks > 150));
        });
        assert!(
            drawn.len() > 40 && drawn.windows(2).all(|pair| (pair[1] - pair[0] - 1.0).abs() < 0.2),
            "{drawn:?}"
        );
    });
}

#[test]
fn a_peer_without_the_schema_refuses_a_stream_of_version_2() {
    let stream = Config::binary_v2(Profile::default());
    let mut ann = Room::new("ann", &RoomConfig::mesh(stream.clone().with_fields(schema()))).unwrap();
    let mut bob = Room::new("bob", &RoomConfig::mesh(stream)).unwrap();
    ann.add_peer("bob").unwrap();
    let (from_ann, (_, packet)) = (bob.add_peer("ann").unwrap(), ann.poll_transmit(Timestamp::ZERO).unwrap());
    let error = bob.receive(from_ann, Timestamp::ZERO, &packet).unwrap_err();
    assert_eq!(error.to_string(), r#"field "health" is declared in the stream, but not here"#);
}
