//! Entities whose state is relative to a parent.

use super::engine::prelude::*;
use super::rig::{CORRECTORS, Corrector, Rig, flying};
use super::{spin, vector};
use crate::network::DT;

/// The owner's body only holds the seat, which is what a rider's state is.
fn add_rider(rig: &mut Rig, name: &str, parent: &str) {
    rig.spawn(name, flying(vector(0.0, 1.0), Vector::ZERO), ColliderBuilder::ball(0.1).sensor(true));
    rig.set_parent(name, Some(parent));
}

/// Each rider is spawned before its parent, so the order of slots is the wrong one.
fn tower(corrector: Corrector, speed: f32) -> Rig {
    let mut rig = Rig::new(corrector);
    add_rider(&mut rig, "hat", "driver");
    add_rider(&mut rig, "driver", "cart");
    let cart = flying(vector(3.0, 5.0), vector(speed, 0.0)).angvel(spin(0.2 * speed));
    rig.spawn("cart", cart, ColliderBuilder::ball(0.3));
    rig
}

#[track_caller]
fn run_seated(rig: &mut Rig, ticks: u32, corrector: Corrector) {
    for tick in 0..ticks {
        rig.tick();
        for fraction in [0.5, 1.0] {
            let [cart, driver, hat] = ["cart", "driver", "hat"].map(|name| rig.drawn_between(name, fraction));
            let Some(cart) = cart else { continue };
            for (rider, height) in [(driver, 1.0), (hat, 2.0)] {
                let off = rider.map(|rider| rider.translation.distance(cart * vector(0.0, height)));
                assert!(off.is_some_and(|off| off < 0.005), "{corrector:?}, tick {tick}: {off:?}");
            }
        }
    }
}

#[test]
fn a_chain_of_riders_is_drawn_on_its_carrier_from_the_first_tick_and_through_a_swerve() {
    for corrector in CORRECTORS {
        let mut rig = tower(corrector, 5.0);
        run_seated(&mut rig, 90, corrector);
        rig.owner_body("cart").set_linvel(vector(-5.0, 3.0), true);
        run_seated(&mut rig, 90, corrector);
        assert!(rig.replica_body("hat").translation().distance(rig.place("hat")) < 0.05, "{corrector:?}");
    }
}

#[test]
fn riders_jump_with_a_moving_or_sleeping_parent() {
    for (corrector, speed) in
        CORRECTORS.into_iter().flat_map(|corrector| [(corrector, 0.0), (corrector, 5.0)])
    {
        let mut rig = tower(corrector, speed);
        rig.run(400);
        rig.teleport("cart", vector(0.0, 30.0));
        run_seated(&mut rig, 30, corrector);
        assert!(rig.replica_body("hat").translation().y > 30.0, "{corrector:?}");
    }
}

#[test]
fn riders_on_a_sleeper_are_not_visited() {
    for corrector in CORRECTORS {
        let mut rig = tower(corrector, 0.0);
        rig.run(700);
        assert_eq!(rig.binding.outcome(rig.id("hat").unwrap()), None, "{corrector:?}");
        rig.owner_body("cart").set_linvel(vector(5.0, 0.0), true);
        run_seated(&mut rig, 60, corrector);
        assert!(rig.place("hat").x > 7.0, "{corrector:?}");
    }
}

#[test]
fn riders_stay_where_their_parent_ended_until_it_is_back() {
    for corrector in CORRECTORS {
        let mut rig = tower(corrector, 5.0);
        rig.run(90);
        rig.despawn("cart");
        run_seated(&mut rig, 20, corrector);
        let left_at = rig.place("hat");
        rig.run(300);
        assert!(left_at.x > 5.0 && rig.place("hat").distance(left_at) < 0.01, "{corrector:?}");
        rig.spawn("cart", flying(vector(-9.0, 5.0), Vector::ZERO), ColliderBuilder::ball(0.3));
        rig.run(120);
        assert!(rig.place("hat").distance(vector(-9.0, 7.0)) < 0.01, "{corrector:?}: {}", rig.place("hat"));
    }
}

#[test]
fn riders_go_with_their_parent() {
    for corrector in CORRECTORS {
        let mut rig = tower(corrector, 5.0);
        rig.run(90);
        ["cart", "driver", "hat"].iter().for_each(|name| rig.despawn(name));
        for _ in 0..20 {
            run_seated(&mut rig, 1, corrector);
            assert_eq!(rig.replica.bodies.len() % 3, 0, "{corrector:?}");
        }
        assert_eq!(rig.replica.bodies.len(), 0, "{corrector:?}");
    }
}

#[test]
fn a_rider_is_hidden_until_its_parent_is_there() {
    let mut rig = Rig::new(Corrector::History);
    add_rider(&mut rig, "driver", "cart");
    rig.run(400);
    assert!(rig.drawn("driver").is_none() && !rig.replica_body("driver").is_enabled());
    rig.spawn("cart", flying(vector(4.0, 5.0), Vector::ZERO), ColliderBuilder::ball(0.3));
    rig.run_until(|rig| rig.drawn("cart").is_some());
    assert!(rig.place("driver").distance(vector(4.0, 6.0)) < 0.01);
}

#[test]
fn a_circle_of_parents_stands_still_until_it_is_broken() {
    for (corrector, parent) in CORRECTORS.into_iter().flat_map(|it| [(it, "hat"), (it, "cart")]) {
        let mut rig = tower(corrector, 0.0);
        rig.run(60);
        let before = rig.place("hat");
        rig.set_parent("cart", Some(parent));
        rig.run(120);
        assert!(rig.place("hat").distance(before) < 0.01, "{corrector:?}: {}", rig.place("hat"));
        rig.set_parent("cart", None);
        rig.owner_body("cart").set_linvel(vector(1.0, 0.0), true);
        rig.run(90);
        run_seated(&mut rig, 10, corrector);
        assert!(rig.error("cart") < 0.2, "{corrector:?}");
    }
}

#[test]
fn a_body_that_gets_on_and_off_is_drawn_without_a_jump() {
    for corrector in CORRECTORS {
        let (mut rig, velocity) = (Rig::new(corrector), vector(6.0, 0.0));
        rig.spawn("cart", flying(vector(0.0, 5.0), velocity), ColliderBuilder::ball(0.3));
        rig.spawn("load", flying(vector(0.0, 6.0), velocity), ColliderBuilder::ball(0.1));
        rig.run(120);
        for parent in [Some("cart"), None] {
            let origin = if parent.is_some() { Vector::ZERO } else { rig.truth("cart").translation };
            rig.set_parent("load", parent);
            rig.owner_body("load").set_translation(origin + vector(0.0, 1.0), true);
            rig.owner_body("load").set_linvel(if parent.is_some() { Vector::ZERO } else { velocity }, true);
            for tick in 0..90 {
                let before = rig.place("load");
                rig.tick();
                let jump = (rig.place("load") - before).distance(velocity * DT);
                assert!(jump < 0.05, "{corrector:?}, {parent:?}, tick {tick}: {jump}");
            }
            assert!(rig.place("load").distance(rig.place("cart") + vector(0.0, 1.0)) < 0.05, "{corrector:?}");
        }
        assert_eq!(rig.replica_body("load").is_dynamic(), corrector != Corrector::Interpolation);
    }
}
