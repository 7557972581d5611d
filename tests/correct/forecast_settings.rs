//! Each of a forecast's settings has its effect on a Rapier body. Those for impacts and snaps have their own files.

use rapier3d::prelude::*;
use snapwire::correct::{
    CorrectionOutcome, CorrectionType, DeadzoneMode, Forecast, ForecastSettings, GravityMode,
    InterpolationSettings, StallHeuristic, capture_rigid_body,
};
use snapwire::{D2, NetworkApplyContext, SettingError};

use crate::rig::{GRAVITY, Rig, WEIGHTLESS, cube, dynamic_at, millis, tick_of};

type Outcome = Result<(), SettingError>;

const HOME: Vector = Vector::new(0.0, 0.0, 5.0);

fn defaults() -> ForecastSettings {
    ForecastSettings::default()
}

/// A weightless cube that has been followed for half a second.
pub fn floating(settings: ForecastSettings, body: RigidBodyBuilder) -> Rig {
    let forecast = Forecast::new(WEIGHTLESS).with_settings(settings);
    let mut rig = Rig::new(WEIGHTLESS).with(body.translation(HOME), cube(), forecast.into());
    rig.run(0.5);
    rig.entities[0].outcomes.clear();
    rig
}

/// A resting cube whose replica has just been moved along x and turned about z.
pub fn displaced(settings: ForecastSettings, distance: f32, angle: f32) -> Rig {
    let mut rig = floating(settings, RigidBodyBuilder::dynamic().can_sleep(false));
    rig.replica_body().set_translation(HOME + Vector::X * distance, true);
    rig.replica_body().set_rotation(Rotation::from_rotation_z(angle), true);
    rig
}

/// The shares of a displacement that are left.
#[derive(Debug)]
struct Left {
    distance: f32,
    angle: f32,
}

fn left_after(settings: ForecastSettings, hertz: u32, seconds: f32) -> Left {
    let mut rig = displaced(settings, 0.5, 0.5);
    rig.dt = tick_of(hertz);
    rig.run(seconds);
    let body = rig.replica_body();
    Left { distance: body.translation().x / 0.5, angle: body.rotation().to_scaled_axis().z / 0.5 }
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
}

/// The seconds until the first call that gives this outcome.
pub fn seconds_until(rig: &mut Rig, outcome: CorrectionOutcome) -> Option<f32> {
    rig.run(3.0);
    let tick = rig.entities[0].outcomes.iter().position(|&seen| seen == outcome)?;
    Some(tick as f32 * rig.dt.as_secs_f32())
}

#[test]
fn each_multiplier_sets_its_own_closing_rate_at_any_tick_rate() -> Outcome {
    for hertz in [30, 60, 120] {
        for [linear, angular] in [[0.05, 0.2], [0.2, 0.05], [0.0, 0.1], [0.1, 0.0]] {
            let settings = defaults().with_linear_multiplier(linear)?.with_angular_multiplier(angular)?;
            let left = left_after(settings, hertz, 0.1);
            assert_near(left.distance, (-9.0 * linear).exp(), 0.01);
            assert_near(left.angle, (-9.0 * angular).exp(), 0.01);
        }
    }
    Ok(())
}

#[test]
fn each_share_moves_its_own_part_of_the_pose_at_any_tick_rate() -> Outcome {
    let by_pose = defaults()
        .with_correction(CorrectionType::PositionAndRotation)
        .with_linear_multiplier(0.0)?
        .with_angular_multiplier(0.0)?;
    for hertz in [30, 60, 120] {
        for [position, rotation] in [[0.05, 0.3], [0.3, 0.05], [0.0, 1.0]] {
            let settings = by_pose.with_position_share(position)?.with_rotation_share(rotation)?;
            let left = left_after(settings, hertz, 0.1);
            assert_near(left.distance, (1.0 - position).powi(6), 0.01);
            assert_near(left.angle, (1.0 - rotation).powi(6), 0.01);
        }
    }
    Ok(())
}

#[test]
fn the_spring_sets_the_period_and_the_damper_the_overshoot() -> Outcome {
    for [spring, damper] in [[25.0, 0.0], [75.0, 0.0], [75.0, 2.0], [75.0, 6.0]] {
        let settings = defaults()
            .with_correction(CorrectionType::SpringAndDamper)
            .with_max_error_time(millis(5000))
            .with_min_distance(0.0)?
            .with_spring(spring)?
            .with_damper(damper)?;
        let half_period = std::f32::consts::PI / (spring - damper * damper / 4.0).sqrt();
        let overshoot = (-damper / 2.0 * half_period).exp();
        let left = left_after(settings, 240, half_period);
        assert_near(left.distance, -overshoot, 0.02);
        assert_near(left.angle, -overshoot, 0.02);
    }
    Ok(())
}

