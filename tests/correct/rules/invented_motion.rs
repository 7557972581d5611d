//! Correction invents no motion, and does not take one tick's velocity for the motion of a whole interval.
//!
//! The owner only ever moves forward along a line, so going back and going beyond are plain to see.

use fastrand::Rng;

use super::engine::prelude::*;
use super::run::Run;
use super::vector;
use crate::rules::network::{Corrector, DT, Trial, at_most, between, check};

const TOP_SPEED: f32 = 3.0;

/// Watches a body that is drawn along a line.
struct Watch {
    forward: Vector,
    last: Option<f32>,
    /// How far the last move backward has gone.
    retreat: f32,
}

/// What one tick showed, along the line.
#[derive(Default)]
struct Sight {
    speed: f32,
    retreat: f32,
    lead: f32,
}

impl Watch {
    fn new(random: &mut Rng) -> Self {
        let forward = vector(1.0, between(random, -1.0, 1.0), between(random, -1.0, 1.0)).normalize();
        Self { forward, last: None, retreat: 0.0 }
    }

    fn look(&mut self, run: &mut Run) -> Sight {
        let Some(drawn) = run.drawn(0).map(|drawn| drawn.translation.dot(self.forward)) else {
            return Sight::default();
        };
        let step = drawn - self.last.replace(drawn).filter(|_| !run.has_snapped(0)).unwrap_or(drawn);
        self.retreat = if step < -1e-5 { self.retreat - step } else { 0.0 };
        Sight {
            speed: step.abs() / DT,
            retreat: self.retreat,
            lead: drawn - run.owned(0).translation().dot(self.forward),
        }
    }
}

fn floating(trial: &Trial, random: &mut Rng, body: RigidBodyBuilder) -> Run {
    // The centre of mass is off the origin, which must make no difference.
    let ball = ColliderBuilder::ball(0.3).translation(Vector::Y * random.f32());
    Run::new(trial, random.bool(), |world| {
        world.gravity = Vector::ZERO;
        vec![world.insert(body.clone(), ball.clone()).0]
    })
}

/// How many times as fast as its owner a body may be drawn while it makes up for late news.
fn fastest(corrector: Corrector) -> f32 {
    match corrector {
        Corrector::Interpolation => 3.0,
        // The default velocity gain, times the snap distance, on top of the owner's speed.
        Corrector::Blend => 1.0 + 4.0 * 2.0 / TOP_SPEED,
        Corrector::Forecast | Corrector::History => 6.1,
    }
}

/// Nobody can know of a stop before the news comes. So a replica may lead by what the owner's drop in speed
/// amounts to over the age of its snapshot, and may go back only to give up such a lead.
#[test]
fn starts_stops_pauses_and_teleports_are_drawn_as_they_were() {
    check(&Corrector::ALL, |trial| {
        let mut random = trial.random();
        let kind = [RigidBodyType::Dynamic, RigidBodyType::KinematicVelocityBased][random.usize(..2)];
        let mut run = floating(&trial, &mut random, RigidBodyBuilder::new(kind));
        let mut watch = Watch::new(&mut random);
        run.idle(90);
        // Blend's default gains swing past the target by a tenth of the error, which is at most the snap distance.
        let overshoot = if trial.corrector == Corrector::Blend { 0.2 } else { 0.1 };
        let (mut speed, mut excuse) = (0.0f32, 0.0f32);
        for _ in 0..6 {
            let before = speed;
            match random.u8(..6) {
                0 => run.is_paused = true,
                1 => run.teleport(0, watch.forward * between(&mut random, 0.5, 20.0)),
                2 => speed = 0.0,
                _ => speed = between(&mut random, 1.0, TOP_SPEED),
            }
            run.owned(0).set_linvel(watch.forward * speed, true);
            let (changed_at, mut unheard_for) = (run.network.now, 0.0f32);
            let mut lead = 0.0f32;
            for tick in 0..180 {
                run.is_paused &= tick < 40;
                let since = run.network.now.since(changed_at).as_secs_f32();
                if run.staleness(0) >= since {
                    unheard_for = since + 2.0 * DT;
                }
                run.step();
                let sight = watch.look(&mut run);
                excuse = excuse.max((before - speed) * unheard_for);
                lead = lead.max(sight.lead);
                at_most("the lead", sight.lead, 1.1 * excuse + overshoot)?;
                at_most("the way back", sight.retreat, if excuse > 0.0 { 1.2 * lead + 0.05 } else { 0.03 })?;
                at_most("the speed", sight.speed, fastest(trial.corrector) * TOP_SPEED)?;
            }
            excuse = if watch.look(&mut run).lead > 0.05 { excuse } else { 0.0 };
        }
        Ok(())
    });
}

#[test]
fn a_body_that_is_moved_once_a_frame_is_drawn_moving_on() {
    check(&Corrector::ALL, |trial| {
        let mut random = trial.random();
        let mut run = floating(&trial, &mut random, RigidBodyBuilder::kinematic_position_based());
        let (mut watch, frame, speed) =
            (Watch::new(&mut random), random.u32(2..=4), between(&mut random, 1.0, TOP_SPEED));
        run.idle(random.u32(90..100));
        for tick in 0..480 {
            if tick % frame == 0 {
                run.owned(0).set_next_kinematic_translation(watch.forward * speed * DT * tick as f32);
            }
            run.step();
            let sight = watch.look(&mut run);
            // It takes a few snapshots to see that the velocities mislead.
            if tick as f32 * DT > 0.5 + 6.0 * trial.interval() {
                at_most("the way back", sight.retreat, 0.05)?;
                at_most("the lead", sight.lead, speed * (frame as f32 * DT + 0.5 * run.staleness(0)) + 0.02)?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_body_that_jumps_from_cell_to_cell_is_never_drawn_beyond_its_cell() {
    check(&Corrector::ALL, |trial| {
        let mut random = trial.random();
        let mut run = floating(&trial, &mut random, RigidBodyBuilder::kinematic_position_based());
        let mut watch = Watch::new(&mut random);
        run.idle(90);
        for cell in 1..=5 {
            run.owned(0).set_next_kinematic_translation(watch.forward * cell as f32);
            for _ in 0..random.u32(150..160) {
                run.step();
                let sight = watch.look(&mut run);
                at_most("the lead", sight.lead, 0.03)?;
                at_most("the way back", sight.retreat, 0.03)?;
            }
        }
        at_most("the last error", run.error(), 0.05)
    });
}
