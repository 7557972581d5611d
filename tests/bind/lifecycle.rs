//! Replicas come, jump and go.

use snapwire::bind::{BindingEvent, StreamBinding, capture};
use snapwire::{Interest, MoverNetState, Receiver};

use super::engine::prelude::*;
use super::rig::{CORRECTORS, Corrector, Rig, flying};
use super::{Space, vector};
use crate::network::config;

#[test]
fn a_new_body_is_first_drawn_in_its_place_and_destroyed_with_its_entity() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        rig.spawn("ball", flying(vector(5.0, 2.0), vector(1.0, 0.0)), ColliderBuilder::ball(0.2));
        rig.run_until(|rig| rig.drawn("ball").is_some());
        assert!(rig.error("ball") < 0.2, "{corrector:?}");
        assert_eq!(rig.drawn_between("ball", 0.0).unwrap().translation, rig.place("ball"));
        let id = rig.id("ball").unwrap();
        rig.run(60);
        rig.despawn("ball");
        rig.run(15);
        assert_eq!(rig.events, [BindingEvent::Shown(id), BindingEvent::Removed(id)], "{corrector:?}");
        assert_eq!([rig.replica.bodies.len(), rig.binding.poses(1.0).count()], [0, 0]);
    }
}

#[test]
fn a_sleeper_is_removed_and_its_slot_is_used_again() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        rig.spawn_crate("kept", 0.0);
        rig.spawn_crate("old", 2.0);
        rig.run(400);
        rig.despawn("old");
        rig.spawn_crate("new", 4.0);
        rig.run(20);
        assert!(rig.id("old").is_none() && rig.replica.bodies.len() == 2, "{corrector:?}");
        assert!(rig.error("kept").max(rig.error("new")) < 0.02, "{corrector:?}");
    }
}

#[test]
fn a_binding_that_is_cleared_or_new_creates_the_sleepers_too() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        rig.spawn_crate("crate", 2.0);
        for is_replaced in [false, true] {
            rig.run(400);
            rig.binding.clear(&mut rig.replica);
            if is_replaced {
                rig.binding = StreamBinding::new(corrector.follower());
            }
            rig.run(20);
            assert!(rig.replica.bodies.len() == 1 && rig.error("crate") < 0.02, "{corrector:?}");
        }
    }
}

#[test]
fn a_restarted_sender_replaces_every_body() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        rig.spawn_crate("crate", 0.0);
        rig.spawn("ball", flying(vector(5.0, 2.0), vector(1.0, 0.0)), ColliderBuilder::ball(0.2));
        rig.run(400);
        let old = rig.id("crate").unwrap();
        rig.despawn("crate");
        rig.despawn("ball");
        rig.network.restart_sender();
        rig.spawn_crate("crate", 3.0);
        rig.run(60);
        assert!(rig.events.contains(&BindingEvent::Removed(old)), "{corrector:?}");
        assert!(rig.replica.bodies.len() == 1 && rig.error("crate") < 0.02, "{corrector:?}");
    }
}

#[test]
fn a_body_out_of_range_goes_and_comes_back() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        rig.spawn_crate("crate", 0.0);
        for (x, count) in [(0.0, 1), (50.0, 0), (0.0, 1)] {
            let interest = Interest::new(vector(x, 0.0).to_array(), 10.0);
            rig.network.sender.set_interest(rig.network.peer, Some(interest)).unwrap();
            rig.run(300);
            assert_eq!(
                [rig.replica.bodies.len(), rig.binding.poses(1.0).count()],
                [count; 2],
                "{corrector:?}"
            );
        }
        assert!(rig.error("crate") < 0.02, "{corrector:?}");
    }
}

#[test]
fn a_sleeper_that_could_not_be_created_is_offered_until_it_is() {
    let mut rig = Rig::new(Corrector::History);
    rig.is_loading = true;
    rig.spawn_crate("crate", 3.0);
    rig.run(600);
    assert_eq!(rig.binding.unbound().count(), 1);
    rig.is_loading = false;
    rig.tick();
    assert!(rig.error("crate") < 0.02);
}

