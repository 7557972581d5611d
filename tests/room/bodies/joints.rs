//! Jointed bodies that are grabbed, or have two owners.

use glam::Vec3;
use snapwire::room::Following;

use crate::game::d3::Game;
use crate::game::{DT, Helper, PEERS, Setup, for_each, ticks};

const CHAIN: [&str; 3] = ["hip", "knee", "foot"];

#[test]
fn any_link_of_a_multibody_can_be_grabbed() {
    for_each(Setup::each_way_and_helper(), |setup| {
        for link in CHAIN {
            let mut game = Game::new(setup, |scene| scene.add_chain(&CHAIN, Vec3::ZERO, true));
            game.grab("c", link);
            for _ in 0..ticks(1.0) {
                game.step_with(|game| game.drag("c", link, Vec3::Y));
            }
            game.release("c", link);
            game.run(2.5);
            for peer in PEERS {
                let gap = game.drawn_gap(peer, &CHAIN);
                assert!(gap < 0.05 || setup.helper == Helper::RoomBodies, "{gap} m at {peer}, {link}");
                assert!(game.drawn(peer, link).length() < 10.0, "at {peer}, {link}");
            }
            assert!(game.body("c", link).is_dynamic(), "{link}");
        }
    });
}

#[test]
fn a_ragdoll_follows_the_limb_that_another_peer_drags() {
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = Game::new(setup, |scene| {
            scene.add_ground();
            scene.add_chain(&CHAIN, Vec3::Y * 0.25, false);
        });
        game.grab("c", "foot");
        for tick in 0..ticks(3.0) {
            game.step_with(|game| game.drag("c", "foot", Vec3::X * if tick < 120 { 1.5 } else { 0.0 }));
            for peer in PEERS.into_iter().filter(|_| setup.helper == Helper::RoomBinding) {
                let gap = game.drawn_gap(peer, &CHAIN);
                assert!(gap < 0.05, "{gap} m at {peer} on tick {tick}");
            }
        }
        assert!((game.position("c", "foot").x - 5.0).abs() < 0.02);
        assert!(PEERS.iter().all(|peer| game.drawn(peer, "hip").x > 2.9));
    });
}

#[test]
fn a_joint_between_two_owners_does_not_swing() {
    for_each(Setup::each_way(), |setup| {
        for delay in [0.0, 0.05, 0.12, 0.25] {
            let setup = Setup { delay, ..setup };
            let pair = &CHAIN[..2];
            let mut game = Game::new(setup, |scene| scene.add_chain(pair, Vec3::ZERO, false));
            game.take("c", "knee");
            game.run(1.0);
            // One owner tows the other's ball away at up to 2 m/s, and then lets both drift.
            let (mut last, mut back, mut fastest, mut gap) = (0.0_f32, 0.0_f32, 0.0_f32, 0.0_f32);
            for tick in 0..ticks(8.0) {
                if tick < ticks(4.0) {
                    game.kick("b", "hip", Vec3::NEG_X * (2.0 * tick as f32 * DT).min(2.0));
                }
                game.step();
                let way = -game.drawn("c", "hip").x;
                back += (last - way).max(0.0);
                fastest = fastest.max((way - last).abs() / DT);
                gap = PEERS.iter().map(|peer| game.drawn_gap(peer, pair)).fold(gap, f32::max);
                last = way;
            }
            let apart = game.drawn("b", "hip").distance(game.drawn("c", "hip"));
            assert!(
                last > 13.5 && back < 0.01 && fastest < 3.0,
                "{last} m on, {back} back, {fastest} m/s at {delay} s"
            );
            assert!(gap < 0.01 && apart < 0.2, "a gap of {gap} m, and {apart} m apart at {delay} s");
        }
    });
}

