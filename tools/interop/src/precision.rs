//! Whether a decoded state is the one that was sent, as far as a profile promises.

use crate::values::{Kind, Precision, Profile, State};

/// Without a profile, the states have to be equal.
pub fn is_alike(sent: &State, got: &State, profile: Option<Profile>) -> bool {
    let Some(profile) = profile else { return sent == got };
    let is_turned_alike = match sent.kind {
        Kind::Body3 | Kind::Mover3 => angle(sent.rotation, got.rotation) <= 1.75 * profile.rotation + 1e-6,
        _ => is_close(&sent.rotation, &got.rotation, Precision::Step(profile.rotation)),
    };
    let measured = |state: &State| state.measured_velocity.unwrap_or_default();
    without_numbers(sent) == without_numbers(got)
        && is_turned_alike
        && is_close(&sent.position, &got.position, Precision::Step(profile.position))
        && is_close(&sent.velocity, &got.velocity, profile.velocity)
        && is_close(&sent.air_velocity, &got.air_velocity, profile.velocity)
        && is_close(&measured(sent), &measured(got), profile.velocity)
        && is_close(&sent.spin, &got.spin, profile.spin)
}

fn without_numbers(state: &State) -> State {
    State {
        position: [0.0; 3],
        rotation: [0.0; 4],
        velocity: [0.0; 3],
        spin: [0.0; 3],
        air_velocity: [0.0; 3],
        measured_velocity: state.measured_velocity.map(|_| [0.0; 3]),
        ..*state
    }
}

fn is_close(sent: &[f32], got: &[f32], precision: Precision) -> bool {
    sent.iter().zip(got).all(|(&sent, &got)| {
        let error = f64::from(sent - got).abs();
        let size = f64::from(sent).abs();
        match precision {
            Precision::Step(step) => error <= step / 2.0 + (size + step) * f64::from(f32::EPSILON),
            Precision::Half => error <= size / 2048.0 + 3e-8,
            Precision::Omitted => got == 0.0,
        }
    })
}

/// The small angle between two unit quaternions, of either sign.
fn angle(a: [f32; 4], b: [f32; 4]) -> f64 {
    let distance =
        |sign: f32| a.iter().zip(b).map(|(a, b)| f64::from(a - sign * b).powi(2)).sum::<f64>().sqrt();
    2.0 * distance(1.0).min(distance(-1.0))
}