#[test]
fn a_body_that_becomes_a_character_is_destroyed_and_left_to_the_caller() {
    let mut rig = Rig::new(Corrector::History);
    let entity = rig.spawn_crate("player", 0.0);
    rig.run(30);
    rig.owned.clear();
    rig.network.sender.set_state(entity, rig.network.now, MoverNetState::<Space>::default()).unwrap();
    rig.run(30);
    assert_eq!([rig.replica.bodies.len(), rig.binding.unbound().count()], [0, 1]);
}

#[test]
fn a_cleared_binding_follows_a_new_receiver() {
    let mut rig = Rig::new(Corrector::History);
    rig.spawn_crate("gone", 0.0);
    rig.spawn_crate("kept", 2.0);
    rig.run(60);
    rig.binding.clear(&mut rig.replica);
    assert_eq!([rig.replica.bodies.len(), rig.binding.events().len()], [0, 2]);
    rig.despawn("gone");
    rig.network.receiver = Receiver::new(&config().with_nonce(3)).unwrap();
    rig.run(120);
    assert!(rig.replica.bodies.len() == 1 && rig.error("kept") < 0.02);
}

#[test]
fn a_body_that_the_game_destroyed_is_no_longer_drawn() {
    for ticks in [20, 400] {
        let mut rig = Rig::new(Corrector::Forecast);
        rig.spawn_crate("crate", 0.0);
        rig.run(ticks);
        rig.replica.remove_body(rig.binding.handle(rig.id("crate").unwrap()).unwrap());
        rig.owner_body("crate").set_linvel(vector(2.0, 0.0), true);
        rig.run(10);
        assert!(rig.drawn("crate").is_none());
        rig.despawn("crate");
        rig.run(10);
        assert!(rig.id("crate").is_none());
    }
}

#[test]
fn frames_between_steps_blend_motion_but_not_a_teleport() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        rig.spawn("ball", flying(vector(0.0, 2.0), vector(3.0, 0.0)), ColliderBuilder::ball(0.2));
        rig.run(120);
        let halfway = |rig: &Rig| rig.drawn_between("ball", 0.5).unwrap().translation;
        assert!((rig.place("ball").x - halfway(&rig).x - 0.025).abs() < 0.005, "{corrector:?}");
        rig.teleport("ball", vector(0.0, 1.0));
        for _ in 0..30 {
            rig.tick();
            assert!((halfway(&rig).y - 2.5).abs() > 0.49, "{corrector:?}: {}", halfway(&rig));
        }
        assert!(rig.place("ball").y > 2.99, "{corrector:?}");
    }
}

#[test]
fn a_body_that_its_owner_disables_or_fixes_stops_there_and_costs_nothing() {
    let stops: [fn(&mut RigidBody); 2] =
        [|body| body.set_enabled(false), |body| body.set_body_type(RigidBodyType::Fixed, true)];
    for (corrector, stop) in CORRECTORS.into_iter().flat_map(|corrector| stops.map(|stop| (corrector, stop)))
    {
        let mut rig = Rig::new(corrector);
        let thrown = flying(vector(0.0, 9.0), vector(6.0, 4.0)).gravity_scale(1.0);
        rig.spawn("ball", thrown, ColliderBuilder::ball(0.2));
        rig.run(60);
        stop(rig.owner_body("ball"));
        assert!(capture(&rig.owner, rig.owned["ball"].handle).unwrap().asleep);
        rig.run(120);
        let updated = |rig: &Rig| rig.network.receiver.find("ball").unwrap().sequence();
        let before = updated(&rig);
        rig.run(180);
        assert!(rig.error("ball") < 0.025, "{corrector:?}: {}", rig.error("ball"));
        assert_eq!(updated(&rig), before, "{corrector:?}");
        assert_eq!(rig.binding.outcome(rig.id("ball").unwrap()), None, "{corrector:?}");

        rig.owner_body("ball").set_enabled(true);
        rig.owner_body("ball").set_body_type(RigidBodyType::Dynamic, true);
        rig.run(150);
        assert!(rig.place("ball").y < 0.25, "{corrector:?}");
    }
}
