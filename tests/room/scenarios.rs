//! Faults of ownership that other networking libraries have shipped.

use snapwire::link::Conditions;
use snapwire::room::{Following, Room, Spawn};
use snapwire::{D3, RigidBodyNetState};

use crate::net::{Net, Shape, Wire, at, in_both_versions, in_every_shape, ms};

#[test]
fn the_new_owners_first_update_applies_though_its_sequence_is_far_lower() {
    for shape in [Wire::Version1, Wire::Version2, Wire::Json].map(Shape::mesh) {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        net.hands_out_contexts = false;
        for step in 0..20_000 {
            net.set("a", "box", at((step % 100 + 1) as f32));
            net.step();
        }
        net.join_with_box("c");
        net.run(200);
        net.grab_to("c", "box", -7.0);
        net.run(60);
        let received =
            |from| net["b"].stats_from(net["b"].find_peer(from).unwrap()).unwrap().packets_received;
        assert!(received("a") > 20_000 && received("c") < 30, "{} and {}", received("a"), received("c"));
        net.assert_owner("box", "c");
        net.assert_at("box", -7.0);
    }
}

#[test]
fn no_pose_of_an_older_epoch_applies_after_a_handover_and_back() {
    for (seed, shape) in (0..60).zip(Shape::ALL.into_iter().cycle()) {
        let conditions = Conditions::default().with_delay(ms(40)).with_reordering(0.5, ms(300));
        let mut net = Net::with_conditions(shape, conditions, seed);
        ["a", "b", "c"].iter().for_each(|name| net.join_with_box(name));
        net.run(3000);
        // Each owner's poses lie above those of the one before, and each keeps packets in flight.
        net.grab_to("a", "box", 100.0);
        let (mut highest, mut ticks) = ([0.0f32; 3], 0.0);
        net.watch(3000, |net| {
            ticks += 0.1;
            for (peer, highest) in ["a", "b", "c"].into_iter().zip(&mut highest) {
                let hundreds = (net.x(peer, "box").unwrap() / 100.0).floor();
                assert!(hundreds >= *highest, "{peer} went back to an older epoch's pose, seed {seed}");
                *highest = hundreds;
                match (peer, hundreds as u32) {
                    ("b", 1) => net.grab_to("b", "box", 200.5),
                    ("a", 2) => net.grab_to("a", "box", 300.5),
                    _ if net.entity(peer, "box").is_mine() => {
                        net.set(peer, "box", at(hundreds * 100.0 + ticks))
                    }
                    _ => {}
                }
            }
        });
        assert_eq!(highest, [3.0; 3]);
        net.assert_owner("box", "a");
    }
}

#[test]
fn an_owner_that_regains_a_body_is_not_taken_to_repeat_itself() {
    in_every_shape(|shape| {
        for pause in [120, 1000] {
            let mut net = Net::new(shape).with_box(&["a", "b", "c", "d"]);
            for (peer, x) in [("b", 2.0), ("c", 0.0), ("b", 2.0)] {
                net.grab_to(peer, "box", x);
                net.run(pause);
                net.assert_at("box", x);
            }
        }
    });
}

#[test]
fn a_new_owner_starts_with_both_velocities() {
    let spinning = at(3.0).with_velocities([10.0, 0.0, 0.0], [1.234, -5.678, 9.1]);
    let assert_keeps_them = |state: RigidBodyNetState<D3>| {
        let sent = [spinning.linear_velocity, spinning.angular_velocity].concat();
        let found = [state.linear_velocity, state.angular_velocity].concat();
        assert!(sent.iter().zip(found).all(|(sent, found)| (sent - found).abs() <= 0.0051), "{state:?}");
    };
    in_every_shape(|shape| {
        let mut net = Net::new(shape);
        net.adjust = Box::new(|config| config.with_following(Following::Kinematic));
        let mut net = net.with_box(&["a", "b", "c"]);
        net.set("a", "box", spinning);
        net.run(100);
        net.call("b", "box", Room::take).unwrap();
        net.step();
        assert!(net.nodes["b"].contexts["box"].snap, "the kinematic replica is handed the state");
        assert_keeps_them(net.entity("b", "box").body().unwrap());

        net["b"].leave();
        net.run(300);
        net.crash("b");
        net.assert_owner("box", "a");
        ["a", "c"].iter().for_each(|peer| assert_keeps_them(net.entity(peer, "box").body().unwrap()));
    });
}

#[test]
fn a_body_survives_its_owner_leaving_during_a_claim() {
    in_both_versions(|wire| {
        // The claim sets off at every offset from the departure, and in the end the claimant may go too.
        for (lead, crashes, claimant_goes) in
            (0..8).flat_map(|lead| [(lead, false, false), (lead, true, false), (lead, true, true)])
        {
            let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b", "c"]);
            net.set("a", "box", at(5.0));
            net.run(200);
            for tick in 0..8 {
                match (tick == 4, crashes) {
                    (true, true) => net.crash("a"),
                    (true, false) => net["a"].leave(),
                    _ => {}
                }
                if tick == lead {
                    net.call("c", "box", Room::grab).unwrap();
                }
                net.step();
            }
            net.crash("a");
            if claimant_goes {
                net.crash("c");
            }
            net.run(9000);
            net.assert_owner("box", if claimant_goes { "b" } else { "c" });
            net.assert_at("box", 5.0);
        }
    });
}

#[test]
fn the_parent_and_the_relative_pose_change_together() {
    in_every_shape(|shape| {
        for lost_tick in 0..4 {
            let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
            net.spawn("a", Spawn::persistent("platform", at(100.0)));
            net.grab_to("b", "box", 101.0);
            net.run(500);
            let (now, platform) = (net.now("b"), net.id("b", "platform"));
            net.call("b", "box", |room, id| room.attach(id, now, platform, at(1.0))).unwrap();
            for tick in 0..50 {
                if tick == lost_tick {
                    net.cut_off("b")
                } else {
                    net.heal()
                }
                net.step();
                net.assert_at("box", 101.0);
            }
            let (parent, relative) = net.entity("c", "box").attachment().unwrap();
            assert_eq!(
                (parent, relative.body::<D3>().unwrap().position),
                (net.id("c", "platform"), [1.0, 0.0, 0.0])
            );
        }
    });
}
