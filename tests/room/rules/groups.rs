//! Rule 4: jointed bodies, and riders with their carriers, are drawn together.

use glam::Vec3;

use super::game::Game;
use super::handovers::{Handover, Handovers};
use crate::game::ticks;
use crate::rules::seeds::{between, blind_time, for_each_seed};

const CHAIN: [&str; 3] = ["hip", "knee", "foot"];

fn assert_whole(game: &Game, tick: u32) {
    for peer in game.peers() {
        let gap = game.drawn_gap(peer, &CHAIN);
        // A peer's own bodies are drawn as its engine has them, whose joints give a little.
        let owns_any = CHAIN.iter().any(|name| game.net.entity(peer, name).is_mine());
        let give = if owns_any { game.gap(peer, &CHAIN).min(0.25) } else { 0.0 };
        assert!(gap < 0.05 + give, "a joint is {gap} m apart at {peer} on tick {tick}");
    }
}

/// The delay excuses no gap, since each peer knows the joints and the seats.
#[test]
fn a_chain_holds_together_whoever_owns_which_part() {
    for_each_seed(|setup, random| {
        let mut game = Game::new(setup, |scene| {
            scene.add_chain(&CHAIN, Vec3::ZERO, false);
            CHAIN.into_iter().for_each(|name| scene.body(name).set_linear_damping(0.5));
            CHAIN.into_iter().for_each(|name| scene.body(name).set_angular_damping(2.0));
        });
        let mut handovers = Handovers::new(&Handover::ALL, random);
        for tick in 0..ticks(6.0) {
            let name = CHAIN[random.usize(..CHAIN.len())];
            if let Some(owner) = game.owner(name).filter(|_| random.u32(..ticks(0.7)) == 0) {
                game.kick(
                    owner,
                    name,
                    Vec3::new(between(random, -4.0, 4.0), between(random, -4.0, 4.0), 0.0),
                );
            }
            handovers.step(&mut game, &CHAIN, None);
            assert_whole(&game, tick);
        }
        // A teleport needs one owner for all the parts, and no claim may cross it.
        handovers.let_go(&mut game);
        CHAIN.into_iter().for_each(|name| game.take("a", name));
        game.run(2.0 * blind_time(&setup));
        CHAIN.into_iter().for_each(|name| game.take("a", name));
        game.run(blind_time(&setup));
        CHAIN.into_iter().for_each(|name| game.teleport("a", name, Vec3::Y * 20.0));
        for tick in 0..ticks(0.5 + blind_time(&setup)) {
            game.step();
            assert_whole(&game, ticks(6.0) + tick);
        }
    });
}

#[test]
fn riders_of_several_owners_stay_on_a_cart_that_is_kicked_teleported_and_handed_over() {
    for_each_seed(|setup, random| {
        let mut game = Game::new(setup, |scene| {
            scene.add_ball("lid", Vec3::Y * 2.0);
            scene.add_ball("cart", Vec3::ZERO);
            scene.add_ball("crate", Vec3::Y);
            for name in ["lid", "crate"] {
                let collider = scene.body(name).colliders()[0];
                scene.world.colliders[collider].set_sensor(true);
            }
        });
        for (owner, rider, parent) in [("a", "crate", "cart"), ("c", "lid", "crate")] {
            game.grab(owner, rider);
            game.attach(owner, rider, parent);
        }
        game.run(1.0 + blind_time(&setup));
        let mut handovers = Handovers::new(&Handover::ALL, random);
        for tick in 0..ticks(6.0) {
            if let Some(owner) = game.owner("cart").filter(|_| random.u32(..ticks(0.7)) == 0) {
                game.kick(
                    owner,
                    "cart",
                    Vec3::new(between(random, -8.0, 8.0), between(random, -8.0, 8.0), 0.0),
                );
                if random.u8(..3) == 0 {
                    // A game that teleports a cart takes its own riders along.
                    let own = ["cart", "crate", "lid"]
                        .into_iter()
                        .take_while(|name| game.net.entity(owner, name).is_mine());
                    for name in own.collect::<Vec<_>>() {
                        game.teleport(owner, name, Vec3::Y * 20.0);
                    }
                }
            }
            handovers.step(&mut game, &["cart"], None);
            // Nobody holds the lid in its seat once its holder has gone.
            let is_held = game.peers().contains(&"c");
            let seats = [("crate", "cart"), ("lid", "crate")].into_iter().take(1 + usize::from(is_held));
            for (rider, parent) in seats {
                for peer in game.peers() {
                    let slip = game.drawn_within(peer, rider, parent).distance(Vec3::Y);
                    assert!(slip < 0.05, "the {rider} is {slip} m from its seat at {peer} on tick {tick}");
                }
            }
        }
    });
}