#[test]
fn no_correction_is_faster_than_its_limit() -> Outcome {
    for correction in [CorrectionType::Velocity, CorrectionType::SpringAndDamper] {
        for limit in [8.0, 15.0] {
            let settings = defaults().with_correction(correction).with_max_correction_speed(limit)?;
            let mut rig = displaced(settings, 10.0, 0.0);
            rig.run(0.25);
            assert_near(rig.error(), 10.0 - limit * 0.25, 0.01);
        }
    }
    Ok(())
}

#[test]
fn errors_below_both_minimums_are_left() -> Outcome {
    let left = |distance, angle| -> Result<Left, SettingError> {
        Ok(left_after(defaults().with_min_distance(distance)?.with_min_angle(angle)?, 60, 0.5))
    };
    let untouched = left(0.6, 0.6)?;
    assert!(untouched.distance == 1.0 && untouched.angle > 0.999, "{untouched:?}");
    assert!(left(0.4, 0.6)?.distance < 0.8);
    assert!(left(0.6, 0.4)?.angle < 0.8);
    Ok(())
}

#[test]
fn a_replica_lags_by_the_age_beyond_the_longest_extrapolation() {
    for (limit, lag) in [(50, 0.5), (100, 0.25), (350, 0.0)] {
        let settings = defaults().with_max_extrapolation(millis(limit));
        let mut rig = floating(settings, RigidBodyBuilder::dynamic().linvel(Vector::X * 5.0));
        rig.latency = millis(149);
        rig.send_interval = rig.dt;
        // A replica that is right by itself would be left alone.
        rig.replica_body().set_linvel(Vector::ZERO, true);
        rig.run(1.0);
        assert_near(rig.run(0.5), lag, 0.025);
    }
}

#[test]
fn the_gravity_mode_decides_which_half_of_a_throw_is_exact() {
    let is_exact = |mode| {
        let forecast = Forecast::new(GRAVITY).with_settings(defaults().with_gravity_mode(mode));
        let body = dynamic_at([0.0, 0.0, 50.0]).linvel(Vector::Z * 15.0);
        let mut rig = Rig::new(GRAVITY).with(body, cube(), forecast.into());
        rig.latency = millis(149);
        [0.7, 1.0].map(|wait| {
            rig.run(wait);
            rig.run(0.5) < 0.03
        })
    };
    assert_eq!(is_exact(GravityMode::Always), [true, true]);
    assert_eq!(is_exact(GravityMode::Auto), [false, true]);
    assert_eq!(is_exact(GravityMode::Never), [false, false]);
}

/// The seconds until a replica snaps that a wall holds 3 m from its owner.
fn seconds_wedged(settings: ForecastSettings) -> Option<f32> {
    let mut rig = displaced(settings, 3.0, 0.0);
    rig.replica.insert_collider(ColliderBuilder::cuboid(0.25, 9.0, 9.0).translation(Vector::X * 2.25), None);
    seconds_until(&mut rig, CorrectionOutcome::Snap)
}

#[test]
fn a_wedged_body_snaps_after_the_maximum_error_time() {
    for time in [100, 500, 1500] {
        let seconds = seconds_wedged(defaults().with_max_error_time(millis(time))).expect("a snap");
        assert_near(seconds, time as f32 / 1000.0 + 0.04, 0.06);
    }
}

#[test]
fn a_stall_needs_similarity_above_its_threshold() -> Outcome {
    // The error stays the same, so its cosine is 1 and its square 9.
    for (heuristic, similarity) in [(StallHeuristic::Normalized, 1.0), (StallHeuristic::Raw, 9.0)] {
        let settings = defaults().for_heuristic(heuristic);
        assert!(seconds_wedged(settings.with_similarity_threshold(similarity * 0.9)?).is_some());
        assert_eq!(seconds_wedged(settings.with_similarity_threshold(similarity * 1.1)?), None);
    }
    Ok(())
}

#[test]
fn a_stall_needs_progress_below_its_threshold() -> Outcome {
    // The body closes 0.9 of its error a second, or about 6 cm a tick in the first half second.
    for (heuristic, progress) in [(StallHeuristic::Normalized, 0.9), (StallHeuristic::Raw, 0.06)] {
        let slow = defaults().for_heuristic(heuristic).with_linear_multiplier(0.01)?;
        for (share, snaps) in [(0.2, false), (2.0, true)] {
            let mut rig = displaced(slow.with_progress_threshold(progress * share)?, 5.0, 0.0);
            assert_eq!(seconds_until(&mut rig, CorrectionOutcome::Snap).is_some(), snaps, "{heuristic:?}");
        }
    }
    Ok(())
}

