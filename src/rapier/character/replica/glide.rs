//! Moves the character that is shown toward the prediction, without passing through scenery.

use super::engine::math::Vector;
use super::ground::{self, Place};
use super::motor::{Mode, Motor};
use super::prediction::Tick;
use super::walker::Walker;

/// A slow character's error shrinks no faster than this share of the snap distance would at the usual gain.
const TOP_SPEED_SHARE: f32 = 0.25;

/// Takes the prediction's step, which would leave `shown` at this `offset` from it, and removes a part of that
/// offset. Returns whether scenery kept it from doing so.
pub fn glide(tick: &Tick, shown: &mut Walker, predicted: &Walker, offset: Vector) -> bool {
    let Tick { motor, tuning, dt, .. } = *tick;
    let start = shown.position();
    shown.yield_to_scenery(motor, dt);
    if offset.length() <= motor.slop() {
        shown.take_motion(predicted);
        return false;
    }
    // The limit keeps a replica that heard late of a start from running at several times its owner's speed.
    let gain = tuning.position_gain();
    let top_speed = predicted.own_velocity().length().max(tuning.snap_distance() * gain * TOP_SPEED_SHARE);
    let correction = (offset * (-gain * dt).exp_m1()).clamp_length_max(top_speed * dt);
    let goal = predicted.position() + offset + correction;

    shown
        .put(walk_to(motor, shown, predicted, goal).unwrap_or_else(|| fly_to(motor, shown, predicted, goal)));
    shown.velocity = (shown.position() - start) / dt;
    shown.fall_velocity = predicted.fall_velocity;
    shown.air_velocity = predicted.air_velocity;

    let error = shown.position().distance(predicted.position());
    error > motor.stride && error > offset.length() - correction.length() / 4.0 + motor.slop() / 16.0
}

/// Keeps to the ground, if both are on it and it leads to the goal.
fn walk_to(motor: &Motor, shown: &Walker, predicted: &Walker, goal: Vector) -> Option<Place> {
    let ground = predicted.ground.and(shown.ground)?;
    let place = ground::walk(motor, shown.position(), &ground, motor.horizontal(goal - shown.position()));
    let apart = predicted.position() - place.position;
    let is_same_floor = apart.dot(motor.up).abs() <= motor.horizontal(apart).length() * 2.0 + motor.skin;
    let has_arrived = motor.horizontal(goal - place.position).length() <= motor.skin / 2.0;
    (place.ground.is_some() && is_same_floor && has_arrived).then_some(place)
}

fn fly_to(motor: &Motor, shown: &Walker, predicted: &Walker, goal: Vector) -> Place {
    let motion = goal - shown.position();
    let position = motor.slide(shown.position(), motion, Mode::Fly).position;
    // It must be free to rise toward a higher floor.
    let is_below = (predicted.position() - position).dot(motor.up) > motor.skin;
    match predicted.ground {
        Some(_) if !is_below => ground::settle(motor, position, motor.skin * 3.0),
        _ => Place { position, ground: None },
    }
}
