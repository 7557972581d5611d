//! Measures a match, tick by tick.

use super::hits::{AFTER_GOAL, HitMeter};
use super::timeline::{Moment, Picture};
use crate::sim::metrics::Distribution;
use crate::sim::motion::Motion;
use crate::sim::scene::cars::{BALL, PLAYERS, body_of};
use crate::sim::time::TICK_RATE;

/// Figures count after this tick, which is two seconds after the kick-off.
const WARM_UP_TICKS: u64 = 5 * TICK_RATE as u64;

#[derive(Default)]
pub struct MatchMeter {
    /// The drawn position against the server's at the same tick.
    pub own_error: Distribution,
    pub others_error: Distribution,
    /// It leaves out the ticks after a goal, which clients do not predict.
    pub ball_error: Distribution,
    /// For each measured tick, the share of the players whose command was not there.
    pub missed_commands: Distribution,
    pub steps_per_tick: Distribution,
    /// Of the server's cars.
    pub speed: Distribution,
    /// Their ticks.
    pub goals: Vec<u64>,
    hits: [HitMeter; PLAYERS],
    last_tick: u64,
}

impl MatchMeter {
    pub fn observe(&mut self, Moment { outcome, pictures, .. }: &Moment) {
        self.last_tick = outcome.tick;
        if outcome.is_goal {
            self.goals.push(outcome.tick);
        }
        if outcome.tick <= WARM_UP_TICKS {
            return;
        }
        self.missed_commands.add(outcome.missed_commands as f32 / PLAYERS as f32);
        for (seat, picture) in pictures.iter().enumerate() {
            self.speed.add(outcome.bodies[body_of(seat)].velocity.length());
            picture.iter().for_each(|picture| self.compare(seat, picture, &outcome.bodies));
        }
    }

    fn compare(&mut self, seat: usize, picture: &Picture, truth: &[Motion]) {
        self.steps_per_tick.add(1.0 + picture.replayed_ticks as f32);
        for (body, (drawn, truth)) in picture.bodies.iter().zip(truth).enumerate() {
            let Some(drawn) = drawn else { continue };
            let error = drawn.motion.pose.position.distance(truth.pose.position);
            if body == BALL {
                if self.goals.last().is_none_or(|goal| picture.tick >= goal + AFTER_GOAL) {
                    self.ball_error.add(error);
                }
                self.hits[seat].observe(picture.tick, picture.has_hit_ball, error);
            } else if body == body_of(seat) {
                self.own_error.add(error);
            } else {
                self.others_error.add(error);
            }
        }
    }

    /// The ball's worst error after each hit of each player.
    pub fn hit_errors(&self) -> Distribution {
        let mut errors = Distribution::default();
        let hits = self.hits.iter().flat_map(|hits| hits.errors(&self.goals, self.last_tick));
        hits.for_each(|error| errors.add(error));
        errors
    }
}
