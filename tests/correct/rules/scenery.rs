//! A replica crosses no fixed scenery that its owner did not cross, and stays behind none.

use super::engine::prelude::*;
use super::run::Run;
use super::{cuboid, vector};
use crate::rules::network::{Corrector, Trial, at_most, between, check};

/// The inner faces of a box with thin walls are this far from its middle.
const HALF: f32 = 3.0;
const THICKNESS: f32 = 0.1;

fn boxed_ball(trial: &Trial, is_bound: bool, has_ccd: bool) -> Run {
    Run::new(trial, is_bound, |world| {
        for side in [-1.0, 1.0].map(|sign| sign * (HALF + THICKNESS / 2.0)) {
            world.insert_collider(cuboid(THICKNESS / 2.0, 9.0, 9.0).translation(Vector::X * side), None);
            world.insert_collider(cuboid(9.0, THICKNESS / 2.0, 9.0).translation(Vector::Y * side), None);
        }
        let body = RigidBodyBuilder::dynamic().ccd_enabled(has_ccd).linear_damping(0.5).angular_damping(2.0);
        vec![world.insert(body, ColliderBuilder::ball(0.2).restitution(0.9)).0]
    })
}

fn stays_inside(trial: &Trial, is_bound: bool, has_ccd: bool) -> Result<(), String> {
    let mut run = boxed_ball(trial, is_bound, has_ccd);
    let mut random = trial.random();
    run.idle(60);
    for _ in 0..8 {
        let kick = vector(between(&mut random, -25.0, 25.0), between(&mut random, -25.0, 25.0), 0.0);
        run.owned(0).set_linvel(kick, true);
        for _ in 0..random.u32(10..90) {
            run.step();
            let places = [
                run.replica.bodies[run.bodies[0]].translation(),
                run.drawn(0).unwrap_or_default().translation,
            ];
            for (place, what) in
                places.into_iter().zip(["the body", "the picture"]).take(1 + usize::from(is_bound))
            {
                at_most(
                    &format!("the distance of {what} from the middle"),
                    place.abs().max_element(),
                    HALF + THICKNESS,
                )?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_kicked_ball_stays_in_its_box() {
    check(&Corrector::ALL, |trial| stays_inside(&trial, true, trial.seed % 5 == 0));
}

/// A follower alone sees no scenery, so it leaves the walls to the engine, which only stops dynamic bodies,
/// and not their pictures.
#[test]
fn a_kicked_ball_with_ccd_stays_in_its_box_without_a_binding() {
    let correctors = [Corrector::Blend, Corrector::Forecast, Corrector::History];
    check(&correctors, |trial| stays_inside(&trial, false, true));
}

#[test]
fn a_replica_behind_a_wall_ends_beside_its_owner() {
    check(&Corrector::ALL, |trial| {
        let mut random = trial.random();
        let is_restless = random.bool();
        let mut run = Run::new(&trial, random.bool(), |world| {
            world.insert_collider(cuboid(50.0, 1.0, 50.0).translation(-Vector::Y), None);
            world.insert_collider(cuboid(0.05, 9.0, 9.0), None);
            let body =
                RigidBodyBuilder::dynamic().translation(vector(-0.4, 0.2, 0.0)).can_sleep(!is_restless);
            vec![world.insert(body, cuboid(0.2, 0.2, 0.2)).0]
        });
        run.idle(120);
        run.replica.bodies[run.bodies[0]]
            .set_translation(vector(between(&mut random, 0.3, 1.5), 0.2, 0.0), true);
        run.idle(240);
        at_most("the error", run.error(), 0.05)
    });
}
