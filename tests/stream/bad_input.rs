//! Mismatched peers, forged counters and bad settings.

use serde_json::{Value, json};
use snapwire::{
    Bytes, Config, Format, PacketError, PacketKind, Profile, ReceiveError, Receiver, SendError, Sender,
    Timestamp, VelocityPrecision,
};

use crate::support::*;

fn opening(config: &Config) -> Bytes {
    let mut pair = Pair::new(config);
    let entity = pair.sender.spawn("a").unwrap();
    pair.packet_of(entity, standing(1.0))
}

fn refusal(config: &Config, packet: &[u8]) -> ReceiveError {
    let mut receiver = Receiver::new(config).unwrap();
    let error = receiver.receive(Timestamp::ZERO, packet).unwrap_err();
    assert_eq!((receiver.entities().count(), receiver.stats().refused), (0, 1));
    error
}

#[test]
fn another_version_is_named() {
    in_both_versions(|config| {
        // Whatever else changes, the version has to stay in the second byte.
        let mut packet = opening(&config).to_vec();
        packet[1] = 99;
        let error = refusal(&config, &packet);
        assert_eq!(error, PacketError::Version(99).into());
        assert!(error.to_string().contains("version 99"));
    });
}

#[test]
fn another_profile_is_named() {
    let theirs = Profile::new(0.25, 0.001, VelocityPrecision::Half, VelocityPrecision::Omitted).unwrap();
    for config in versions(theirs) {
        let message = refusal(&Config::default(), &opening(&config)).to_string();
        assert!(message.contains(&theirs.to_string()) && message.contains(&Profile::default().to_string()));
    }
}

#[test]
fn another_format_is_named() {
    in_both_versions(|binary| {
        let json = Config::json();
        assert_eq!(refusal(&binary, &opening(&json)), ReceiveError::WrongFormat(binary.format()));
        assert_eq!(refusal(&json, &opening(&binary)), ReceiveError::WrongFormat(Format::Json));
    });
}

#[test]
fn empty_oversized_and_misdirected_packets_are_refused() {
    in_every_format(|config| {
        refusal(&config, &[]);
        assert_eq!(refusal(&config, &vec![b' '; 65_536]), ReceiveError::TooLong(65_536));
        let mut pair = Pair::new(&config);
        let state = opening(&config);
        assert_eq!(pair.sender.receive(pair.peer, pair.now, &state), Err(ReceiveError::WrongRecipient));
        pair.deliver(&state);
        let replies = pair.replies();
        assert_eq!(replies.len(), 2);
        replies.iter().for_each(|reply| assert_eq!(refusal(&config, reply), ReceiveError::WrongRecipient));
    });
}

#[test]
fn an_ack_for_an_unsent_packet_is_refused_and_the_stream_goes_on() {
    in_every_format(|config| {
        // A twin with the same nonce is further along the same stream.
        let (mut twin, entity) = Pair::with_entity(&config, moving(0.0));
        twin.run(1.0, |twin| twin.set(entity, moving(twin.seconds())));
        let packet = twin.packet_of(entity, moving(5.0));
        twin.deliver(&packet);

        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        let error = pair.sender.receive(pair.peer, pair.now, &twin.replies()[0]).unwrap_err();
        assert!(matches!(error, ReceiveError::NeverSent(_)));
        pair.set(entity, moving(2.0));
        pair.settle();
        assert_eq!((pair.x("a"), &pair.seen[..]), (2.0, &[][..]));
    });
}

#[test]
fn a_false_ack_for_a_lost_packet_stalls_an_idle_stream_for_only_a_second() {
    in_both_versions(|config| {
        let [(mut pair, entity), (mut twin, twin_entity)] =
            [(); 2].map(|()| Pair::with_entity(&config, standing(0.0)));
        pair.packet_of(entity, standing(1.0));
        let packet = twin.packet_of(twin_entity, standing(1.0));
        twin.deliver(&packet);
        pair.deliver_replies(&twin.replies());
        assert!(pair.sender.is_delivered(pair.peer, entity));
        pair.wait(1.5);
        assert_eq!(pair.x("a"), 1.0);
    });
}

#[test]
fn extreme_clocks_leave_later_packets_working() {
    in_every_format(|config| {
        let config = config.with_budget(20_000).with_send_rate(60.0).with_tolerance(0.1, 0.1);
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        pair.wait(1.0);
        let resume = pair.now;
        for (x, micros) in [(1.0, i64::MAX), (2.0, 0), (3.0, i64::MIN), (4.0, i64::MAX)] {
            pair.now = Timestamp::from_micros(micros);
            let captured_at = Timestamp::from_micros(micros.clamp(-(1 << 52), 1 << 52));
            pair.sender.set_state(entity, captured_at, moving(x)).unwrap();
            pair.transmit().iter().for_each(|packet| _ = pair.deliver(packet));
            pair.acknowledge();
            pair.context("a");
        }
        pair.now = resume;
        pair.set(entity, moving(4.01));
        pair.wait(5.0);
        assert_eq!(pair.x("a"), 4.01);
        assert!(pair.context("a").age.abs_diff(ms(5000)) < ms(50));
    });
}

