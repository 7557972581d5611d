//! Rule 1: correction does not make a right replica wrong, and neither does a change of owner.

use glam::Vec3;

use super::game::engine::prelude::ColliderBuilder;
use super::game::{Game, Scene, lift, lower};
use super::handovers::{Handover, Handovers};
use crate::game::{PEERS, Setup, ticks};
use crate::rules::seeds::{between, blind_time, for_each_seed, has_age_limit, within_age_limit};

const BODIES: [&str; 4] = ["puck", "ball", "near", "far"];

fn build(scene: &mut Scene) {
    scene.add_ground();
    scene.add("ball", Vec3::Y * 0.25, ColliderBuilder::ball(0.25).friction(0.0));
    scene.add_ball("puck", Vec3::Y * 20.0);
    scene.add_chain(&["near", "far"], Vec3::Y * 30.0, false);
    for name in ["puck", "near", "far"] {
        scene.body(name).set_gravity_scale(0.0, false);
    }
}

#[test]
fn bodies_that_all_peers_simulate_alike_keep_their_course() {
    for_each_seed(|setup, random| {
        let setup = within_age_limit(setup);
        let mut game = Game::new(setup, build);
        game.run(2.0);
        let mut alone = Scene::new();
        build(&mut alone);
        let speed = between(random, 1.0, 4.0);
        for name in BODIES {
            let velocity =
                Vec3::new(speed, if name == "ball" { between(random, 2.0, 9.0) } else { 0.0 }, 0.0);
            alone.body(name).set_linvel(lower(velocity), true);
            PEERS.into_iter().for_each(|peer| game.kick(peer, name, velocity));
        }
        let kinds: &[Handover] = match has_age_limit(&setup) {
            true => &[Handover::Take, Handover::Leave],
            false => &[Handover::Take, Handover::Leave, Handover::Crash],
        };
        let mut handovers = Handovers::new(kinds, random);
        // A replica that sets off is rightly put back if no news comes, so the first is not lost.
        game.net.set_conditions(setup.conditions().with_loss(0.0));
        let first_news = ticks(blind_time(&Setup { loss: 0.0, ..setup }));
        for tick in 0..ticks(6.0) {
            if tick == first_news {
                game.net.set_conditions(setup.conditions());
            }
            if tick < first_news {
                game.step()
            } else {
                handovers.step(&mut game, &BODIES, None)
            }
            alone.world.step();
            for peer in game.peers() {
                // Playback simulates nothing, and is late on purpose. It can only be held to a straight course.
                if setup.is_played() {
                    let astray =
                        (game.drawn(peer, "puck") - lift(alone.body("puck").translation())).with_x(0.0);
                    assert!(astray.length() < 0.02, "{astray} at {peer} on tick {tick}");
                    continue;
                }
                // A new owner resets a corrector, and only `History` then sees a landing coming.
                for name in BODIES.into_iter().filter(|&name| name != "ball" || !has_age_limit(&setup)) {
                    let error = game.drawn(peer, name).distance(lift(alone.body(name).translation()));
                    assert!(error < 0.1, "{name} is {error} m off at {peer} on tick {tick}");
                }
            }
        }
    });
}