#[test]
fn a_restless_replica_sleeps_after_the_sleep_grace() {
    for grace in [100, 500, 1200] {
        let mut rig = displaced(defaults().with_sleep_grace(millis(grace)), 0.01, 0.0);
        *rig.owner_body().activation_mut() = RigidBodyActivation::inactive();
        let seconds = seconds_until(&mut rig, CorrectionOutcome::Sleep).expect("sleep");
        assert_near(seconds, grace as f32 / 1000.0 + 0.07, 0.04);
        assert_eq!(rig.error(), 0.0);
    }
}

#[test]
fn matching_the_target_drag_or_a_smaller_deadzone_ends_the_oscillation() -> Outcome {
    // How far the replica travels in its sixth second.
    let swing = |settings, drag: f32| {
        let mut rig = displaced(settings, 1.0, 0.0);
        rig.replica_body().set_linear_damping(drag);
        rig.run(5.0);
        let steps = (0..60).map(|_| {
            let before = rig.drawn();
            rig.step();
            rig.drawn().distance(before)
        });
        steps.sum::<f32>()
    };
    let loose = defaults().with_min_distance(0.1)?.with_deadzone_mode(DeadzoneMode::LocalPhysics);
    assert!(swing(loose, 0.0) > 1.0, "{}", swing(loose, 0.0));
    assert_eq!(swing(loose.with_deadzone_mode(DeadzoneMode::MatchTarget), 0.0), 0.0);
    assert!(swing(loose.with_linear_multiplier(0.1)?, 0.0) > 0.5);
    assert!(swing(loose.with_linear_multiplier(0.1)?, 8.0) < 0.001);
    assert!(swing(loose.with_min_distance(0.0001)?, 0.0) < 0.01);
    Ok(())
}

#[test]
fn the_kind_and_the_locks_are_taken_only_with_sync_kind() {
    for sync in [true, false] {
        let mut rig = displaced(defaults().with_sync_kind(sync), 0.0, 0.0);
        rig.owner_body().set_locked_axes(LockedAxes::ROTATION_LOCKED, true);
        rig.owner_body().set_body_type(RigidBodyType::KinematicPositionBased, true);
        rig.run(0.2);
        assert_eq!(rig.replica_body().is_kinematic(), sync);
        assert_eq!(rig.replica_body().locked_axes() == LockedAxes::ROTATION_LOCKED, sync);
    }
}

#[test]
fn each_axis_lock_holds_against_a_local_blow_in_2d() {
    use rapier2d::prelude::{ColliderBuilder, LockedAxes, PhysicsWorld, RigidBodyBuilder, Vector};
    for (locks, moves) in [
        (LockedAxes::empty(), [true, true, true]),
        (LockedAxes::TRANSLATION_LOCKED_X, [false, true, true]),
        (LockedAxes::TRANSLATION_LOCKED_Y, [true, false, true]),
        (LockedAxes::ROTATION_LOCKED_Z, [true, true, false]),
    ] {
        let mut world = PhysicsWorld::new();
        world.gravity = Vector::ZERO;
        let handle = world.insert(RigidBodyBuilder::dynamic(), ColliderBuilder::cuboid(0.5, 0.5)).0;
        let state = capture_rigid_body(&RigidBodyBuilder::dynamic().locked_axes(locks).build());
        let ctx = NetworkApplyContext::new(millis(50), tick_of(60));
        Forecast::<D2>::new([0.0; 2]).correct(&mut world.bodies[handle], &state, &ctx);
        world.step();
        world.bodies[handle].apply_impulse_at_point(Vector::ONE, Vector::X * 0.5, true);
        world.step();
        let body = &world.bodies[handle];
        let pose = [body.translation().x, body.translation().y, body.rotation().angle()];
        assert_eq!(pose.map(|part| part != 0.0), moves, "{locks:?}");
    }
}

#[test]
fn a_body_that_is_switched_off_is_interpolated_with_the_given_settings() {
    for delay in [300, 600] {
        let interpolation = InterpolationSettings::default().with_min_delay(millis(delay));
        let settings = defaults().with_enabled(false).with_interpolation(interpolation);
        let mut rig = floating(settings, RigidBodyBuilder::dynamic().linvel(Vector::X));
        rig.run(3.0);
        assert!(rig.replica_body().is_kinematic());
        assert_near(rig.error(), delay as f32 / 1000.0, 0.03);
    }
}
