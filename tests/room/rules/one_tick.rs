//! Rule 5: one tick's velocity is not trusted when the poses say otherwise, by a replica or by a new owner.

use glam::Vec3;

use super::game::Game;
use crate::game::{DT, TIMEOUT, ticks};
use crate::rules::seeds::{between, blind_time, for_each_seed};

#[test]
fn a_block_that_hands_move_from_cell_to_cell_never_flies_off() {
    for_each_seed(|setup, random| {
        let mut game = Game::new(setup, |scene| {
            // Without the hand it stops within a fifth of a second's way.
            scene.add_ball("block", Vec3::ZERO).set_linear_damping(5.0);
        });
        let cell = between(random, 0.25, 1.0);
        let mut furthest = 0.0_f32;
        // A replica may take one jump for a steady move, at the speed that the poses on either side of it give.
        // Believing the jump's own velocity would take it 6 cells further for every 100 ms.
        let mut step = |game: &mut Game, jumper: Option<&str>| {
            game.step_with(|game| {
                jumper.into_iter().for_each(|peer| game.drag(peer, "block", Vec3::X * cell / DT))
            });
            furthest = jumper.map_or(furthest, |peer| furthest.max(game.position(peer, "block").x));
            for peer in game.peers() {
                let beyond = (game.drawn(peer, "block").x - furthest) / cell;
                assert!(beyond < 1.0, "{beyond} cells beyond at {peer} at {:?}", game.net.time);
            }
        };
        for holder in ["b", "a", "c"] {
            game.grab(holder, "block");
            for _ in 0..2 {
                let pause = ticks(blind_time(&setup).min(1.0) + between(random, 0.1, 0.4));
                (0..pause).for_each(|_| step(&mut game, None));
                step(&mut game, Some(holder));
            }
            // The last holder goes with the jump as its last state.
            if holder != "c" {
                (0..random.u32(1..ticks(0.5))).for_each(|_| step(&mut game, None));
            }
        }
        let crashes = random.bool();
        if crashes {
            step(&mut game, None);
            game.net.crash("c");
        } else {
            game.leave("c");
        }
        let wait = 1.0 + blind_time(&setup) + if crashes { TIMEOUT } else { 0.0 };
        (0..ticks(wait)).for_each(|_| step(&mut game, None));
    });
}
