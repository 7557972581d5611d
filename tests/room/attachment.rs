//! Entities whose state is relative to a parent.

use std::f32::consts::FRAC_1_SQRT_2;

use snapwire::room::{Event, Room, RoomError, Spawn, to_parent_frame, to_world_frame};
use snapwire::{D3, RigidBodyNetState};

use crate::net::{Net, Shape, at, in_both_versions, in_every_shape};

fn attach(net: &mut Net, peer: &str, child: &str, parent: &str, x: f32) -> Result<(), RoomError> {
    let (now, parent) = (net.now(peer), net.id(peer, parent));
    net.call(peer, child, |room, id| room.attach(id, now, parent, at(x)))
}

#[test]
fn a_rider_shares_the_motion_of_a_turning_platform() {
    let quarter_turn = [0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2];
    let platform = RigidBodyNetState::<D3>::new([10.0, 0.0, 0.0], quarter_turn)
        .with_velocities([1.0, 0.0, 0.0], [0.0, 0.0, 2.0]);
    let rider = at(3.0).with_velocities([0.5, 0.0, 0.0], [1.0, 0.0, 0.0]);
    let numbers = |state: snapwire::NetState| {
        let body = state.body::<D3>().unwrap();
        [&body.position[..], &body.rotation, &body.linear_velocity, &body.angular_velocity].concat()
    };
    let world = to_world_frame(platform, rider);
    let expected = RigidBodyNetState::<D3>::new([10.0, 3.0, 0.0], quarter_turn)
        .with_velocities([-5.0, 0.5, 0.0], [0.0, 1.0, 2.0]);
    for (found, expected) in [(world, expected), (to_parent_frame(platform, world), rider)] {
        assert!(
            numbers(found).iter().zip(numbers(expected.into())).all(|(a, b)| (a - b).abs() < 1e-5),
            "{found:?}"
        );
    }
}

#[test]
fn a_child_whose_parent_is_unknown_waits() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        net.spawn("b", Spawn::persistent("platform", at(100.0)));
        net.run(200);
        attach(&mut net, "a", "box", "platform", 1.0).unwrap();
        net.node("b").is_frozen = true;
        net.join_with_box("c");
        net.watch(1500, |net| assert!(net.x("c", "box").is_none() && net.nodes["c"].contexts.is_empty()));
        let id = net.id("c", "box");
        assert_eq!(net.entity("c", "box").owner(), Some("a"));
        assert!(!net.take_events("c").contains(&Event::Show(id)));

        net.node("b").is_frozen = false;
        net.run(500);
        assert!(net.take_events("c").contains(&Event::Show(id)));
        net.assert_at("box", 101.0);
        net.set("b", "platform", at(110.0));
        net.run(200);
        net.assert_at("box", 111.0);
    });
}

#[test]
fn a_child_stays_where_it_was_when_its_parent_goes() {
    in_every_shape(|shape| {
        for owner in ["b", "c"] {
            let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
            net.spawn("b", Spawn::transient("hand", at(20.0)));
            net.run(300);
            net.grab_to(owner, "box", 21.0);
            attach(&mut net, owner, "box", "hand", 1.0).unwrap();
            net.run(300);
            net.crash("b");
            net.run(5000);
            net.assert_at("box", 21.0);
            assert!(net.entity("a", "box").attachment().is_none());
        }
    });
}

#[test]
fn grabbing_or_detaching_frees_a_child() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        net.spawn("a", Spawn::persistent("platform", at(100.0)));
        attach(&mut net, "a", "box", "platform", 1.0).unwrap();
        net.run(200);
        net.call("b", "box", Room::grab).unwrap();
        net.set("a", "platform", at(200.0));
        net.run(200);
        net.assert_at("box", 101.0);

        attach(&mut net, "b", "box", "platform", 2.0).unwrap();
        let now = net.now("b");
        net.call("b", "box", |room, id| room.detach(id, now, at(7.0))).unwrap();
        net.run(200);
        net.assert_at("box", 7.0);
    });
}

#[test]
fn a_cycle_is_refused_and_one_made_by_two_peers_at_once_is_broken() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        net.spawn("b", Spawn::persistent("ball", at(10.0)));
        net.run(200);
        assert_eq!(attach(&mut net, "a", "box", "box", 0.0), Err(RoomError::BadParent("box".into())));
        attach(&mut net, "a", "box", "ball", -10.0).unwrap();
        attach(&mut net, "b", "ball", "box", 10.0).unwrap();
        net.run(500);
        net.assert_at("box", 0.0);
        net.assert_at("ball", 10.0);
    });
}

#[test]
fn a_child_does_not_move_to_its_parents_namesake() {
    in_both_versions(|wire| {
        for child_owner in ["a", "b"] {
            let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
            net.spawn("a", Spawn::persistent("platform", at(100.0)));
            net.call(child_owner, "box", Room::take).unwrap();
            net.run(200);
            attach(&mut net, child_owner, "box", "platform", 1.0).unwrap();
            net.run(200);
            net.call("a", "platform", Room::remove).unwrap();
            net.spawn("a", Spawn::persistent("platform", at(500.0)));
            net.run(500);
            net.assert_at("box", 101.0);
        }
    });
}

#[test]
fn a_line_cannot_be_made_too_long_from_its_top() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a"]);
        for link in 0..=16 {
            net.spawn("a", Spawn::persistent(link.to_string(), at(0.0)));
        }
        for link in 1..=16 {
            attach(&mut net, "a", &link.to_string(), &(link - 1).to_string(), 1.0).unwrap();
        }
        assert_eq!(attach(&mut net, "a", "0", "box", 1.0), Err(RoomError::BadParent("0".into())));
        assert_eq!(attach(&mut net, "a", "1", "box", 1.0), Ok(()));
    });
}

#[test]
fn many_parents_are_removed_at_once_and_each_child_stays_where_it_was() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        for pair in 0..200 {
            let [parent, child] = ["parent", "child"].map(|role| format!("{role}{pair}"));
            net.spawn("a", Spawn::persistent(&parent, at(pair as f32)));
            net.spawn("a", Spawn::persistent(&child, at(0.0)));
            // It is no longer the box's child once it has moved on.
            attach(&mut net, "a", &child, "box", 0.0).unwrap();
            attach(&mut net, "a", &child, &parent, 0.5).unwrap();
        }
        net.run(300);
        net.call("b", "box", Room::remove).unwrap();
        (0..100).for_each(|pair| net.call("b", &format!("parent{pair}"), Room::remove).unwrap());
        net.run(400);
        for pair in 0..200 {
            let child = format!("child{pair}");
            net.assert_at(&child, pair as f32 + 0.5);
            assert_eq!(net.entity("b", &child).attachment().is_some(), pair >= 100);
        }
    });
}