#[test]
fn a_joint_between_two_owners_does_not_diverge_on_the_slowest_link() {
    for_each([2.0, 5.0, 60.0].map(|rate| Setup { rate, delay: 0.25, ..Setup::PLAIN }), |setup| {
        let mut game = Game::new(setup, |scene| scene.add_chain(&CHAIN[..2], Vec3::ZERO, false));
        game.take("c", "knee");
        game.run(1.5);
        game.kick("b", "hip", Vec3::new(-2.0, 1.0, 0.0));
        game.run(10.0);
        // Nothing damps the spin, and straight extrapolation misses the circle, so some difference remains.
        for _ in 0..ticks(20.0) {
            game.step();
            let apart = game.drawn("b", "hip").distance(game.drawn("c", "hip"));
            assert!(apart < 0.5, "{apart} m");
        }
    });
}

#[track_caller]
fn assert_whole_for(game: &mut Game, seconds: f32) {
    for tick in 0..ticks(seconds) {
        game.step();
        for peer in game.peers() {
            let gap = game.drawn_gap(peer, &CHAIN);
            assert!(gap < 0.05, "{gap} m at {peer} on tick {tick}");
        }
    }
}

#[test]
fn limbs_stay_on_a_part_that_another_peer_holds_still() {
    for_each(Setup::each_way(), |setup| {
        let mut game = Game::new(setup, |scene| scene.add_chain(&CHAIN, Vec3::ZERO, false));
        game.grab("c", "knee");
        for _ in 0..4 {
            game.run(0.2);
            game.kick("b", "hip", Vec3::Y);
            assert_whole_for(&mut game, 1.0);
            game.run(3.0);
        }
    });
}

#[test]
fn a_chain_that_is_taken_while_it_is_being_corrected_stays_whole() {
    for wait in 12..18 {
        let setup = Setup { delay: 0.2, ..Setup::PLAIN };
        let mut game = Game::new(setup, |scene| scene.add_chain(&CHAIN, Vec3::ZERO, false));
        game.kick("b", "foot", Vec3::Y * 4.0);
        (0..wait).for_each(|_| game.step());
        CHAIN.into_iter().for_each(|name| game.take("c", name));
        for tick in 0..ticks(1.0) {
            game.step();
            let gap = game.drawn_gap("c", &CHAIN);
            assert!(gap < 0.02, "{gap} m on tick {tick}, after {wait}");
        }
    }
}

#[test]
fn the_part_of_an_owner_that_has_crashed_goes_along_with_the_rest() {
    for_each(Setup::each_way(), |setup| {
        let mut game = Game::new(setup, |scene| {
            scene.add_chain(&CHAIN, Vec3::ZERO, false);
            CHAIN.into_iter().for_each(|name| scene.body(name).set_linear_damping(0.5));
        });
        ["hip", "foot"].into_iter().for_each(|name| game.take("c", name));
        game.run(1.0);
        CHAIN.into_iter().for_each(|name| game.kick(game.owner(name).unwrap(), name, Vec3::X * 4.0));
        game.run(1.0);
        game.net.crash("b");
        game.run(1.2);
        let mut expected = game.body("c", "hip").linvel().x;
        for tick in 0..ticks(1.6) {
            game.step();
            expected /= 1.0 + 0.5 * DT;
            let speed = game.body("c", "hip").linvel().x;
            assert!((speed - expected).abs() < 0.02, "{speed} m/s, not {expected}, on tick {tick}");
        }
    });
}

#[test]
fn limbs_whose_owner_leaves_stay_on_the_part_that_is_dragged() {
    let setup = Setup { following: Following::Kinematic, delay: 0.2, ..Setup::PLAIN };
    let mut game = Game::new(setup, |scene| scene.add_chain(&CHAIN, Vec3::ZERO, false));
    game.grab("a", "knee");
    for tick in 0..ticks(3.0) {
        if tick == ticks(1.5) {
            game.leave("b");
        }
        game.step_with(|game| game.drag("a", "knee", Vec3::X * 2.0));
        let gap = game.drawn_gap("c", &CHAIN);
        assert!(gap < 0.05 || tick < ticks(1.5), "{gap} m on tick {tick}");
    }
}
