use std::time::Duration;

use rapier3d::prelude::*;
use snapwire::correct::Interpolation;
use snapwire::{D2, NetworkApplyContext, RigidBodyNetState, Timestamp};

use crate::rig::{GRAVITY, Rig, WEIGHTLESS, cube, dynamic_at, millis, tick_of};

const SPIN: f32 = 40.0;

/// A lap of radius 1 in just over a second, while spinning fast.
fn orbit(seconds: f32) -> RigidBodyNetState<D2> {
    let (sin, cos) = (5.0 * seconds).sin_cos();
    RigidBodyNetState::new([cos, sin], SPIN * seconds).with_velocities([-5.0 * sin, 5.0 * cos], SPIN)
}

/// Plays ten seconds of the orbit. Returns the final delay in ms, and the largest errors in position and
/// angle over the second half, against the path at the time that was played.
fn play(interval: u64, jitter: u64, velocities: bool) -> (u128, f32, f32) {
    let mut random = fastrand::Rng::with_seed(5);
    let packets: Vec<_> =
        (0..10_000 / interval).map(|n| (n * interval, n * interval + 50 + random.u64(..=jitter))).collect();
    let (mut interpolation, mut distance, mut angle) = (Interpolation::<D2>::new(), 0.0f32, 0.0f32);
    for now in (150..9900).step_by(10) {
        let &(sent, _) = packets.iter().rfind(|(_, arrival)| *arrival <= now).expect("a packet");
        let mut ctx = NetworkApplyContext::new(millis(now - sent), millis(10));
        ctx.captured_at = Some(Timestamp::from(millis(sent)));
        let state = orbit(sent as f32 / 1000.0);
        let state = if velocities { state } else { state.with_velocities([0.0; 2], 0.0) };
        let pose = interpolation.sample(&state, &ctx).expect("a finite state");
        if now > 5000 {
            let truth = orbit((millis(now) - interpolation.delay()).as_secs_f32());
            distance = distance
                .max((pose.position[0] - truth.position[0]).hypot(pose.position[1] - truth.position[1]));
            angle = angle.max(((pose.rotation - truth.rotation) / 2.0).sin().abs() * 2.0);
        }
    }
    (interpolation.delay().as_millis(), distance, angle)
}

#[test]
fn the_delay_adapts_to_rate_and_jitter() {
    let delays = [(20, 0), (100, 0), (100, 80)].map(|(interval, jitter)| play(interval, jitter, true).0);
    let expected = [58..70, 138..155, 205..270];
    assert!(delays.iter().zip(expected).all(|(delay, range)| range.contains(delay)), "{delays:?}");
}

#[test]
fn velocities_bend_the_path_and_carry_a_fast_spin() {
    let (_, distance, angle) = play(100, 30, true);
    assert!(distance < 0.003 && angle < 0.01, "{distance}, {angle}");
    // A chord over half a radian cuts the circle by 3.1 cm.
    let (_, distance, _) = play(100, 30, false);
    assert!((0.025..0.035).contains(&distance), "{distance}");
}

#[test]
fn an_underrun_extrapolates_a_little_and_stops() {
    let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 2.0);
    let mut rig = Rig::new(WEIGHTLESS).with(body, cube(), Interpolation::new().into());
    rig.run(1.0);
    rig.outage = true;
    rig.run(2.0);
    // The last snapshot left at 0.95 s.
    assert!((rig.drawn().x - 2.0 * (0.95 + 0.1)).abs() < 1e-3, "{}", rig.drawn());
}

#[test]
fn a_body_that_sets_off_after_a_long_rest_neither_jumps_nor_crawls() {
    for velocities in [true, false] {
        let mut rig =
            Rig::new(WEIGHTLESS).with(dynamic_at([0.0, 0.0, 5.0]), cube(), Interpolation::new().into());
        rig.sends_velocities = velocities;
        rig.run(20.0);
        rig.owner_body().set_linvel(Vector::X * 3.0, true);
        for _ in 0..60 {
            let before = rig.drawn().x;
            rig.step();
            let speed = (rig.drawn().x - before) * 60.0;
            assert!((0.0..4.5).contains(&speed) && rig.error() < 0.55, "{speed}, {}", rig.error());
        }
    }
}

#[test]
fn an_unmarked_teleport_is_not_slid_across() {
    let mut interpolation = Interpolation::<D2>::new();
    for tick in 0..60 {
        let captured_at = tick_of(60) * (tick / 3 * 3);
        let y = if tick < 30 { 0.0 } else { 10.0 };
        let state =
            RigidBodyNetState::new([captured_at.as_secs_f32(), y], 0.0).with_velocities([1.0, 0.0], 0.0);
        let age: Duration = millis(50) + tick_of(60) * tick - captured_at;
        let pose = interpolation.sample(&state, &NetworkApplyContext::new(age, tick_of(60))).unwrap();
        assert_eq!(pose.position[1], y);
    }
}

#[test]
fn the_replica_pushes_local_bodies() {
    let body =
        RigidBodyBuilder::kinematic_velocity_based().translation(Vector::Z * 0.5).linvel(Vector::X * 2.0);
    let mut rig = Rig::new(GRAVITY).with(body, cube(), Interpolation::new().into());
    rig.replica_body().set_body_type(RigidBodyType::Dynamic, true);
    let local = rig.replica.insert(dynamic_at([2.0, 0.0, 0.5]), cube()).0;
    rig.run(2.0);
    assert!(rig.replica_body().is_kinematic() && (rig.replica.bodies[local].linvel().x - 2.0).abs() < 0.3);
}
