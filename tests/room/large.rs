//! Entities that do not fit a packet, in rooms of version 2.

use snapwire::limits::MAX_PAYLOAD_BYTES;
use snapwire::link::Conditions;
use snapwire::room::{Room, RoomConfig, Spawn};
use snapwire::{Config, Payload, Profile};

use crate::net::{Net, RELAY, Shape, at, ms};

fn largest(seed: u64) -> Payload {
    let mut bytes = vec![0; MAX_PAYLOAD_BYTES];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    Payload::from_bytes(bytes).unwrap()
}

/// Runs a test as a mesh and as a star, on lossy links. Peer "b" has just spawned a large entity, "big".
fn with_large_entity(test: impl Fn(Net)) {
    for shape in [Shape::MESH, Shape::STAR] {
        println!("{shape:?}");
        let mut net =
            Net::with_conditions(shape, Conditions::default().with_delay(ms(30)).with_loss(0.05), 1);
        let nonce = std::cell::Cell::new(0);
        net.adjust = Box::new(move |_| {
            let stream = Config::binary_v2(Profile::default()).with_nonce(nonce.replace(nonce.get() + 1));
            if shape.star { RoomConfig::star(stream, RELAY) } else { RoomConfig::mesh(stream) }
        });
        let mut net = net.with_box(&["a", "b", "c"]);
        net.spawn("b", Spawn::persistent("big", at(1.0)).with_description(largest(1)).with_data(largest(2)));
        test(net);
    }
}

#[track_caller]
fn assert_whole(net: &Net, data_seed: u64) {
    for (peer, node) in &net.nodes {
        let entity = net.entity(peer, "big");
        assert!(entity.description() == Some(&largest(1)), "the description at {peer}");
        assert!(entity.data() == Some(&largest(data_seed)), "the data at {peer}");
        assert_eq!(node.errors, []);
    }
}

#[test]
fn it_reaches_every_peer_and_a_late_joiner_while_other_entities_move() {
    with_large_entity(|mut net| {
        let mut x = 0.0;
        net.watch(4000, |net| {
            x += 1.0;
            net.set("a", "box", at(x));
            assert!(x - net.x("c", "box").unwrap() <= 5.0, "the box is late at {x}");
        });
        assert_whole(&net, 2);

        net.call("b", "big", |room, id| room.set_data(id, Some(largest(3)))).unwrap();
        net.join_with_box("d");
        net.run(4000);
        assert_whole(&net, 3);
        net.assert_owner("big", "b");
    });
}

#[test]
fn it_changes_hands_and_outlives_its_owner() {
    with_large_entity(|mut net| {
        net.run(4000);
        net.grab_to("c", "big", 5.0);
        net.watch(4000, |net| assert_whole(net, 2));
        net.assert_owner("big", "c");
        net.assert_at("big", 5.0);

        net.crash("c");
        net.run(10_000);
        assert_whole(&net, 2);
        net.assert_owner("big", "a");
    });
}

#[test]
fn it_can_be_removed_before_it_has_arrived() {
    with_large_entity(|mut net| {
        net.run(300);
        net.call("b", "big", Room::remove).unwrap();
        net.watch(3000, |net| net.assert_absent("big"));
    });
}
