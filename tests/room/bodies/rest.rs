//! Bodies that rest, and bodies that only seem to.

use glam::Vec3;
use rapier3d::prelude::RigidBodyBuilder;
use snapwire::D3;
use snapwire::correct::CorrectionOutcome;

use crate::game::d3::{Game, cuboid, lower};
use crate::game::{PEERS, Setup, for_each, ticks};

#[test]
fn a_crate_on_a_slow_belt_is_sent_with_its_velocity() {
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = Game::new(setup, |scene| {
            scene.add_ground();
            let belt = RigidBodyBuilder::kinematic_velocity_based().linvel(lower(Vec3::X * 0.08));
            scene.world.insert(belt, cuboid(Vec3::new(20.0, 0.5, 2.0)));
            scene.add("crate", Vec3::Y * 0.75, cuboid(Vec3::splat(0.25)));
        });
        for _ in 0..ticks(4.0) {
            game.step();
            let sent = game.net.entity("a", "crate").body::<D3>().unwrap();
            assert!(!sent.asleep && (sent.linear_velocity[0] - 0.08).abs() < 0.01, "{sent:?}");
            assert!(game.drawn("a", "crate").distance(game.position("b", "crate")) < 0.03);
        }
    });
}

#[test]
fn a_body_stays_sent_as_asleep_when_something_only_wakes_it() {
    let mut game = Game::new(Setup::PLAIN, |scene| {
        scene.add_ground();
        scene.add("crate", Vec3::Y * 0.25, cuboid(Vec3::splat(0.25)));
    });
    let is_sent_asleep = |game: &Game| game.net.entity("b", "crate").body::<D3>().unwrap().asleep;
    game.run_until(is_sent_asleep);
    for _ in 0..ticks(1.0) {
        game.step_with(|game| game.body("b", "crate").wake_up(true));
        assert!(is_sent_asleep(&game));
    }
    game.step_with(|game| game.kick("b", "crate", Vec3::X));
    assert!(!is_sent_asleep(&game));
}

#[test]
fn a_stack_of_three_owners_falls_asleep_everywhere() {
    const CRATES: [&str; 3] = ["bottom", "middle", "top"];
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = Game::new(setup, |scene| {
            scene.add_ground();
            for (level, name) in CRATES.into_iter().enumerate() {
                scene.add(name, Vec3::Y * (0.25 + 0.5 * level as f32), cuboid(Vec3::splat(0.25)));
            }
        });
        PEERS.into_iter().zip(CRATES).for_each(|(peer, name)| game.take(peer, name));
        game.run(0.5);
        game.kick("c", "top", Vec3::Y * 2.0);
        game.run(5.0);
        for (peer, name) in PEERS.into_iter().flat_map(|peer| CRATES.map(|name| (peer, name))) {
            assert!(game.body(peer, name).is_sleeping(), "{name} at {peer}");
        }
    });
}

#[test]
fn a_settled_sleeper_is_skipped_until_it_is_disturbed() {
    let mut game = Game::new(Setup::PLAIN, |scene| {
        scene.add_ball("ball", Vec3::ZERO);
    });
    game.run(4.0);
    // `History` gives a replica its owner's locks on every tick that it runs.
    game.body("a", "ball").set_locked_axes(rapier3d::prelude::LockedAxes::ROTATION_LOCKED, false);
    game.run(2.0);
    assert!(!game.body("a", "ball").locked_axes().is_empty());
    assert_eq!(game.outcome("a", "ball"), Some(CorrectionOutcome::None));

    game.kick("a", "ball", Vec3::X);
    game.run(1.5);
    assert!(game.body("a", "ball").locked_axes().is_empty() && game.drawn("a", "ball").length() < 0.02);
    game.run(4.0);
    game.kick("b", "ball", Vec3::X);
    game.run(0.5);
    assert!(game.drawn("a", "ball").distance(game.position("b", "ball")) < 0.03);
}
