//! Rounds states to a profile, so that their numbers have fewer digits.

use half::f16;

use crate::state::{NetState, Profile, VelocityPrecision};

/// The state as a writer with this rounding writes it.
pub(crate) fn round_state(state: &NetState, profile: &Profile) -> NetState {
    let position = |value| to_step(value, profile.position());
    let linear = |value| to_precision(value, profile.linear_velocity());
    let angular = |value| to_precision(value, profile.angular_velocity());
    let mut rounded = *state;
    match &mut rounded {
        NetState::Empty => {}
        NetState::Body2(body) => {
            body.position = body.position.map(position);
            body.rotation = to_step(body.rotation, profile.rotation());
            *body = body.with_velocities(body.linear_velocity.map(linear), angular(body.angular_velocity));
        }
        NetState::Body3(body) => {
            body.position = body.position.map(position);
            body.rotation = round_quaternion(body.rotation, profile.rotation());
            *body =
                body.with_velocities(body.linear_velocity.map(linear), body.angular_velocity.map(angular));
        }
        NetState::Mover2(mover) => {
            mover.position = mover.position.map(position);
            mover.rotation = to_step(mover.rotation, profile.rotation());
            round_all([&mut mover.fall_velocity, &mut mover.air_velocity], &mut mover.velocity, linear);
        }
        NetState::Mover3(mover) => {
            mover.position = mover.position.map(position);
            mover.rotation = round_quaternion(mover.rotation, profile.rotation());
            round_all([&mut mover.fall_velocity, &mut mover.air_velocity], &mut mover.velocity, linear);
        }
    }
    rounded
}

fn round_all<const N: usize>(
    velocities: [&mut [f32; N]; 2],
    optional: &mut Option<[f32; N]>,
    round: impl Fn(f32) -> f32,
) {
    for value in velocities.into_iter().chain(optional).flatten() {
        *value = round(*value);
    }
}

fn to_step(value: f32, step: f64) -> f32 {
    // Adding zero turns −0 into 0.
    ((f64::from(value) / step).round() * step) as f32 + 0.0
}

fn to_precision(value: f32, precision: VelocityPrecision) -> f32 {
    match precision {
        VelocityPrecision::Step(step) => to_step(value, step),
        // JSON can carry what is beyond a 16-bit float, so that stays as it is.
        VelocityPrecision::Half => {
            Some(f16::from_f32(value).to_f32()).filter(|half| half.is_finite()).unwrap_or(value)
        }
        VelocityPrecision::Omitted => 0.0,
    }
}

/// Rounds the components to a power of ten, which keeps the identity exact and the digits few.
fn round_quaternion(rotation: [f32; 4], angular_step: f64) -> [f32; 4] {
    // Four components, each half a step off, turn a unit quaternion by two steps at most.
    const STEPS: [f64; 6] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
    let step = STEPS.into_iter().find(|step| 2.0 * step <= angular_step).unwrap_or(1e-7);
    let rounded = rotation.map(|component| to_step(component, step));
    // A quaternion whose length is barely acceptable stays as it is, because rounding could take it out of range.
    let length_squared: f32 = rounded.iter().map(|component| component * component).sum();
    if (0.36..3.6).contains(&length_squared) { rounded } else { rotation }
}
