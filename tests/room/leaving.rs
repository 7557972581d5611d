//! Peers that leave, crash, freeze, restart or are cut off.

use snapwire::Timestamp;
use snapwire::room::{Event, Room, RoomConfig, RoomError, Spawn};

use crate::net::{Net, Shape, at, in_both_versions, in_every_shape};

/// Peer "b" holds the box at 5, and has an avatar.
fn with_b_playing(shape: Shape) -> Net {
    let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
    net.grab_to("b", "box", 5.0);
    net.spawn("b", Spawn::transient("avatar", at(1.0)));
    net.run(500);
    net.take_events("c");
    net
}

#[track_caller]
fn assert_taken_over(net: &mut Net) {
    net.assert_owner("box", "a");
    net.assert_at("box", 5.0);
    net.assert_absent("avatar");
    assert!(!net.entity("c", "box").is_held() && !net.entity("a", "box").is_kinematic());
    assert!(net.take_events("c").contains(&Event::PeerLeft("b".into())));
}

#[test]
fn a_peer_that_says_goodbye_is_replaced_at_once() {
    in_every_shape(|shape| {
        let mut net = with_b_playing(shape);
        net["b"].leave();
        assert!(!net["b"].has_left());
        assert_eq!(net.call("b", "box", Room::release), Err(RoomError::Left));
        net.run(300);
        assert!(net["b"].has_left());
        net.crash("b");
        assert_taken_over(&mut net);
    });
}

#[test]
fn a_peer_that_the_application_removes_is_replaced_at_once() {
    in_every_shape(|shape| {
        let mut net = with_b_playing(shape);
        net.crash("b");
        net.forget("b");
        net.run(200);
        assert_taken_over(&mut net);
    });
}

#[test]
fn a_silent_peer_is_replaced_after_four_seconds() {
    in_every_shape(|shape| {
        let mut net = with_b_playing(shape);
        net.crash("b");
        net.run(3600);
        assert_eq!(net.entity("a", "box").owner(), Some("b"));
        net.run(700);
        assert_taken_over(&mut net);
    });
}

#[test]
fn a_peer_that_was_frozen_does_not_declare_the_others_gone() {
    in_every_shape(|shape| {
        let mut net = with_b_playing(shape);
        net.spawn("c", Spawn::persistent("ball", at(2.0)));
        net.run(300);
        net.take_events("b");
        // Not even a backlog tells it that the others are still there.
        net.cut_off("b");
        net.run(100);
        net.node("b").is_frozen = true;
        net.run(30_000);
        net.node("b").is_frozen = false;
        net.heal();
        net.watch(3000, |net| assert_eq!(net.entity("b", "ball").owner(), Some("c")));
        assert!(!net.take_events("b").iter().any(|event| matches!(event, Event::PeerLeft(_))));
        net.assert_owner("box", "a");
        net.assert_owner("avatar", "b");
    });
}

#[test]
fn a_peer_that_was_cut_off_plays_on_and_then_hands_back_what_it_simulated() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        net.join_with_box("0");
        net.grab_to("b", "box", 5.0);
        net.run(300);
        net.cut_off("0");
        net.run(6000);
        net.set("0", "box", at(-1.0));
        net.set("b", "box", at(6.0));
        net.heal();
        net.watch(5000, |net| assert!(net.entity("b", "box").is_mine()));
        net.assert_owner("box", "b");
        net.assert_at("box", 6.0);
    });
}

#[test]
fn what_was_removed_during_a_long_partition_stays_removed() {
    in_every_shape(|shape| {
        let mut net = with_b_playing(shape);
        net.spawn("b", Spawn::persistent("ball", at(2.0)));
        net.run(300);
        net.cut_off("b");
        ["box", "ball", "avatar"].iter().for_each(|name| net.call("c", name, Room::remove).unwrap());
        net.run(50_000);
        net.grab_to("b", "ball", 3.0);
        net.heal();
        net.watch(60_000, |net| assert_eq!(net["c"].stats().entities, 0));
        assert_eq!(net["b"].stats().entities, 0);
        assert_eq!(net["a"].stats().removals, 1, "only the scene body's is kept for good");
    });
}

