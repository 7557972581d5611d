//! What only version 2 does: carry the schema, and code each field by itself.

use fastrand::Rng;
use snapwire::fields::{Kind, Value};
use snapwire::{EntityId, Profile, ReceiveError, Receiver, Sender, Timestamp};

use super::*;
use crate::support::*;

fn parse(schema: &str) -> Schema {
    serde_json::from_str(schema).unwrap()
}

#[test]
fn a_receiver_without_a_schema_adopts_that_of_each_stream() {
    let mut pair = Pair::new(&Config::default());
    for text in
        [EVERY_KIND, r#"{"fuel":0.123456789012345,"low":{"int":[-9007199254740991,-5]},"big":1000000000}"#]
    {
        pair.sender =
            Sender::new("host", &Config::binary_v2(Profile::default()).with_fields(parse(text))).unwrap();
        pair.peer = pair.sender.add_peer().unwrap();
        let entity = pair.spawn("a", standing(0.0));
        pair.sender.set_field(entity, "fuel", Value::Float(0.0)).unwrap();
        pair.settle();
        assert_eq!(serde_json::to_string(&pair.receiver.schema()).unwrap(), text);
        assert_eq!(replica(&pair).get(parse(text).key::<f32>("fuel").unwrap()), Some(0.0));
    }
}

#[test]
fn a_different_schema_is_refused_by_the_name_of_the_field() {
    for (theirs, reason) in [
        (r#"{"a":1,"b":0.5}"#, r#"field "b" is 0.5 in the stream, but 0.1 here"#),
        (
            r#"{"a":1,"b":{"holder_only":0.1}}"#,
            r#"field "b" is {"holder_only":0.1} in the stream, but 0.1 here"#,
        ),
        (r#"{"a":1}"#, r#"field "b" is declared here, but not in the stream"#),
        ("{}", r#"field "a" is declared here, but not in the stream"#),
        (r#"{"a":1,"c":1,"b":0.1}"#, r#"field "c" is declared in the stream, but not here"#),
        (r#"{"b":0.1,"a":1}"#, r#"field "a" is declared in another place in the stream than here"#),
    ] {
        let mut pair = Pair::new(&version_2().with_fields(parse(theirs)));
        let mut receiver = Receiver::new(&version_2().with_fields(parse(r#"{"a":1,"b":0.1}"#))).unwrap();
        let entity = pair.sender.spawn("a").unwrap();
        let packet = pair.packet_of(entity, standing(0.0));
        let error = receiver.receive(pair.now, &packet).unwrap_err();
        assert!(matches!(error, ReceiveError::Schema(_)) && receiver.entities().next().is_none());
        assert_eq!(error.to_string(), reason);
    }
}

#[test]
fn a_schema_has_to_fit_an_opening_packet() {
    let mut accepted = 0;
    for count in (8..=64).step_by(8) {
        let mut schema = Schema::new();
        (0..count).for_each(|index| {
            _ = schema.add::<f32>(&format!("{index:030}"), Kind::Float { step: 0.1 }).unwrap()
        });
        let config = version_2().with_fields(schema);
        if let Err(error) = Sender::new("host", &config) {
            assert_eq!(error.name, "fields");
            continue;
        }
        let mut pair = Pair::new(&config);
        pair.spawn("a", moving(0.0));
        pair.settle();
        assert!(pair.sent.iter().all(|&(_, bytes)| bytes <= 1200));
        accepted = count;
    }
    assert!((16..40).contains(&accepted), "{accepted}");
}

/// The bits that each update of 50 moving entities takes, once the stream has found its feet.
fn bits_per_update(config: &Config, mut change: impl FnMut(&mut Sender, EntityId, u32)) -> f32 {
    let mut pair = Pair::over(config, &network(50, 0, 0.0), 1);
    let entities = pair.spawn_many(50);
    for tick in 0..500 {
        if tick == 300 {
            pair.sent.clear();
        }
        for &entity in &entities {
            pair.set(entity, moving(pair.seconds()));
            change(&mut pair.sender, entity, tick);
        }
        pair.step();
    }
    (8 * pair.bytes_sent()) as f32 / (200.0 * 50.0)
}

#[test]
fn a_field_costs_what_its_changes_do() {
    let bare = bits_per_update(&version_2(), |_, _, _| {});
    let cost = |change: &mut dyn FnMut(&mut Sender, EntityId, u32)| {
        bits_per_update(&version_2().with_fields(schema()), |sender, entity, tick| {
            if tick == 0 {
                let object =
                    json(r#"{"alive":true,"health":3,"score":123456,"title":"a rather long title"}"#);
                sender.set_fields_and_data(entity, object.as_ref()).unwrap();
            }
            change(sender, entity, tick);
        }) - bare
    };
    let unchanged = cost(&mut |_, _, _| {});
    assert!(unchanged < 0.5, "{unchanged}");
    // Each turn of the angle passes from π to −π, which must not cost more than any other step.
    let counting = cost(&mut |sender, entity, tick| {
        sender.set_field(entity, "aim", Value::Float(3.0 + 0.001 * f64::from(tick % 1000) - 0.25)).unwrap();
    });
    assert!(counting < 10.0, "{counting}");
    let rng = &mut Rng::with_seed(1);
    let three_values = cost(&mut |sender, entity, _| {
        sender.set_field(entity, "score", Value::Integer(30_000 * rng.i64(-1..=1))).unwrap();
    });
    assert!(three_values < 7.0, "{three_values}");
}

#[test]
fn a_damaged_packet_is_turned_away_and_leaves_no_wrong_field() {
    let rng = &mut Rng::with_seed(1);
    let (mut pair, entity) = Pair::with_entity(&version_2().with_fields(schema()), standing(0.0));
    for _ in 0..300 {
        chaos::change_a_field(rng, &mut pair.sender, entity);
        let before = replica(&pair).to_json();
        for packet in pair.transmit() {
            let mut damaged = packet.to_vec();
            damaged[rng.usize(..packet.len())] ^= 1 << rng.u8(..8);
            let _ = pair.receiver.receive(pair.now, &damaged);
            assert_eq!(replica(&pair).to_json(), before);
            pair.deliver(&packet);
        }
        pair.acknowledge();
    }
    assert!(replica(&pair).iter().count() > 5);
}

#[test]
fn fields_count_towards_a_receivers_memory() {
    let mut pair = Pair::new(&version_2().with_fields(schema()).with_congestion_control(false));
    pair.receiver = Receiver::new(&version_2().with_max_bytes_per_peer(1 << 17)).unwrap();
    let entities = pair.spawn_many(20);
    let refusal = (0..200).find_map(|tick| {
        let title = format!("{tick:0200}");
        entities
            .iter()
            .for_each(|&entity| pair.sender.set_field(entity, "title", Value::Text(&title)).unwrap());
        pair.transmit().iter().find_map(|packet| pair.receiver.receive(pair.now, packet).err())
    });
    assert_eq!(refusal, Some(ReceiveError::TooManyBytes(1 << 17)));
}

/// The sender has not heard of the overtaken packets, so it goes on building on the value from before them.
#[test]
fn a_baseline_outlasts_any_number_of_overtaken_changes() {
    for overtaken in 1..25 {
        let config = version_2().with_fields(parse(r#"{"count":{"int":[0,1000]}}"#));
        let count = config.fields().unwrap().key::<i64>("count").unwrap();
        let (mut sender, mut receiver) =
            (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
        let (peer, entity) = (sender.add_peer().unwrap(), sender.spawn("a").unwrap());
        let mut held = Vec::new();
        for tick in 0..overtaken + 8 {
            let (now, is_overtaking) = (Timestamp::from_millis(10 * tick), tick == overtaken + 1);
            match is_overtaking {
                true => _ = sender.spawn("b").unwrap(),
                false => sender.set_field(entity, count, tick).unwrap(),
            }
            for (_, packet) in std::iter::from_fn(|| sender.poll_transmit(now)) {
                match (1..=overtaken).contains(&tick) {
                    true => held.push(packet),
                    false => _ = receiver.receive(now, &packet).unwrap(),
                }
            }
            if tick == 0 || is_overtaking {
                while let Some(reply) = receiver.poll_transmit(now) {
                    sender.receive(peer, now, &reply).unwrap();
                }
                held.drain(..).for_each(|packet| _ = receiver.receive(now, &packet).unwrap());
            }
        }
        assert_eq!(receiver.find("a").unwrap().fields().get(count), Some(overtaken + 7));
    }
}
