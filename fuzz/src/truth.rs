//! The error bounds of a profile, checked without the crate's own quantiser.

use std::mem::discriminant;
use std::ops::Deref;

use snapwire::fields::Value;
use snapwire::{AxisLocks, Dim, MoverNetState, NetState, Profile, RigidBodyNetState, VelocityPrecision};

/// A few numbers, kept off the heap because every delivered state is taken apart.
#[derive(Default)]
struct Numbers {
    all: [f32; 9],
    count: usize,
}

impl Numbers {
    fn and(mut self, more: &[f32]) -> Self {
        self.all[self.count..][..more.len()].copy_from_slice(more);
        self.count += more.len();
        self
    }
}

impl From<&[f32]> for Numbers {
    fn from(numbers: &[f32]) -> Self {
        Self::default().and(numbers)
    }
}

impl Deref for Numbers {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.all[..self.count]
    }
}

/// A state of any kind, by the precision that each number travels at.
#[derive(Default)]
struct Parts {
    switches: (bool, bool, AxisLocks),
    position: Numbers,
    rotation: Numbers,
    linear: Numbers,
    angular: Numbers,
}

impl Parts {
    fn of(state: &NetState) -> Self {
        match state {
            NetState::Body2(body) => Self::body(body, &[body.rotation], &[body.angular_velocity]),
            NetState::Body3(body) => Self::body(body, &body.rotation, &body.angular_velocity),
            NetState::Mover2(mover) => Self::mover(mover, &[mover.rotation]),
            NetState::Mover3(mover) => Self::mover(mover, &mover.rotation),
            _ => Self::default(),
        }
    }

    fn body<D: Dim<Vector: AsRef<[f32]>>>(
        body: &RigidBodyNetState<D>,
        rotation: &[f32],
        spin: &[f32],
    ) -> Self {
        Self {
            switches: (body.asleep, body.kinematic, body.locks),
            position: body.position.as_ref().into(),
            rotation: rotation.into(),
            linear: body.linear_velocity.as_ref().into(),
            angular: spin.into(),
        }
    }

    fn mover<D: Dim<Vector: AsRef<[f32]>>>(mover: &MoverNetState<D>, rotation: &[f32]) -> Self {
        let [fall, air, whole] =
            [mover.fall_velocity, mover.air_velocity, mover.velocity.unwrap_or_default()];
        Self {
            switches: (mover.crouching, mover.velocity.is_some(), AxisLocks::default()),
            position: mover.position.as_ref().into(),
            rotation: rotation.into(),
            linear: Numbers::from(fall.as_ref()).and(air.as_ref()).and(whole.as_ref()),
            angular: Numbers::default(),
        }
    }
}

pub fn is_finite(state: &NetState) -> bool {
    let Parts { position, rotation, linear, angular, .. } = Parts::of(state);
    [&position, &rotation, &linear, &angular].iter().all(|part| part.iter().all(|number| number.is_finite()))
}

pub fn is_finite_value(value: Value) -> bool {
    match value {
        Value::Float(number) => number.is_finite(),
        Value::Vector2(axes) => axes.into_iter().all(f64::is_finite),
        Value::Vector3(axes) => axes.into_iter().all(f64::is_finite),
        _ => true,
    }
}

/// Whether it is a body that is awake and has a velocity.
pub fn is_moving(state: &NetState) -> bool {
    let Parts { switches: (is_asleep, ..), linear, angular, .. } = Parts::of(state);
    let is_body = matches!(state, NetState::Body2(_) | NetState::Body3(_));
    is_body && !is_asleep && linear.iter().chain(&*angular).any(|&speed| speed != 0.0)
}

/// Nothing if the state has no position. A 2D one lies at a z of zero.
pub fn distance_from(point: [f32; 3], state: &NetState) -> Option<f64> {
    let position = Parts::of(state).position;
    let gap = |axis: usize| f64::from(point[axis]) - position.get(axis).map_or(0.0, |&at| f64::from(at));
    (!position.is_empty()).then(|| gap(0).hypot(gap(1)).hypot(gap(2)))
}

/// Whether `got` is `sent` as this profile may deliver it. Without a profile it has to be the same.
pub fn is_delivery_of(got: &NetState, sent: &NetState, profile: Option<Profile>) -> bool {
    let Some(profile) = profile.filter(|_| discriminant(got) == discriminant(sent)) else {
        return got == sent;
    };
    let (got, sent) = (Parts::of(got), Parts::of(sent));
    let rotation_fits = match sent.rotation.len() {
        4 => angle_between(&got.rotation, &sent.rotation) <= 1.75 * profile.rotation() + 1e-6,
        _ => fits(&got.rotation, &sent.rotation, VelocityPrecision::Step(profile.rotation())),
    };
    rotation_fits
        && got.switches == sent.switches
        && fits(&got.position, &sent.position, VelocityPrecision::Step(profile.position()))
        && fits(&got.linear, &sent.linear, profile.linear_velocity())
        && fits(&got.angular, &sent.angular, profile.angular_velocity())
}

fn fits(got: &[f32], sent: &[f32], precision: VelocityPrecision) -> bool {
    got.iter().zip(sent).all(|(&got, &sent)| {
        let (got, sent) = (f64::from(got), f64::from(sent));
        let bound = match precision {
            VelocityPrecision::Step(step) => step / 2.0,
            VelocityPrecision::Half => (sent.abs() / 2048.0).max(0.5f64.powi(25)),
            _ => return got == 0.0,
        };
        (got - sent).abs() <= bound + got.abs().max(sent.abs()) * f64::from(f32::EPSILON)
    })
}

fn angle_between(first: &[f32], second: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let cosine = dot(first, second).abs() / (dot(first, first) * dot(second, second)).sqrt();
    2.0 * cosine.min(1.0).acos()
}
