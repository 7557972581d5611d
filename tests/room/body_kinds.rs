//! Owners that switch a body between dynamic and kinematic.

use snapwire::room::Event::{MakeDynamic, MakeKinematic};
use snapwire::room::{Event, Following, Room, Spawn};
use snapwire::{D3, RigidBodyNetState, Timestamp};

use crate::net::{Net, Shape, at, in_both_versions, in_every_shape};

const PEERS: [&str; 3] = ["a", "b", "c"];

fn flagged(kinematic: bool) -> RigidBodyNetState<D3> {
    let mut state = at(0.0);
    state.kinematic = kinematic;
    state
}

/// Has a peer give states with this flag for a while.
fn give(net: &mut Net, peer: &str, name: &str, kinematic: bool) {
    net.set(peer, name, flagged(kinematic));
    net.watch(300, |net| net.set(peer, name, flagged(kinematic)));
}

#[track_caller]
fn assert_kinematic(net: &Net, name: &str, kinematic: bool) {
    for entity in net.nodes.keys().map(|peer| net.entity(peer, name)) {
        assert_eq!([entity.is_kinematic(), entity.body::<D3>().unwrap().kinematic], [kinematic; 2]);
    }
}

#[test]
fn a_switch_gives_an_event_to_every_peer_but_the_owner() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&PEERS);
        for owner in ["a", "b"] {
            net.call(owner, "box", Room::take).unwrap();
            net.run(300);
            PEERS.iter().for_each(|peer| _ = net.take_events(peer));
            for (kinematic, event) in [(true, MakeKinematic as fn(_) -> Event), (false, MakeDynamic)] {
                give(&mut net, owner, "box", kinematic);
                assert_kinematic(&net, "box", kinematic);
                for peer in PEERS {
                    let expected = Vec::from_iter((peer != owner).then(|| event(net.id(peer, "box"))));
                    assert_eq!(net.take_events(peer), expected);
                }
            }
        }
    });
}

#[test]
fn a_switch_outlives_a_hold_its_owner_and_the_room() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&PEERS);
        give(&mut net, "a", "box", true);
        net.call("b", "box", Room::grab).unwrap();
        give(&mut net, "b", "box", true);
        net.call("b", "box", Room::release).unwrap();
        give(&mut net, "b", "box", true);
        net.crash("b");
        net.run(5000);
        net.join_with_box("d");
        net.run(2000);
        assert_kinematic(&net, "box", true);

        let mut later = Room::new("a", &shape.config(shape.stream(0).with_nonce(1))).unwrap();
        later.restore(Timestamp::ZERO, &net["c"].save()).unwrap();
        assert!(later.find("box").unwrap().is_kinematic());

        net.call("c", "box", Room::take).unwrap();
        give(&mut net, "c", "box", true);
        give(&mut net, "c", "box", false);
        assert_kinematic(&net, "box", false);
    });
}

#[test]
fn being_held_does_not_last() {
    in_both_versions(|wire| {
        for (switches_early, hold_millis) in [(false, 0), (false, 300), (true, 0), (true, 300)] {
            let mut net = Net::new(Shape::mesh(wire)).with_box(&PEERS);
            net.set("a", "box", flagged(switches_early));
            net.call("a", "box", Room::grab).unwrap();
            net.watch(hold_millis, |net| net.set("a", "box", flagged(true)));
            net.call("a", "box", Room::release).unwrap();
            // The application is slow to make its body dynamic again.
            give(&mut net, "a", "box", true);
            assert_kinematic(&net, "box", false);
            give(&mut net, "a", "box", false);
            give(&mut net, "a", "box", true);
            assert_kinematic(&net, "box", true);
        }
    });
}

#[test]
fn a_kinematic_replica_that_is_taken_over_is_dynamic() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire));
        net.adjust = Box::new(|config| config.with_following(Following::Kinematic));
        let mut net = net.with_box(&PEERS);
        net.call("b", "box", Room::take).unwrap();
        give(&mut net, "b", "box", true);
        assert!(
            !net.entity("b", "box").is_kinematic() && !net.entity("c", "box").body::<D3>().unwrap().kinematic
        );
    });
}

#[test]
fn a_platform_whose_states_leave_the_flag_out_stays_kinematic() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&PEERS);
        net.spawn("a", Spawn::persistent("lift", flagged(true)));
        for owner in ["a", "b"] {
            net.call(owner, "lift", Room::take).unwrap();
            give(&mut net, owner, "lift", false);
            assert_kinematic(&net, "lift", true);
        }
    });
}
