//! Bodies that a player holds.

use glam::Vec3;
use snapwire::room::Room;

use crate::game::d3::{Game, lower};
use crate::game::{DT, Setup, for_each, ticks};

fn block(setup: Setup) -> Game {
    Game::new(setup, |scene| {
        scene.add_ball("block", Vec3::ZERO);
    })
}

#[test]
fn a_held_block_that_jumps_one_cell_is_never_drawn_beyond_it() {
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = block(setup);
        game.grab("c", "block");
        game.run(0.5);
        // The pauses put a jump on each tick of the send interval.
        for cell in 1..=3 {
            let cell = cell as f32;
            game.step_with(|game| {
                game.body("c", "block").set_next_kinematic_translation(lower(Vec3::X * cell));
                game.net.call("c", "block", Room::teleport).unwrap();
            });
            for _ in 0..30 {
                game.step();
                let x = game.drawn("a", "block").x;
                assert!((cell - 1.02..cell + 0.02).contains(&x), "{x} for cell {cell}");
            }
            assert!((game.drawn("a", "block").x - cell).abs() < 0.02);
        }
    });
}

#[test]
fn a_grabbed_body_makes_every_move_of_its_hand() {
    for_each(Setup::each_way_and_helper(), |setup| {
        for grabber in ["b", "c"] {
            let mut game = block(setup);
            game.grab(grabber, "block");
            for tick in 1..=10 {
                let hand = Vec3::new(3.0, 1.0, 0.0) * DT * tick as f32;
                game.step_with(|game| {
                    game.body(grabber, "block").set_next_kinematic_translation(lower(hand))
                });
                let miss = game.drawn(grabber, "block").distance(hand);
                assert!(miss < 1e-3, "{miss} m on tick {tick} at {grabber}");
            }
        }
    });
}

#[test]
fn a_body_that_is_let_go_one_tick_after_its_grab_is_thrown() {
    for_each(Setup::each_way_and_helper(), |setup| {
        let mut game = block(setup);
        game.grab("b", "block");
        game.step_with(|game| game.drag("b", "block", Vec3::X * 3.0));
        game.release("b", "block");
        game.run(1.0);
        let x = game.position("b", "block").x;
        assert!((x - 3.0 * DT * (ticks(1.0) + 1) as f32).abs() < 0.02, "{x}");
    });
}
