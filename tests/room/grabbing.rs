//! Grabs, locks, vetoes and the single authority.

use snapwire::room::Event::{MakeDynamic, MakeKinematic, OwnerChanged};
use snapwire::room::{Following, Room, RoomError, Spawn};
use snapwire::{CorrectionTuning, D2, MoverNetState, Payload};

use crate::net::{Net, Shape, at, in_both_versions, in_every_shape, ms};

#[test]
fn a_grab_takes_effect_at_once_and_a_release_keeps_the_body() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        let [at_b, at_c] = ["b", "c"].map(|peer| (net.take_events(peer), net.id(peer, "box")).1);
        net.grab_to("b", "box", 3.0);
        assert!(net.entity("b", "box").is_mine());
        net.run(300);
        assert_eq!(net.take_events("b"), [OwnerChanged(at_b), MakeKinematic(at_b)]);
        assert_eq!(net.take_events("c"), [OwnerChanged(at_c), MakeKinematic(at_c)]);

        net.call("b", "box", Room::release).unwrap();
        net.watch(300, |net| assert!(!net.nodes["c"].contexts["box"].snap));
        assert_eq!(net.take_events("b"), [MakeDynamic(at_b)]);
        assert_eq!(net.take_events("c"), [MakeDynamic(at_c)]);
        net.assert_owner("box", "b");
        net.assert_at("box", 3.0);
        let now = net.now("a");
        let refused = net.call("a", "box", |room, id| room.set_state(id, now, at(9.0)));
        assert_eq!(refused, Err(RoomError::NotOwner("box".into())));
    });
}

#[test]
fn a_kinematic_replica_is_dynamic_only_where_it_is_owned_and_not_held() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire));
        net.adjust = Box::new(|config| config.with_following(Following::Kinematic));
        let mut net = net.with_box(&["a", "b"]);
        let kinematic = |net: &Net| ["a", "b"].map(|peer| net.entity(peer, "box").is_kinematic());
        assert_eq!(kinematic(&net), [false, true]);
        net.grab_to("b", "box", 1.0);
        net.run(200);
        assert_eq!(kinematic(&net), [true, true]);
        net.call("b", "box", Room::release).unwrap();
        net.run(200);
        assert_eq!(kinematic(&net), [true, false]);
        net.call("a", "box", |room, id| room.set_following(id, Following::Dynamic)).unwrap();
        assert_eq!(kinematic(&net), [false, false]);
    });
}

#[test]
fn a_later_grab_wins_even_from_a_holder() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        for (peer, x) in [("b", 1.0), ("c", 2.0), ("a", 3.0), ("c", 4.0)] {
            net.grab_to(peer, "box", x);
            net.run(300);
            net.assert_owner("box", peer);
            net.assert_at("box", x);
        }
    });
}

#[test]
fn at_one_epoch_held_wins_and_then_the_smaller_name_in_utf16() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "～", "😀"]);
        net.grab_to("～", "box", 1.0);
        net.grab_to("😀", "box", 2.0);
        net.run(400);
        net.assert_owner("box", "😀");
        net.assert_at("box", 2.0);

        net.call("a", "box", Room::take).unwrap();
        net.grab_to("～", "box", 3.0);
        net.run(400);
        net.assert_owner("box", "～");
    });
}

#[test]
fn a_locked_body_stays_with_its_owner_until_that_goes() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.grab_to("c", "box", 1.0);
        net.call("c", "box", |room, id| room.set_locked(id, true)).unwrap();
        net.grab_to("b", "box", 2.0);
        net.run(400);
        net.assert_owner("box", "c");
        for attempt in [Room::grab, Room::take, Room::remove] {
            assert_eq!(net.call("b", "box", attempt), Err(RoomError::Locked("box".into())));
        }
        net.crash("c");
        net.run(5000);
        net.grab_to("b", "box", 3.0);
        net.run(300);
        net.assert_owner("box", "b");
    });
}

#[test]
fn a_vetoed_claimant_gives_the_body_back() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.grab_to("b", "box", 1.0);
        net.run(300);
        // The claimant itself has no such rule.
        for peer in if shape.star { &["a"][..] } else { &["a", "b"] } {
            net[peer].set_veto(|claim| claim.claimant == "c");
        }
        for _ in 0..2 {
            net.grab_to("c", "box", 2.0);
            net.spawn("c", Spawn::persistent("smuggled", at(0.0)));
            net.watch(600, |net| assert_eq!((net.x("b", "box"), net.x("b", "smuggled")), (Some(1.0), None)));
            net.assert_owner("box", "b");
            net.assert_at("box", 1.0);
            net.assert_absent("smuggled");
        }
        assert!(net["a"].stats().vetoed >= 4);

        net["c"].set_veto(|claim| claim.held && claim.owner == Some("b") && claim.entity == "box");
        assert_eq!(net.call("c", "box", Room::grab), Err(RoomError::Vetoed("box".into())));
    });
}

