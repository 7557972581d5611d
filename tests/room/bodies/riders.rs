//! A crate that flies along with its cart changes owner, or the cart does. Both are played back.

use glam::Vec3;
use snapwire::room::Following;

use super::Pace;
use crate::game::d3::Game;
use crate::game::{Setup, ticks};

const SPEED: f32 = 5.0;
const PLAYED: Setup = Setup { following: Following::Kinematic, delay: 0.15, ..Setup::PLAIN };

/// Peer "c" owns the crate, and "b" the cart.
fn flying_pair(setup: Setup) -> Game {
    let mut game = Game::new(setup, |scene| {
        scene.add_ball("crate", Vec3::Y);
        scene.add_ball("cart", Vec3::ZERO);
    });
    ["crate", "cart"].into_iter().for_each(|name| game.kick("b", name, Vec3::X * SPEED));
    game.run(2.0);
    game.take("c", "crate");
    game.run(3.0);
    game
}

fn watch(game: &mut Game, peer: &'static str, seconds: f32) -> Pace {
    let mut pace = Pace::new(game, peer, "crate");
    for _ in 0..ticks(seconds) {
        game.step();
        pace.observe(game);
    }
    pace
}

#[test]
fn a_crate_does_not_jump_when_its_owner_attaches_it_and_takes_the_cart_at_once() {
    let mut game = flying_pair(PLAYED);
    game.attach("c", "crate", "cart");
    game.take("c", "cart");
    watch(&mut game, "c", 1.0).assert_within(0.0..2.6 * SPEED, ());
}

#[test]
fn a_crate_does_not_jump_when_it_is_taken_with_a_cart_that_is_still_gliding() {
    const FAST: f32 = 15.0;
    let mut game = flying_pair(Setup { delay: 0.25, ..PLAYED });
    game.kick("b", "cart", Vec3::X * FAST);
    game.kick("c", "crate", Vec3::X * FAST);
    game.run(2.0);
    game.attach("c", "crate", "cart");
    game.run(0.5);
    // The claims cross, so the glide has only just begun when the cart is lost again.
    ["crate", "cart"].into_iter().for_each(|name| game.take("a", name));
    game.run(0.2);
    game.take("c", "cart");
    game.step();
    watch(&mut game, "c", 1.0).assert_within(-1.1 * FAST..2.6 * FAST, ());
}

#[test]
fn a_crate_keeps_its_speed_when_it_is_taken_on_a_cart_whose_owner_has_crashed() {
    let mut game = flying_pair(PLAYED);
    game.attach("c", "crate", "cart");
    game.net.crash("b");
    game.run(2.0);
    game.take("a", "crate");
    game.step();
    let speed = game.body("a", "crate").linvel().x;
    assert!((speed - SPEED).abs() < 0.1, "{speed} m/s");
}

#[test]
fn a_crate_does_not_jump_when_it_is_attached_to_a_cart_whose_owner_has_crashed() {
    let mut game = flying_pair(Setup { rate: 2.0, ..PLAYED });
    game.net.crash("b");
    game.run(1.5);
    game.attach("c", "crate", "cart");
    watch(&mut game, "a", 1.0).assert_within(-SPEED..3.6 * SPEED, ());
}