#[test]
fn forged_json_counters_leave_later_packets_working() {
    let forgeries: [fn(&mut Value); 6] = [
        |message| message["n"] = json!(0),
        |message| message["n"] = json!(20_000),
        |message| message["n"] = json!(u64::MAX),
        |message| {
            (message["n"], message["sw"]) = (json!(u64::MAX), json!({"id": 5, "ts": 0, "open": true}));
        },
        |message| {
            message["items"][0]["seq"] = json!(u64::MAX);
            message.as_object_mut().unwrap().remove("sw");
        },
        |message| message["sw"]["ts"] = json!(4e12),
    ];
    for (index, forge) in forgeries.into_iter().enumerate() {
        let (mut pair, entity) = Pair::with_entity(&Config::json(), moving(0.0));
        let mut message = serde_json::from_slice(&pair.packet_of(entity, moving(1.0))).unwrap();
        forge(&mut message);
        for _ in 0..2 {
            pair.receiver.receive(pair.now, message.to_string().as_bytes()).ok();
        }
        pair.receiver.stats();
        for x in 2..20u8 {
            pair.set(entity, moving(x.into()));
            pair.transmit().iter().for_each(|packet| _ = pair.deliver(packet));
            for reply in pair.replies() {
                pair.sender.receive(pair.peer, pair.now, &reply).ok();
            }
        }
        assert_eq!(pair.x("a"), 19.0, "forgery {index}");
    }
}

#[test]
fn a_packet_too_far_ahead_is_named_and_the_stream_starts_over() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_congestion_control(false), moving(0.0));
        for lost in 0..1 << 15 {
            pair.packet_of(entity, moving((lost % 2) as f32 + 1.0));
        }
        let packet = pair.packet_of(entity, standing(3.0));
        let error = pair.receiver.receive(pair.now, &packet).unwrap_err();
        assert!(matches!(error, ReceiveError::TooFarAhead(number) if number > 1 << 15), "{error}");
        assert_eq!(pair.x("a"), 0.0);
        pair.acknowledge();
        pair.settle();
        assert_eq!(pair.x("a"), 3.0);
    });
}

#[test]
fn a_flood_of_pings_is_not_answered_in_kind() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        pair.spawn("a", standing(1.0));
        let first = pair.transmit();
        pair.deliver(&first[0]);
        let replies = pair.replies();
        (0..1000).for_each(|_| pair.deliver_replies(&replies));
        let answers = pair.transmit();
        assert!((1..=4).contains(&answers.len()));
        assert!(answers.iter().all(|answer| pair.deliver(answer) == PacketKind::Pong));
    });
}

#[test]
fn bad_settings_are_refused_by_name() {
    let config = Config::default;
    for (name, config) in [
        ("mtu", config().with_mtu(399)),
        ("mtu", config().with_mtu(65_536)),
        ("send_rate", config().with_send_rate(0.0)),
        ("send_rate", config().with_send_rate(f32::NAN)),
        ("budget", config().with_budget(799)),
        ("tolerance distance", config().with_tolerance(-1.0, 0.0)),
        ("tolerance angle", config().with_tolerance(0.0, f32::INFINITY)),
        ("max_entities", config().with_max_entities(0)),
        ("max_peers", config().with_max_peers(0)),
    ] {
        assert_eq!(Sender::new("host", &config).unwrap_err().name, name);
        assert_eq!(Receiver::new(&config).unwrap_err().name, name);
    }
    assert_eq!(Sender::new(&"x".repeat(256), &config()).unwrap_err().name, "name");
    let (mut pair, entity) = Pair::with_entity(&config(), standing(0.0));
    for priority in [0.0, -1.0, f32::NAN] {
        assert!(pair.sender.set_priority(entity, priority).unwrap_err().to_string().starts_with("priority"));
    }
}

#[test]
fn settings_that_leave_no_room_for_any_entity_are_refused_by_name() {
    assert_eq!(Sender::new("host", &Config::json().with_mtu(400)).unwrap_err().name, "mtu");
    assert_eq!(Sender::new("host", &Config::json().with_budget(800)).unwrap_err().name, "budget");
    for config in [
        Config::default().with_mtu(400).with_budget(800),
        version_2().with_mtu(400).with_budget(800),
        Config::json().with_mtu(700).with_budget(1400),
    ] {
        assert_eq!(Pair::with_entity(&config, standing(1.0)).0.x("a"), 1.0);
    }
}

#[test]
fn limits_on_entities_and_peers_are_named() {
    in_every_format(|config| {
        let small = config.clone().with_max_entities(2).with_max_peers(1);
        let mut pair = Pair::new(&small);
        pair.spawn_many(2);
        assert_eq!(pair.sender.spawn("0"), Err(SendError::NameTaken("0".into())));
        assert_eq!(pair.sender.spawn("2"), Err(SendError::TooManyEntities(2)));
        assert_eq!(pair.sender.add_peer(), Err(SendError::TooManyPeers(1)));
        assert!(pair.sender.spawn(&"x".repeat(256)).unwrap_err().to_string().contains("limit of 255"));

        let mut large = Pair::new(&config);
        large.spawn_many(3);
        assert!(refusal(&small, &large.transmit()[0]).to_string().contains("limit of 2 entities"));
    });
}
