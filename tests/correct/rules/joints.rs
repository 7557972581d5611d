//! Jointed bodies are drawn together through any move of their group.

use super::engine::prelude::*;
use super::run::Run;
use super::{cuboid, pin, vector};
use crate::rules::network::{Corrector, at_most, between, check};

const LINKS: usize = 6;
const HALF_LENGTH: f32 = 0.25;

#[test]
fn a_chain_is_drawn_in_one_piece_and_comes_to_rest_at_its_owner() {
    check(&Corrector::ALL, |trial| {
        let mut random = trial.random();
        let end = Vector::X * HALF_LENGTH;
        let mut run = Run::new(&trial, true, |world| {
            world.insert_collider(cuboid(500.0, 1.0, 500.0).translation(-Vector::Y), None);
            let link = |index: usize| {
                let place = end * 2.0 * index as f32 + Vector::Y * 0.1;
                let body =
                    RigidBodyBuilder::dynamic().translation(place).linear_damping(0.3).angular_damping(2.0);
                world.insert(body, cuboid(HALF_LENGTH - 0.02, 0.1, 0.1)).0
            };
            let links: Vec<_> = (0..LINKS).map(link).collect();
            links
                .windows(2)
                .for_each(|pair| _ = world.insert_impulse_joint(pair[0], pair[1], pin(end, -end)));
            links
        });
        run.idle(90);
        for _ in 0..6 {
            let [x, y, z] = [(); 3].map(|()| between(&mut random, -6.0, 6.0));
            match random.u8(..3) {
                0 => (0..LINKS).for_each(|link| run.teleport(link, vector(3.0 * x, 0.3 * y.abs(), z))),
                1 => (0..LINKS).for_each(|link| run.owned(link).set_linvel(vector(x, y.abs(), z), true)),
                _ => run.owned(random.usize(..LINKS)).set_linvel(vector(x, 6.0 + y.abs(), z), true),
            }
            for _ in 0..random.u32(20..90) {
                run.step();
                let poses: Option<Vec<_>> = (0..LINKS).map(|link| run.drawn(link)).collect();
                for pair in poses.ok_or("a link is hidden")?.windows(2) {
                    at_most("a joint's gap", (pair[0] * end).distance(pair[1] * -end), 0.02)?;
                }
            }
        }
        run.idle(480);
        // Each link is drawn from the one before, so their deadzones of a degree add up along the chain.
        at_most("the last error", run.error(), 0.02 + 2.0 * HALF_LENGTH * LINKS as f32 * 1f32.to_radians())
    });
}
