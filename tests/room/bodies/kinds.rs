//! Bodies that become kinematic, fixed or disabled, and dynamic again.

use glam::Vec3;
use rapier3d::prelude::{RigidBody, RigidBodyType};

use crate::game::d3::Game;
use crate::game::{Corrector, Helper, Setup, for_each, ticks};

fn ball_on_the_ground(setup: Setup) -> Game {
    Game::new(setup, |scene| {
        scene.add_ground();
        scene.add_ball("ball", Vec3::Y * 0.25);
    })
}

/// The owner stops a thrown ball in the air with `switch(true)`, and later lets it fall with `switch(false)`.
fn assert_stops_and_falls(switch: impl Fn(&mut RigidBody, bool), is_kinematic: bool) {
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = ball_on_the_ground(setup);
        game.kick("b", "ball", Vec3::Y * 8.0);
        game.run(0.4);
        game.step_with(|game| switch(game.body("b", "ball"), true));
        game.run(1.5);
        let place = game.position("b", "ball");
        assert!(place.y > 2.0);
        for _ in 0..ticks(4.0) {
            game.step();
            let error = game.drawn("a", "ball").distance(place);
            assert!(error < 0.03, "{error} m");
        }
        assert_eq!(game.net.entity("b", "ball").is_kinematic(), is_kinematic);
        assert!(game.body("a", "ball").is_kinematic() || !is_kinematic);

        game.step_with(|game| switch(game.body("b", "ball"), false));
        game.run(4.0);
        for peer in ["a", "b"] {
            let height = game.drawn(peer, "ball").y;
            assert!((height - 0.25).abs() < 0.03, "{height} m at {peer}");
        }
        assert_eq!(game.body("a", "ball").is_kinematic(), setup.is_played());
    });
}

fn switch_to(kind: RigidBodyType) -> impl Fn(&mut RigidBody, bool) {
    move |body, is_on| body.set_body_type(if is_on { kind } else { RigidBodyType::Dynamic }, true)
}

#[test]
fn a_body_that_its_owner_makes_kinematic_stops_everywhere() {
    assert_stops_and_falls(switch_to(RigidBodyType::KinematicPositionBased), true);
}

#[test]
fn a_body_that_its_owner_fixes_stops_everywhere() {
    assert_stops_and_falls(switch_to(RigidBodyType::Fixed), true);
}

#[test]
fn a_body_that_its_owner_disables_stops_everywhere() {
    assert_stops_and_falls(|body, is_on| body.set_enabled(!is_on), false);
}

#[test]
fn a_replica_that_its_corrector_made_kinematic_is_dynamic_once_it_is_taken_over() {
    for helper in [Helper::RoomBinding, Helper::RoomBodies] {
        for handover in ["take", "leave", "crash"] {
            let mut game =
                ball_on_the_ground(Setup { corrector: Corrector::Interpolation, helper, ..Setup::PLAIN });
            game.kick("b", "ball", Vec3::Y * 8.0);
            game.run(0.5);
            assert!(game.body("a", "ball").is_kinematic() && game.position("a", "ball").y > 1.5);
            match handover {
                "take" => game.take("a", "ball"),
                "leave" => game.leave("b"),
                _ => game.net.crash("b"),
            }
            game.run(6.0);
            assert!(game.body("a", "ball").is_dynamic(), "{helper:?}, {handover}");
            assert!(!game.net.entity("c", "ball").is_kinematic(), "{helper:?}, {handover}");
            assert!((game.drawn("c", "ball").y - 0.25).abs() < 0.03, "{helper:?}, {handover}");
        }
    }
}
