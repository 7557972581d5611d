//! Rule 3: a replica stays on its owner's side of the scenery, and so does a body that is taken over.

use glam::Vec3;

use super::game::Game;
use super::game::engine::prelude::ColliderBuilder;
use super::handovers::{Handover, Handovers};
use crate::game::{TIMEOUT, ticks};
use crate::rules::seeds::{between, blind_time, for_each_seed};

/// Of each of two cells, which a thin wall at zero divides.
const WIDTH: f32 = 6.0;

#[test]
fn a_ball_that_is_kicked_at_thin_walls_stays_in_its_owners_cell() {
    for_each_seed(|setup, random| {
        let mut game = Game::new(setup, |scene| {
            scene.add_ground();
            for x in [-WIDTH, 0.0, WIDTH] {
                scene.add_wall(Vec3::X * x, Vec3::new(0.05, 200.0, 200.0));
            }
            let ball =
                scene.add("ball", Vec3::new(-3.0, 2.0, 0.0), ColliderBuilder::ball(0.25).restitution(0.9));
            ball.enable_ccd(true);
        });
        // No hand takes part, since a hand can push a body through a wall.
        let mut handovers = Handovers::new(&[Handover::Take, Handover::Leave, Handover::Crash], random);
        for cell in [-WIDTH..0.0, 0.0..WIDTH] {
            for tick in 0..ticks(3.0) {
                if let Some(owner) = game.owner("ball").filter(|_| random.u32(..ticks(0.6)) == 0) {
                    let velocity = Vec3::new(between(random, -25.0, 25.0), between(random, -8.0, 8.0), 0.0);
                    game.kick(owner, "ball", velocity);
                }
                handovers.step(&mut game, &["ball"], None);
                for peer in game.peers() {
                    for place in [game.position(peer, "ball"), game.drawn(peer, "ball")] {
                        assert!(
                            cell.contains(&place.x) && place.y > 0.0,
                            "{place} at {peer} on tick {tick} in {cell:?}"
                        );
                    }
                }
            }
            if cell.start < 0.0 {
                // A teleport is lost if it crosses a claim.
                game.run(blind_time(&setup) + if handovers.has_crashed { TIMEOUT } else { 0.0 });
                game.run_until(|game| game.owner("ball").is_some());
                game.teleport(game.owner("ball").unwrap(), "ball", Vec3::X * WIDTH);
                game.run(blind_time(&setup) + if setup.is_played() { 1.0 } else { 0.0 });
            }
        }
    });
}
