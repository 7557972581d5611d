//! Limits, and settings and values that are refused.

use snapwire::room::{Room, RoomConfig, RoomError, Spawn};
use snapwire::{Config, Payload, Recipient, Timestamp};

use crate::net::{Net, Shape, Wire, at, in_both_versions, in_every_shape, ms};

#[test]
fn a_bad_setting_is_refused_by_name() {
    let mesh = RoomConfig::default;
    for (setting, name, config) in [
        ("name", "", mesh()),
        ("name", "say \"hi\"", mesh()),
        ("relay", "a", RoomConfig::star(Config::default(), "x".repeat(65))),
        ("authority", "a", mesh().with_authority("")),
        ("timeout", "a", mesh().with_timeout(ms(0))),
        ("max_peers", "a", mesh().with_max_peers(17)),
        ("max_entities", "a", mesh().with_max_entities(usize::MAX)),
        ("max_removals", "a", mesh().with_max_removals(0)),
        ("mtu", "a", RoomConfig::mesh(Config::json().with_mtu(400))),
    ] {
        assert_eq!(Room::new(name, &config).unwrap_err().name, setting);
    }
    let largest = RoomConfig::star(Config::default(), "a").with_max_peers(1024);
    Room::new("a", &largest.with_max_entities(1 << 18).with_max_removals(1 << 18)).unwrap();
}

#[test]
fn a_mesh_takes_sixteen_peers() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a"]);
        (1..16).for_each(|n| net.join_with_box(&format!("p{n}")));
        net.run(300);
        net.grab_to("p9", "box", 9.0);
        net.run(300);
        net.assert_owner("box", "p9");
        assert_eq!(net["a"].add_peer("p16"), Err(RoomError::TooManyPeers(16)));
        let peer = net["a"].find_peer("p1").unwrap();
        net["a"].remove_peer(peer).unwrap();
        net["a"].add_peer("p16").unwrap();
        assert_eq!(net["a"].remove_peer(peer), Err(RoomError::UnknownPeer));
        assert_eq!(net["a"].receive(peer, Timestamp::ZERO, &[0]), Err(RoomError::UnknownPeer));
    });
}

#[test]
fn bad_names_and_handles_are_refused() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::star(wire)).with_box(&["a", "b"]);
        let now = net.now("b");
        assert_eq!(net["b"].add_peer("c"), Err(RoomError::NotTheRelay("a".into())));
        assert_eq!(net["a"].add_peer("b"), Err(RoomError::NameTaken("b".into())));
        assert_eq!(
            net["b"].spawn(now, Spawn::transient("box", at(0.0))),
            Err(RoomError::NameTaken("box".into()))
        );
        for name in [String::new(), "$gone:0:box".to_owned(), "x".repeat(201)] {
            assert!(matches!(
                net["b"].spawn(now, Spawn::scene(name, at(0.0))),
                Err(RoomError::BadName { .. })
            ));
        }
        let old = net.id("b", "box");
        net["b"].remove(old).unwrap();
        net.spawn("b", Spawn::persistent("next", at(0.0)));
        assert_eq!(net["b"].grab(old), Err(RoomError::UnknownEntity));
    });
}

#[test]
fn a_value_that_cannot_be_sent_is_refused_and_changes_nothing() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        let (now, id) = (net.now("a"), net.id("a", "box"));
        let huge = Payload::from_bytes(vec![7; 2568]).unwrap();
        let error = net["a"].set_state(id, now, at(f32::NAN)).unwrap_err().to_string();
        assert!(error.contains("\"box\"") && error.contains("position"), "{error}");
        assert!(net["a"].set_priority(id, f32::NAN).is_err());
        // Version 2 sends any payload, in fragments.
        if shape.wire != Wire::Version2 {
            assert!(net["a"].set_data(id, Some(huge.clone())).is_err());
            assert!(net["a"].spawn(now, Spawn::persistent("big", at(0.0)).with_description(huge)).is_err());
        }
        net.run(300);
        net.assert_at("box", 0.0);
        net.assert_absent("big");
        assert_eq!(net.entity("b", "box").data(), None);
    });
}

#[test]
fn whatever_one_peer_can_spawn_a_peer_with_the_longest_name_can_grab() {
    in_every_shape(|shape| {
        let longest = "z".repeat(64);
        let mut net = Net::new(shape).with_box(&["a", &longest]);
        let now = net.now("a");
        let with_bytes =
            |n| Spawn::persistent("big", at(0.0)).with_description(Payload::from_bytes(vec![7; n]).unwrap());
        let most = (0..1200).rev().find(|&n| net["a"].spawn(now, with_bytes(n)).is_ok()).unwrap();
        println!("a description of {most} bytes fits");
        net.run(300);
        net.grab_to(&longest, "big", 1.0);
        net.call(&longest, "big", |room, id| room.set_locked(id, true)).unwrap();
        net.run(300);
        net.assert_owner("big", &longest);
    });
}

#[test]
fn entities_past_the_limit_are_refused_until_there_is_space() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape);
        net.adjust = Box::new(|config| config.with_max_entities(3));
        let mut net = net.with_box(&["a", "b"]);
        for (peer, name) in [("a", "a1"), ("a", "a2"), ("b", "b1"), ("b", "b2")] {
            net.spawn(peer, Spawn::persistent(name, at(0.0)));
        }
        let (now, full) = (net.now("a"), RoomError::TooManyEntities(3));
        assert_eq!(net["a"].spawn(now, Spawn::persistent("a3", at(0.0))), Err(full.clone()));
        net.watch(1000, |net| assert_eq!(net["a"].stats().entities, 3));
        assert!(net.nodes["a"].errors.contains(&full) && net["a"].stats().refused >= 2);

        net.call("a", "a1", Room::remove).unwrap();
        net.call("b", "b1", Room::remove).unwrap();
        net.run(1000);
        net.assert_owner("a2", "a");
        net.assert_owner("b2", "b");
    });
}

#[test]
fn removals_past_the_limit_are_refused_until_old_ones_are_forgotten() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape);
        net.adjust = Box::new(|config| config.with_max_removals(4).with_timeout(ms(1000)));
        let mut net = net.with_box(&["a", "b"]);
        for round in 0..2 {
            for peer in ["a", "a", "a", "b", "b", "b"] {
                let shot = net.spawn(peer, Spawn::transient("shot", at(0.0)));
                net[peer].remove(shot).unwrap();
            }
            net.watch(1000, |net| assert!(net["a"].stats().removals <= 4));
            let full = RoomError::TooManyRemovals(4);
            assert!(net.node("a").errors.drain(..).any(|error| error == full), "round {round}");
            assert_eq!(net.call("a", "box", Room::remove), Err(full));
            net.assert_owner("box", "a");
            net.run(50_000);
            assert_eq!((net["a"].stats().removals, net["b"].stats().removals), (0, 0));
        }
    });
}

#[test]
fn events_that_are_never_polled_do_not_pile_up() {
    let mut room = Room::new("a", &RoomConfig::default()).unwrap();
    let id = room.spawn(Timestamp::ZERO, Spawn::persistent("box", at(0.0))).unwrap();
    for _ in 0..10_000 {
        room.grab(id).and_then(|()| room.release(id)).unwrap();
    }
    assert_eq!(std::iter::from_fn(|| room.poll_event(Timestamp::ZERO)).count(), 3);
}

#[test]
fn the_applications_own_packets_are_left_to_it() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        let (now, peer) = (net.now("a"), net["a"].find_peer("b").unwrap());
        assert_eq!(net["a"].receive(peer, now, br#"{"t":"chat","text":"hi"}"#), Ok(Recipient::Application));
    });
}
