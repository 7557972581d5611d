//! Correction never makes a right replica wrong.

use fastrand::Rng;

use super::engine::prelude::*;
use super::run::Run;
use super::{cuboid, pin, vector};
use crate::rules::network::{Corrector, DT, Trial, at_most, between, check};

#[derive(Clone, Copy, Debug)]
enum Scene {
    DrivenBall,
    DampedFall,
    Pendulum { links: usize },
    Spring,
}

impl Scene {
    fn pick(random: &mut Rng) -> Self {
        [
            Self::DrivenBall,
            Self::DampedFall,
            Self::Pendulum { links: 1 },
            Self::Pendulum { links: 2 },
            Self::Spring,
        ][random.usize(..5)]
    }

    /// Every body starts at rest, in balance.
    fn build(self, world: &mut PhysicsWorld) -> Vec<RigidBodyHandle> {
        let mut ball = |body: RigidBodyBuilder, y: f32| {
            world.insert(body.translation(vector(0.0, y, 0.0)), ColliderBuilder::ball(0.3).mass(1.0)).0
        };
        let dynamic = RigidBodyBuilder::dynamic;
        match self {
            Self::DrivenBall => {
                let bodies = vec![ball(dynamic(), 0.3)];
                world.insert_collider(cuboid(500.0, 1.0, 500.0).translation(-Vector::Y), None);
                bodies
            }
            Self::DampedFall => vec![ball(dynamic().linear_damping(1.0).gravity_scale(0.0), 0.0)],
            Self::Pendulum { links } => {
                let pivot = ball(RigidBodyBuilder::fixed(), 0.0);
                let bobs: Vec<_> =
                    (1..=links).map(|link| ball(dynamic().linear_damping(0.2), -(link as f32))).collect();
                for (above, &bob) in std::iter::once(pivot).chain(bobs.clone()).zip(&bobs) {
                    world.insert_impulse_joint(above, bob, pin(Vector::ZERO, Vector::Y));
                }
                bobs
            }
            Self::Spring => {
                let (hook, bob) = (
                    ball(RigidBodyBuilder::fixed(), 0.0),
                    ball(dynamic().gravity_scale(0.0).locked_axes(LockedAxes::TRANSLATION_LOCKED_X), -3.0),
                );
                world.insert_impulse_joint(hook, bob, SpringJointBuilder::new(3.0, 100.0, 2.0));
                vec![bob]
            }
        }
    }

    /// Runs with the same forces at both ends, and returns the mean error of the last `measured` ticks.
    fn drive(self, run: &mut Run, random: &mut Rng, ticks: u32, measured: u32) -> f32 {
        let (rate, body) = (between(random, 1.0, 2.5), *run.bodies.last().unwrap());
        let strength = if matches!(self, Self::Pendulum { .. }) { 1.5 } else { 15.0 };
        let errors = (0..ticks).map(|tick| {
            let (sin, cos) = (tick as f32 * DT * rate).sin_cos();
            run.step_with(|world| {
                let body = &mut world.bodies[body];
                match self {
                    Self::DampedFall => body.set_gravity_scale(1.0, true),
                    Self::Spring => body.apply_impulse(Vector::Y * cos * strength * DT, true),
                    _ => body.apply_impulse(vector(cos, 0.0, sin) * strength * DT, true),
                }
            });
            if tick < ticks - measured { 0.0 } else { run.error() }
        });
        errors.sum::<f32>() / measured as f32
    }
}

/// A start that the owner confirms too late, after several losses in a row, cannot be told from a local push.
/// Only history finds its way back after that, so the others get a link without loss.
#[test]
fn a_replica_that_sets_off_with_its_owner_stays_right() {
    check(&[Corrector::Blend, Corrector::Forecast, Corrector::History], |trial| {
        let trial =
            Trial { loss: if trial.corrector == Corrector::History { trial.loss } else { 0.0 }, ..trial };
        let mut random = trial.random();
        let scene = Scene::pick(&mut random);
        let mut run = Run::new(&trial, false, |world| scene.build(world));
        run.idle(240);
        at_most(&format!("{scene:?}: the mean error"), scene.drive(&mut run, &mut random, 360, 360), 0.03)
    });
}

#[test]
fn history_finds_the_path_of_an_owner_that_feels_the_same_forces() {
    check(&[Corrector::History], |trial| {
        let mut random = trial.random();
        let scene = Scene::pick(&mut random);
        let mut run = Run::new(&trial, false, |world| scene.build(world));
        run.owned(0)
            .set_linvel(if matches!(scene, Scene::Spring) { Vector::Y } else { vector(1.0, 0.0, 0.5) }, true);
        // A double pendulum swings a good part of a period within such a delay, and is not always caught.
        let limit = if trial.delay_ms > 150 { 0.2 } else { 0.03 };
        at_most(&format!("{scene:?}: the mean error"), scene.drive(&mut run, &mut random, 900, 300), limit)
    });
}
