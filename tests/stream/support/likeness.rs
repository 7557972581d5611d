//! The error bounds that a profile promises.

use snapwire::{AxisLocks, NetState, Profile, VelocityPrecision};

/// A state of any kind.
#[derive(Default)]
struct Parts {
    switches: (u8, bool, bool, AxisLocks),
    position: Vec<f32>,
    rotation: Vec<f32>,
    linear: Vec<f32>,
    angular: Vec<f32>,
}

fn parts(state: &NetState) -> Parts {
    macro_rules! body {
        ($kind:expr, $body:expr, $rotation:expr, $angular:expr) => {
            Parts {
                switches: ($kind, $body.asleep, $body.kinematic, $body.locks),
                position: $body.position.to_vec(),
                rotation: $rotation.to_vec(),
                linear: $body.linear_velocity.to_vec(),
                angular: $angular.to_vec(),
            }
        };
    }
    macro_rules! mover {
        ($kind:expr, $mover:expr, $rotation:expr) => {
            Parts {
                switches: ($kind, $mover.crouching, $mover.velocity.is_some(), AxisLocks::default()),
                position: $mover.position.to_vec(),
                rotation: $rotation.to_vec(),
                linear: [$mover.fall_velocity, $mover.air_velocity, $mover.velocity.unwrap_or_default()]
                    .concat(),
                angular: Vec::new(),
            }
        };
    }
    match state {
        NetState::Body2(body) => body!(1, body, [body.rotation], [body.angular_velocity]),
        NetState::Body3(body) => body!(2, body, body.rotation, body.angular_velocity),
        NetState::Mover2(mover) => mover!(3, mover, [mover.rotation]),
        NetState::Mover3(mover) => mover!(4, mover, mover.rotation),
        _ => Parts::default(),
    }
}

fn is_within(sent: &[f32], got: &[f32], precision: VelocityPrecision) -> bool {
    sent.iter().zip(got).all(|(&sent, &got)| {
        let (size, error) = (f64::from(sent).abs(), (f64::from(sent) - f64::from(got)).abs());
        match precision {
            _ if sent == 0.0 => got == 0.0,
            VelocityPrecision::Step(step) => error <= step / 2.0 + (size + step) * f64::from(f32::EPSILON),
            VelocityPrecision::Half => error <= (size / 2048.0).max(0.5f64.powi(25)),
            _ => got == 0.0,
        }
    })
}

fn angle_between(a: &[f32], b: &[f32]) -> f64 {
    let length = |parts: &[f32]| parts.iter().map(|&part| f64::from(part).powi(2)).sum::<f64>().sqrt();
    let chord = |sign: f64| {
        let gaps = a.iter().zip(b).map(|(&x, &y)| f64::from(x) / length(a) + sign * f64::from(y) / length(b));
        gaps.map(|gap| gap * gap).sum::<f64>().sqrt()
    };
    4.0 * (chord(1.0).min(chord(-1.0)) / 2.0).asin()
}

/// Panics unless `got` is `sent` as the profile may bring it back, or exactly so if there is none.
#[track_caller]
pub fn assert_alike(sent: &NetState, got: &NetState, profile: Option<Profile>) {
    let Some(profile) = profile else { return assert_eq!(sent, got) };
    let (a, b) = (parts(sent), parts(got));
    let turned_alike = || match a.rotation[..] {
        [0.0, 0.0, 0.0, 1.0] => b.rotation == a.rotation,
        [_, _, _, _] => {
            angle_between(&a.rotation, &b.rotation)
                <= 1.75 * profile.rotation() + 2.0 * f64::from(f32::EPSILON)
        }
        _ => is_within(&a.rotation, &b.rotation, VelocityPrecision::Step(profile.rotation())),
    };
    let alike = a.switches == b.switches
        && is_within(&a.position, &b.position, VelocityPrecision::Step(profile.position()))
        && turned_alike()
        && is_within(&a.linear, &b.linear, profile.linear_velocity())
        && is_within(&a.angular, &b.angular, profile.angular_velocity());
    assert!(alike, "sent {sent:?}\n got {got:?}\nwith {profile}");
}