#[test]
fn a_peer_that_restarts_under_its_name_gets_the_room_back() {
    in_every_shape(|shape| {
        for restarted in ["a", "b"] {
            let mut net = with_b_playing(shape);
            net.grab_to(restarted, "box", 7.0);
            net.run(300);
            net.join_with_box(restarted);
            net.watch(3000, |net| assert!(net.x(restarted, "box").is_none_or(|x| x == 7.0)));
            let owner = net.entity("c", "box").owner().unwrap().to_owned();
            net.assert_owner("box", &owner);
            net.assert_at("box", 7.0);
            assert_eq!(net["c"].find("avatar").is_some(), restarted == "a");
        }
    });
}

#[test]
fn a_body_whose_successor_never_heard_of_it_is_taken_over_by_another() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b", "c"]);
        net.cut_off("a");
        net.spawn("c", Spawn::persistent("ball", at(2.0)));
        net.run(300);
        net.crash("c");
        net.heal();
        net.run(7000);
        net.assert_owner("ball", "b");
    });
}

#[test]
fn the_timers_go_on_after_the_clock_was_set_back() {
    in_both_versions(|wire| {
        let mut room = Room::new("a", &RoomConfig::mesh(Shape::mesh(wire).stream(0).with_nonce(1))).unwrap();
        let id = room.spawn(Timestamp::from_millis(3_600_000), Spawn::scene("box", at(0.0))).unwrap();
        let mut events = (0..60).filter_map(|tick| room.poll_event(Timestamp::from_millis(20 * tick)));
        assert!(events.any(|event| event == Event::Show(id)));
    });
}

#[test]
fn a_removal_outlasts_a_relay_that_restarts_before_every_spoke_has_it() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::star(wire)).with_box(&["a", "b", "c"]);
        net.spawn("b", Spawn::persistent("ball", at(2.0)));
        net.run(300);
        net.cut_off("b");
        net.call("c", "ball", Room::remove).unwrap();
        net.run(40_000);
        net.join_with_box("a");
        net.heal();
        net.watch(3000, |net| assert!(net["c"].find("ball").is_none()));
        net.assert_absent("ball");
    });
}

#[test]
fn a_successor_gets_to_set_its_own_state_before_it_sends_any() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b", "c"]);
        net.call("c", "box", Room::take).unwrap();
        net.set("c", "box", at(5.0));
        net.run(400);
        net.crash("c");
        net.run(3700);
        // The timeout passes during a step, whose packets are stamped with the time after it.
        let later = net.now("a") + crate::net::ms(500);
        while net["a"].poll_transmit(later).is_some() {}
        assert!(!net.entity("a", "box").is_mine());
        while net["a"].poll_event(later).is_some() {}
        assert!(net.entity("a", "box").is_mine());
    });
}

#[test]
fn states_that_are_stamped_a_step_ahead_do_not_hurry_the_timeout() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a", "b"]);
        net.crash("b");
        net.take_events("a");
        net.watch(3500, |net| {
            let later = net.now("a") + net.tick;
            net.call("a", "box", |room, id| room.set_state(id, later, at(1.0))).unwrap();
        });
        assert_eq!(net.take_events("a"), []);
        net.run(1000);
        assert_eq!(net.take_events("a"), [Event::PeerLeft("b".into())]);
    });
}

#[test]
fn a_peer_leaves_while_the_others_move_and_shoot() {
    in_every_shape(|shape| {
        let mut net = with_b_playing(shape);
        net["a"].leave();
        let mut ticks = 0;
        net.watch(400, |net| {
            ticks += 1;
            net.set("b", "avatar", at(ticks as f32));
            let shot = net.spawn("c", Spawn::transient(format!("shot{ticks}"), at(0.0)));
            net["c"].remove(shot).unwrap();
        });
        assert!(net["a"].has_left());
        assert!(net.take_events("c").contains(&Event::PeerLeft("a".into())));
    });
}
