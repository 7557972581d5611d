//! Meshes in which one link has failed while the others work.

use snapwire::link::Conditions;
use snapwire::room::{Event, Room, RoomError, Spawn};

use crate::net::{Net, Shape, Wire, at, ms};

/// The owner, the peer that cannot hear it, and a witness. The smallest name would be the successor.
const CASTS: [[&str; 3]; 3] = [["a", "b", "c"], ["b", "a", "c"], ["b", "c", "a"]];

fn in_every_cast(test: impl Fn(Net, [&str; 3])) {
    for wire in [Wire::Version1, Wire::Version2, Wire::Json] {
        for cast in CASTS {
            println!("{wire:?}, {cast:?}");
            let lossy = Conditions::default().with_delay(ms(50)).with_loss(0.1);
            test(Net::with_conditions(Shape::mesh(wire), lossy, 2).with_box(&["a", "b", "c"]), cast);
        }
    }
}

#[test]
fn a_body_stays_with_an_owner_that_the_others_still_hear() {
    for both_ways in [false, true] {
        in_every_cast(|mut net, [owner, deaf, witness]| {
            net.grab_to(owner, "box", 5.0);
            net.call(owner, "box", |room, id| room.set_locked(id, true)).unwrap();
            net.spawn(owner, Spawn::transient("avatar", at(1.0)));
            net.run(1000);
            net.break_link(owner, deaf);
            if both_ways {
                net.break_link(deaf, owner);
            }
            net.watch(20_000, |net| ["box", "avatar"].iter().for_each(|name| net.assert_owner(name, owner)));
            assert!(net.entity(witness, "box").is_held());
            assert_eq!(net.call(deaf, "box", Room::grab), Err(RoomError::Locked("box".into())));
            assert!(!net.take_events(deaf).iter().any(|event| matches!(event, Event::PeerLeft(_))));

            net.set(owner, "box", at(6.0));
            net.heal();
            net.watch(2000, |net| net.assert_owner("box", owner));
            net.assert_at("box", 6.0);
        });
    }
}

#[test]
fn a_body_that_passes_to_an_unheard_peer_stays_with_it() {
    in_every_cast(|mut net, [owner, deaf, witness]| {
        net.grab_to(witness, "box", 4.0);
        net.run(1000);
        net.break_link(owner, deaf);
        net.call(owner, "box", Room::take).unwrap();
        net.watch(20_000, |net| assert!(net.entity(owner, "box").is_mine()));
        assert!(!net.entity(deaf, "box").is_mine());
    });
}

#[test]
fn an_unheard_owner_that_crashes_is_replaced_by_a_peer_that_heard_it() {
    in_every_cast(|mut net, [owner, deaf, witness]| {
        net.grab_to(owner, "box", 5.0);
        net.run(1000);
        net.break_link(owner, deaf);
        net.run(6000);
        net.set(owner, "box", at(6.0));
        net.run(1000);
        net.crash(owner);
        net.run(8000);
        net.assert_owner("box", witness);
        net.assert_at("box", 6.0);
    });
}

#[test]
fn a_peer_whose_links_return_but_for_one_does_not_take_over() {
    in_every_cast(|mut net, [owner, deaf, _]| {
        net.grab_to(owner, "box", 5.0);
        net.run(1000);
        net.cut_off(deaf);
        net.run(6000);
        net.heal();
        net.break_link(owner, deaf);
        net.watch(15_000, |net| assert!(net.entity(owner, "box").is_mine()));
        net.heal();
        net.run(2000);
        net.assert_owner("box", owner);
    });
}

#[test]
fn a_broken_link_keeps_nobody_from_joining_or_leaving() {
    in_every_cast(|mut net, [owner, deaf, _]| {
        net.break_link(owner, deaf);
        net.run(5000);
        net.join_with_box("d");
        net.spawn("d", Spawn::scene("extra", at(0.0)));
        net.run(2500);
        assert!(net.entity("d", "extra").is_mine());
        net[deaf].leave();
        net.run(1500);
        assert!(net[deaf].has_left());
    });
}
