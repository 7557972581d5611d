//! Bodies that are attached to others.

use glam::Vec3;
use snapwire::room::Room;

use super::Pace;
use crate::game::d3::{Game, spin};
use crate::game::{PEERS, Setup, for_each, ticks};

const VELOCITY: Vec3 = Vec3::new(8.0, 0.0, 0.0);
const SEAT: Vec3 = Vec3::Y;

/// A cart of "b" and a crate of `owner` fly side by side.
fn convoy(setup: Setup, owner: &str) -> Game {
    let mut game = Game::new(setup, |scene| {
        scene.add_ball("crate", SEAT);
        scene.add_ball("cart", Vec3::ZERO);
    });
    ["cart", "crate"].into_iter().for_each(|name| game.kick("b", name, VELOCITY));
    game.run(1.0);
    game.take(owner, "crate");
    game.run(2.0);
    game
}

/// Runs, and checks on every tick that each peer draws the crate where it began on the cart.
#[track_caller]
fn assert_seated(game: &mut Game, seconds: f32, tolerance: f32, mut hand: impl FnMut(&mut Game, u32)) {
    let seats = PEERS.map(|peer| game.drawn_within(peer, "crate", "cart"));
    for tick in 0..ticks(seconds) {
        game.step_with(|game| hand(game, tick));
        for (peer, seat) in PEERS.into_iter().zip(seats) {
            let slip = game.drawn_within(peer, "crate", "cart").distance(seat);
            assert!(slip < tolerance, "{slip} m at {peer} on tick {tick}");
        }
    }
}

#[test]
fn attaching_and_detaching_at_speed_makes_no_jump() {
    for_each(Setup::each_way_and_helper(), |setup| {
        for owner in ["b", "c"] {
            let mut game = convoy(setup, owner);
            let mut paces = PEERS.map(|peer| Pace::new(&game, peer, "crate"));
            for tick in 0..ticks(3.0) {
                match tick {
                    0 => game.attach(owner, "crate", "cart"),
                    90 => game.detach(owner, "crate"),
                    _ => {}
                }
                game.step();
                paces.iter_mut().for_each(|pace| pace.observe(&game));
            }
            paces.iter().for_each(|pace| pace.assert_near(VELOCITY.x, owner));
        }
    });
}

#[test]
fn a_chain_of_parents_moves_as_one_in_any_slot_order() {
    const CHAIN: [&str; 3] = ["cart", "crate", "lid"];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for setup in Setup::each_way_and_helper().filter(|setup| setup.corrector == Setup::PLAIN.corrector) {
            let mut game = Game::new(setup, |scene| {
                for level in order {
                    scene.add_ball(CHAIN[level], SEAT * level as f32);
                }
            });
            game.attach("b", "crate", "cart");
            game.attach("b", "lid", "crate");
            game.run(1.0);
            for tick in 0..ticks(1.0) {
                let velocity = VELOCITY * if tick < 30 { 1.0 } else { -1.0 };
                game.step_with(|game| CHAIN.into_iter().for_each(|name| game.kick("b", name, velocity)));
                let bodies = game.position("a", "lid") - game.position("a", "cart");
                let drawn = game.drawn("a", "lid") - game.drawn("a", "cart");
                let slip = bodies.distance(2.0 * SEAT).max(drawn.distance(2.0 * SEAT));
                assert!(slip < 0.01, "{slip} m on tick {tick} in order {order:?}: {setup:?}");
            }
        }
    }
}

#[test]
fn a_rider_goes_with_a_parent_that_is_teleported() {
    for_each(Setup::each_way_and_helper(), |setup| {
        for owner in ["b", "c"] {
            let mut game = convoy(setup, owner);
            game.attach(owner, "crate", "cart");
            game.run(2.0);
            // The crate flies free at its owner, where the cart's replica may land at its snapshot, which is up to 100 ms old.
            assert_seated(&mut game, 1.0, 0.1 * VELOCITY.x, |game, tick| {
                if tick == 0 {
                    game.teleport("b", "cart", Vec3::Z * 30.0);
                }
                if tick == 0 && owner == "b" {
                    game.teleport("b", "crate", Vec3::Z * 30.0);
                }
            });
            assert!(game.drawn("a", "crate").z > 29.9);
        }
    });
}

#[test]
fn a_rider_goes_with_a_parent_that_is_corrected() {
    for_each(Setup::each_way_and_helper().filter(|setup| !setup.is_played()), |setup| {
        let mut game = convoy(setup, "b");
        game.attach("b", "crate", "cart");
        game.run(1.0);
        assert_seated(&mut game, 2.0, 0.03, |game, tick| {
            if tick == 0 {
                game.kick("a", "cart", VELOCITY + Vec3::Z * 5.0);
                game.body("a", "cart").set_angvel(spin(3.0), true);
            }
        });
        assert!(game.drawn("a", "crate").z.abs() < 0.05);
    });
}

#[test]
fn a_rider_stays_on_a_parent_that_another_peer_grabs() {
    for_each(Setup::each_way(), |setup| {
        let mut game = convoy(setup, "b");
        game.grab("b", "crate");
        game.attach("b", "crate", "cart");
        game.run(1.0);
        game.grab("c", "cart");
        assert_seated(&mut game, 2.0, 0.03, |game, _| game.drag("c", "cart", VELOCITY));
    });
}

#[test]
fn a_rider_whose_parent_is_removed_flies_on() {
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = convoy(setup, "b");
        game.attach("b", "crate", "cart");
        game.run(1.0);
        let mut paces = PEERS.map(|peer| Pace::new(&game, peer, "crate"));
        game.net.call("c", "cart", Room::remove).unwrap();
        for _ in 0..ticks(2.0) {
            game.step();
            paces.iter_mut().for_each(|pace| pace.observe(&game));
        }
        paces.iter().for_each(|pace| pace.assert_near(VELOCITY.x, "removed"));
        assert_eq!(game.body("c", "crate").is_kinematic(), setup.is_played());
    });
}
