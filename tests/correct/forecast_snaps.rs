//! When a forecast snaps, and where to.

use rapier3d::prelude::*;
use snapwire::correct::{CorrectionOutcome, Forecast, ForecastSettings};
use snapwire::{D3, NetworkApplyContext};

use crate::forecast_settings::{assert_near, displaced, floating};
use crate::rig::{Rig, WEIGHTLESS, add_wall, bouncy_ball, dynamic_at, millis, state_at, tick_of};

fn limited(distance: f32, angle: f32) -> ForecastSettings {
    let settings = ForecastSettings::default().with_max_distance(Some(distance)).unwrap();
    settings.with_max_angle(Some(angle)).unwrap()
}

#[test]
fn each_maximum_snaps_and_zero_switches_it_off() {
    for ([distance, angle], snaps) in
        [([0.0, 0.0], 0), ([0.0, 1.1], 0), ([2.1, 0.0], 0), ([1.9, 0.0], 1), ([0.0, 0.9], 1)]
    {
        let mut rig = displaced(limited(distance, angle), 2.0, 1.0);
        rig.run(1.0);
        assert_eq!(rig.count(CorrectionOutcome::Snap), snaps, "{distance}, {angle}");
        assert!(rig.error() <= 0.02);
    }
}

/// Where the first snap puts a body that starts at `x`, when the remote state is at 0 and the target at 3.
fn snapped_to(settings: ForecastSettings, body: RigidBodyBuilder, x: f32, is_marked: bool) -> f32 {
    let mut body = body.translation(Vector::X * x).build();
    let mut state = state_at([0.0; 3]).with_velocities([30.0, 0.0, 0.0], [0.0; 3]);
    state.kinematic = body.is_kinematic();
    let mut ctx = NetworkApplyContext::new(millis(100), tick_of(60));
    ctx.snap = is_marked;
    let mut forecast = Forecast::<D3>::new(WEIGHTLESS).with_settings(settings);
    assert!((0..60).any(|_| forecast.correct(&mut body, &state, &ctx) == CorrectionOutcome::Snap));
    body.translation().x
}

#[test]
fn a_snap_goes_to_the_remote_state_unless_the_target_is_safe() {
    let (plain, dynamic) = (ForecastSettings::default(), RigidBodyBuilder::dynamic);
    assert_eq!(snapped_to(limited(1.0, 0.0), dynamic(), -5.0, false), 0.0, "too large an error");
    assert_eq!(snapped_to(plain, dynamic(), -5.0, false), 0.0, "a stall");
    assert_eq!(snapped_to(plain, dynamic(), -5.0, true), 0.0, "a teleport");
    assert_near(snapped_to(plain, dynamic(), 2.99, true), 3.0, 1e-5);
    assert_near(snapped_to(plain, RigidBodyBuilder::kinematic_position_based(), -5.0, true), 3.0, 1e-5);
}

#[test]
fn a_ball_that_is_teleported_at_a_wall_stays_on_its_side() {
    let body = dynamic_at([-20.0, 0.0, 5.0]).ccd_enabled(true);
    let mut rig = Rig::new(WEIGHTLESS).with(body, bouncy_ball(), Forecast::new(WEIGHTLESS).into());
    rig.latency = millis(149);
    add_wall(&mut rig.owner, 1.5);
    add_wall(&mut rig.replica, 1.5);
    rig.run(0.5);
    rig.owner_body().set_translation(Vector::Z * 5.0, true);
    rig.owner_body().set_linvel(Vector::X * 20.0, true);
    rig.entities[0].teleports += 1;
    for _ in 0..60 {
        rig.step();
        assert!(rig.drawn().x < 1.5, "{}", rig.drawn());
    }
    assert!(rig.error() <= 0.02 && rig.count(CorrectionOutcome::Snap) == 2, "{}", rig.error());
}

#[test]
fn a_fast_body_snaps_once_and_catches_up_evenly() {
    for (latency, interval, hertz) in [(49, 50, 60), (149, 150, 60), (99, 100, 30)] {
        let mut rig = floating(limited(0.25, 0.0), RigidBodyBuilder::dynamic().linvel(Vector::X * 50.0));
        (rig.latency, rig.send_interval, rig.dt) = (millis(latency), millis(interval), tick_of(hertz));
        rig.run(2.0);
        rig.entities[0].outcomes.clear();
        let astray = rig.replica_body().translation() + Vector::Y * 2.0;
        rig.replica_body().set_translation(astray, true);
        rig.step();
        for _ in 0..hertz {
            let before = rig.drawn().x;
            rig.step();
            let speed = (rig.drawn().x - before) * hertz as f32;
            assert!((49.0..76.0).contains(&speed), "{latency} ms: {speed}");
        }
        assert_eq!(rig.count(CorrectionOutcome::Snap), 1, "{latency} ms");
        assert!(rig.error() <= 0.02, "{latency} ms: {}", rig.error());
    }
}

#[test]
fn a_fast_body_is_not_thrown_back_when_its_snapshots_outlast_the_extrapolation() {
    let mut rig = floating(limited(0.25, 0.0), RigidBodyBuilder::dynamic().linvel(Vector::X * 50.0));
    (rig.latency, rig.send_interval) = (millis(199), millis(200));
    rig.run(3.0);
    assert_eq!(rig.count(CorrectionOutcome::Snap), 0);
}

#[test]
fn a_body_that_sets_off_just_after_a_snap_is_not_drawn_backward() {
    let mut rig = displaced(limited(3.0, 0.0), 4.0, 0.0);
    rig.owner_body().set_linvel(Vector::X * 10.0, true);
    for _ in 0..30 {
        rig.step();
        assert!(rig.drawn().x >= 0.0, "{}", rig.drawn());
    }
    assert_eq!(rig.count(CorrectionOutcome::Snap), 1);
}

#[test]
fn a_bounce_is_not_undone_because_the_target_is_deep_in_the_wall() {
    let forecast = Forecast::new(WEIGHTLESS).with_settings(limited(1.0, 0.0));
    let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 10.0);
    let mut rig = Rig::new(WEIGHTLESS).with(body, bouncy_ball(), forecast.into());
    rig.latency = millis(149);
    add_wall(&mut rig.owner, 10.0);
    add_wall(&mut rig.replica, 10.0);
    rig.run(2.0);
    assert_eq!(rig.count(CorrectionOutcome::Snap), 1, "only at first sight");
}
