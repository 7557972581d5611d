//! Seeded profiles and states.

use fastrand::Rng;
use snapwire::{
    AxisLocks, D2, D3, Dim, MoverNetState, NetState, Profile, RigidBodyNetState, VelocityPrecision,
};

/// Any profile that the crate accepts; half of them have steps that a game might use.
pub fn profile(rng: &mut Rng) -> Profile {
    let (low, high) = if rng.bool() { (-4.0, -1.0) } else { (-9.0, 9.0) };
    let step = |rng: &mut Rng| 10f64.powf(low + (high - low) * rng.f64());
    let velocity = |rng: &mut Rng| match rng.u8(..4) {
        0 => VelocityPrecision::Half,
        1 => VelocityPrecision::Omitted,
        _ => VelocityPrecision::Step(step(rng)),
    };
    let rotation = [1e-6, 0.5, 1e-6 * 5e5f64.powf(rng.f64())][rng.usize(..8).min(2)];
    Profile::new(step(rng), rotation, velocity(rng), velocity(rng)).unwrap()
}

/// A value that the precision can carry: often zero or near the limit, and otherwise of any magnitude.
fn value(rng: &mut Rng, precision: VelocityPrecision) -> f32 {
    let limit = match precision {
        VelocityPrecision::Step(step) => step * 2.1e9,
        VelocityPrecision::Half => 65_504.0,
        _ => 1e30,
    };
    let size = match rng.u8(..8) {
        0 | 1 => 0.0,
        2 => limit,
        _ => limit * 1e-11f64.powf(rng.f64()),
    };
    (if rng.bool() { size } else { -size }) as f32
}

fn quaternion(rng: &mut Rng) -> [f32; 4] {
    // Equal and zero components are where smallest-three has its edges.
    let on_edge = rng.u8(..3) == 0;
    let parts = [(); 4].map(|()| if on_edge { f32::from(rng.i8(-1..=1)) } else { rng.f32() * 2.0 - 1.0 });
    let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
    if length < 0.1 { D3::IDENTITY } else { parts.map(|part| part / length) }
}

fn vector<const N: usize>(rng: &mut Rng, precision: VelocityPrecision) -> [f32; N] {
    let is_zero = rng.u8(..5) == 0;
    [(); N].map(|()| if is_zero { 0.0 } else { value(rng, precision) })
}

fn of_dimension<const N: usize, D: Dim<Vector = [f32; N]>>(
    rng: &mut Rng,
    profile: &Profile,
    (rotation, spin): (D::Rotation, D::Angular),
    is_mover: bool,
) -> NetState {
    let position = vector(rng, VelocityPrecision::Step(profile.position()));
    let [first, second, third] = [(); 3].map(|()| vector(rng, profile.linear_velocity()));
    if is_mover {
        let mut mover = MoverNetState::<D>::new(position, rotation);
        (mover.fall_velocity, mover.air_velocity) = (first, second);
        (mover.velocity, mover.crouching) = (rng.bool().then_some(third), rng.bool());
        return mover.into();
    }
    let mut body = RigidBodyNetState::<D>::new(position, rotation).with_velocities(first, spin);
    if rng.u8(..4) == 0 {
        (body.asleep, body.kinematic) = (rng.bool(), rng.bool());
        body.locks = AxisLocks::new([(); 3].map(|()| rng.bool()), [(); 3].map(|()| rng.bool()));
    }
    body.into()
}

/// A state that the profile can carry. Kinds 0 to 3 have motion, and any other is empty.
pub fn state(rng: &mut Rng, profile: &Profile, kind: u8) -> NetState {
    let spin: [f32; 3] = vector(rng, profile.angular_velocity());
    match kind {
        0 | 1 => {
            let angle = if rng.u8(..4) == 0 {
                0.0
            } else {
                (rng.f32() - 0.5) * [std::f32::consts::TAU, 100.0][rng.usize(..2)]
            };
            of_dimension::<2, D2>(rng, profile, (angle, spin[0]), kind == 1)
        }
        2 | 3 => {
            let rotation = quaternion(rng);
            of_dimension::<3, D3>(rng, profile, (rotation, spin), kind == 3)
        }
        _ => NetState::Empty,
    }
}

/// A tumbling, falling state that prediction does well on, in the range of the default profile.
pub fn flight(kind: u8, phase: f32, seconds: f32) -> NetState {
    let t = (seconds + phase) % 3.0;
    let (x, height, fall) = (phase + 2.0 * t, 15.0 * t - 4.9 * t * t, 15.0 - 9.8 * t);
    let (sin, cos) = t.sin_cos();
    let rotation = [0.6 * sin, 0.0, 0.8 * sin, cos];
    match kind {
        0 => RigidBodyNetState::<D2>::new([x, height], 2.0 * t).with_velocities([2.0, fall], 2.0).into(),
        1 => {
            let mut mover = MoverNetState::<D2>::new([x, height], 0.0);
            (mover.fall_velocity, mover.air_velocity) = ([0.0, fall], [2.0, 0.0]);
            mover.into()
        }
        2 => RigidBodyNetState::<D3>::new([x, height, 1.0], rotation)
            .with_velocities([2.0, fall, 0.0], [1.2, 0.0, 1.6])
            .into(),
        3 => {
            let mut mover = MoverNetState::<D3>::new([x, height, 1.0], rotation);
            (mover.fall_velocity, mover.velocity) = ([0.0, fall, 0.0], Some([2.0, fall, 0.0]));
            mover.into()
        }
        _ => NetState::Empty,
    }
}
