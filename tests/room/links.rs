//! Rooms on thin links, with strangers, and in loops that sleep.

use snapwire::limits::MAX_PAYLOAD_BYTES;
use snapwire::link::Conditions;
use snapwire::room::{Room, RoomConfig, RoomError, Spawn};
use snapwire::{ReceiveError, Sender, Timestamp};

use crate::net::{Net, Shape, Wire, at, in_both_versions, in_every_shape, ms};

#[test]
fn a_thin_link_with_a_deep_queue_keeps_every_body_fresh_and_every_peer_present() {
    in_every_shape(|shape| {
        let link = Conditions::default().with_delay(ms(30)).with_rate_limit(30_000, 10 << 20);
        let (mut net, count) = (Net::with_conditions(shape, link, 1), if shape.is_json() { 8 } else { 300 });
        ["a", "b"].iter().for_each(|name| net.join(name));
        (0..count).for_each(|body| _ = net.spawn("a", Spawn::persistent(format!("b{body}"), at(0.0))));
        let fly = |net: &mut Net| {
            let seconds = net.time.as_micros() as f32 / 1e6;
            (0..count).for_each(|body| {
                net.set(
                    "a",
                    &format!("b{body}"),
                    at(9.0 * (seconds + body as f32).sin())
                        .with_velocities([(9.0 * seconds + body as f32).cos(); 3], [0.0; 3]),
                )
            });
        };
        net.watch(8000, fly);
        let room = &net["a"];
        assert!(room.stats_to(room.find_peer("b").unwrap()).unwrap().is_congested);
        let contexts = &net.nodes["b"].contexts;
        assert!(
            contexts.len() == count && contexts.values().all(|context| context.age < ms(500)),
            "{contexts:?}"
        );
        net.assert_owner("b0", "a");
    });
}

#[test]
fn an_opening_under_another_name_is_refused_and_changes_nothing() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        let config = shape.stream(0);
        let mut stranger = Sender::new("mallory", &config).unwrap();
        stranger.add_peer().unwrap();
        let (now, (_, opening)) = (net.time, stranger.poll_transmit(net.time).unwrap());
        let from = net["b"].find_peer("a").unwrap();
        net.nodes.get_mut("b").unwrap().events.clear();
        let refusal = net["b"].receive(from, now, &opening).unwrap_err();
        assert!(matches!(&refusal, RoomError::WrongPeer { found, .. } if found == "mallory"), "{refusal}");
        net.run(1000);
        assert!(net.nodes["b"].events.is_empty() && net["b"].members().eq(["a"]));
        net.assert_owner("box", "a");
    });
}

#[test]
fn a_peer_cannot_make_a_small_room_hold_much() {
    in_both_versions(|wire| {
        let config = Shape::mesh(wire).stream(0).with_nonce(1);
        let mut room =
            Room::new("a", &RoomConfig::mesh(config.clone()).with_max_entities(100).with_max_removals(8000))
                .unwrap();
        let (from, mut flooder) = (room.add_peer("b").unwrap(), Sender::new("b", &config).unwrap());
        let to = flooder.add_peer().unwrap();
        let entities: Vec<_> =
            (0..8000).map(|number| flooder.spawn(&format!("${number:0>240}")).unwrap()).collect();
        let data = snapwire::Payload::from_bytes(vec![0; 600]).ok();
        entities.iter().for_each(|&entity| flooder.set_data(entity, data.clone()).unwrap());
        let is_refused = (0..40).any(|tick| {
            let now = Timestamp::from_millis(16 * tick);
            entities.iter().for_each(|&entity| flooder.set_state(entity, now, at(tick as f32)).unwrap());
            let packets: Vec<_> = std::iter::from_fn(|| flooder.poll_transmit(now)).collect();
            let mut outcomes = packets.iter().map(|(_, packet)| room.receive(from, now, packet));
            let is_refused = outcomes
                .any(|outcome| matches!(outcome, Err(RoomError::Receive(ReceiveError::TooManyBytes(_)))));
            while let Some((_, packet)) = room.poll_transmit(now) {
                flooder.receive(to, now, &packet).ok();
            }
            is_refused
        });
        let held = -allocation_counter::measure(|| drop(room)).bytes_current;
        // In version 2, each of the room's entities may have two payloads of the largest size.
        let large = if wire == Wire::Version2 { 100 * 2 * MAX_PAYLOAD_BYTES as i64 } else { 0 };
        assert!(is_refused && held < (16 << 20) + large, "{is_refused}, {held} bytes");
    });
}

#[test]
fn the_mtu_can_rise_above_the_configured_one_and_come_back_to_it() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        let peer = net["a"].find_peer("b").unwrap();
        assert_eq!([1452, 1200].map(|mtu| net["a"].set_mtu(peer, mtu)), [Ok(()), Ok(())]);
        assert!(
            net["a"]
                .set_mtu(peer, 1162)
                .unwrap_err()
                .to_string()
                .contains("at least the room's configured one")
        );
    });
}

#[test]
fn rooms_that_sleep_until_their_deadlines_settle_who_owns_what() {
    let config = RoomConfig::default();
    let mut rooms = ["a", "b"].map(|name| Room::new(name, &config).unwrap());
    let peers = [rooms[0].add_peer("b").unwrap(), rooms[1].add_peer("a").unwrap()];
    rooms.iter_mut().for_each(|room| _ = room.spawn(Timestamp::ZERO, Spawn::scene("box", at(0.0))).unwrap());
    let (mut now, mut wakes) = (Timestamp::ZERO, 0);
    while now < Timestamp::from_millis(10_000) {
        for from in [0, 1] {
            while rooms[from].poll_event(now).is_some() {}
            while let Some((_, packet)) = rooms[from].poll_transmit(now) {
                rooms[1 - from].receive(peers[1 - from], now, &packet).unwrap();
            }
        }
        now = now.max(rooms[0].poll_timeout().min(rooms[1].poll_timeout()));
        wakes += 1;
        assert!(wakes < 600, "it does not rest");
    }
    assert!(
        rooms
            .iter()
            .all(|room| room.find("box").unwrap().owner() == Some("a") && room.members().count() == 1)
    );
}