#[test]
fn more_vetoes_than_fit_at_once_are_all_delivered() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::star(wire)).with_box(&["a", "b"]);
        net["a"].set_veto(|claim| claim.claimant == "b");
        (0..200).for_each(|n| _ = net.spawn("b", Spawn::transient(format!("n{n}"), at(0.0))));
        net.run(3000);
        assert_eq!(net["b"].stats().entities, 1);
    });
}

#[test]
fn an_authority_owns_everything_and_is_not_replaced() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape);
        net.adjust = Box::new(|config| config.with_authority("c"));
        ["a", "b", "c"].iter().for_each(|name| net.join_with_box(name));
        net.run(2000);
        net.assert_owner("box", "c");
        net.grab_to("c", "box", 4.0);
        net.run(300);
        let (now, refusal) = (net.now("b"), RoomError::NotAuthority("c".into()));
        assert_eq!(net.call("b", "box", Room::grab), Err(refusal.clone()));
        assert_eq!(net.call("b", "box", Room::remove), Err(refusal.clone()));
        assert_eq!(net["b"].spawn(now, Spawn::transient("avatar", at(0.0))), Err(refusal));

        net.crash("c");
        net.run(10_000);
        assert!(!net.entity("a", "box").is_mine() && !net.entity("b", "box").is_mine());
        net.assert_at("box", 4.0);
        net.join_with_box("c");
        net.run(3000);
        net.assert_owner("box", "c");
        net.assert_at("box", 0.0);
    });
}

#[test]
fn a_peer_that_ignores_the_authority_is_ignored() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire));
        net.adjust = Box::new(|config| config.with_authority("a"));
        let mut net = net.with_box(&["a", "b"]);
        net.adjust = Box::new(|config| config);
        net.join_with_box("c");
        net.run(500);
        net.grab_to("c", "box", 9.0);
        net.run(500);
        net.call("c", "box", Room::remove).unwrap();
        net.run(500);
        net.crash("c");
        net.assert_owner("box", "a");
        net.assert_at("box", 0.0);
        assert!(net["b"].stats().ignored >= 2);
    });
}

#[test]
fn data_input_teleports_and_tuning_reach_the_replica() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        let [health, stick] = [r#"{"health":80}"#, "[1,0]"].map(|text| Payload::from_json_text(text).ok());
        let hero = net.spawn("b", Spawn::persistent("hero", MoverNetState::<D2>::new([4.0, 2.0], 0.0)));
        net["b"].set_data(hero, health.clone()).unwrap();
        net["b"].set_input(hero, stick.clone()).unwrap();
        net.run(300);
        let replica = net.entity("c", "hero");
        assert_eq!((replica.data(), replica.input()), (health.as_ref(), stick.as_ref()));
        assert_eq!(replica.mover::<D2>().unwrap().position, [4.0, 2.0]);

        let tuning = CorrectionTuning::default().with_coast_max(ms(7));
        net.call("c", "hero", |room, id| room.set_tuning(id, tuning)).unwrap();
        net["b"].teleport(hero).unwrap();
        let mut snaps = 0;
        net.watch(500, |net| snaps += u32::from(net.nodes["c"].contexts["hero"].snap));
        assert_eq!((snaps, net.nodes["c"].contexts["hero"].tuning), (1, tuning));

        net.crash("b");
        net.run(5000);
        assert_eq!(
            (net.entity("c", "hero").data(), net.entity("c", "hero").input()),
            (health.as_ref(), None)
        );
    });
}

#[test]
fn a_replica_behind_a_relay_has_its_true_age_and_sees_its_owner_stall() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::star(wire)).with_box(&["a", "b", "c"]);
        net.call("b", "box", Room::take).unwrap();
        let mut x = 0.0;
        net.watch(5000, |net| {
            x += 0.02;
            net.set("b", "box", at(x).with_velocities([1.0, 0.0, 0.0], [0.0; 3]));
        });
        let (context, behind) = (net.nodes["c"].contexts["box"], x - net.x("c", "box").unwrap());
        assert!((context.age.as_secs_f32() - behind).abs() < 0.015, "{context:?}, {behind} m behind");

        net.crash("b");
        net.run(700);
        assert!(net.nodes["c"].contexts["box"].since_received > Some(ms(500)));
    });
}

#[test]
fn a_lock_beats_a_grab_that_crosses_it() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.call("c", "box", Room::take).unwrap();
        net.run(400);
        net.call("c", "box", |room, id| room.set_locked(id, true)).unwrap();
        net.grab_to("b", "box", 2.0);
        net.run(400);
        net.assert_owner("box", "c");
    });
}
