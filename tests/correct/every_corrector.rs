use std::f32::consts::TAU;
use std::time::Duration;

use rapier3d::prelude::*;
use snapwire::correct::{CorrectionOutcome, capture_rigid_body};
use snapwire::{AxisLocks, D2, D3, NetworkApplyContext, RigidBodyNetState};

use crate::rig::{
    GRAVITY, Rig, WEIGHTLESS, bouncy_ball, cube, dynamic_at, followers, millis, state_at, tick_of,
};
use crate::spy::Spy;

#[test]
fn angle_wrap() {
    for (name, mut follower) in followers::<D2>([0.0; 2]) {
        let mut world = rapier2d::pipeline::PhysicsWorld::new();
        let body = rapier2d::dynamics::RigidBodyBuilder::dynamic().rotation(3.13).gravity_scale(0.0);
        let handle = world.insert(body, rapier2d::geometry::ColliderBuilder::ball(0.5)).0;
        let mut ctx = NetworkApplyContext::new(millis(50), tick_of(60));
        ctx.tuning = ctx.tuning.with_rotation_deadzone(1e-4).unwrap();
        if let Some(forecast) = follower.forecast_mut() {
            forecast.set_settings(forecast.settings().with_min_angle(1e-4).unwrap());
        }
        let (mut angle, mut total_turn) = (3.13, 0.0);
        for _ in 0..120 {
            follower.correct(&mut world.bodies[handle], &RigidBodyNetState::new([0.0; 2], -3.13), &ctx);
            world.step();
            let next = follower.pose(&world.bodies[handle]).rotation;
            total_turn += ((next - angle + TAU * 1.5) % TAU - TAU / 2.0).abs();
            angle = next;
        }
        assert!(
            (total_turn - 0.0232).abs() < 5e-4 && (angle + 3.13).abs() < 5e-4,
            "{name}: {total_turn}, {angle}"
        );
    }
}

#[test]
fn a_body_without_drag_settles_on_a_resting_target() {
    for (name, follower) in followers(WEIGHTLESS) {
        let mut rig =
            Rig::new(WEIGHTLESS).with(dynamic_at([0.0, 0.0, 5.0]).can_sleep(false), cube(), follower);
        rig.run(0.5);
        rig.replica_body().set_translation(Vector::new(1.0, 0.0, 5.0), true);
        rig.run(6.0);
        assert!(rig.run(2.0) <= 0.021, "{name}: {}", rig.error());
        // Blend leaves a body alone in its deadzone, so it creeps from edge to edge.
        let limit = if name == "blend" { 0.05 } else { 1e-4 };
        assert!(rig.replica_body().linvel().length() < limit, "{name}: {}", rig.replica_body().linvel());
    }
}

#[test]
fn a_month_of_uptime_changes_nothing() {
    for (name, follower) in followers(GRAVITY) {
        let [early, late] = [0, 30 * 24].map(|hours| {
            let rig = Rig::new(GRAVITY).after(Duration::from_hours(hours));
            let mut rig = rig.with(dynamic_at([0.0, 0.0, 3.0]), bouncy_ball(), follower.clone());
            let path = (0..180).map(|tick| {
                if tick % 45 == 0 {
                    rig.owner_body().set_linvel(Vector::new(3.0, tick as f32 / 45.0, 4.0), true);
                }
                rig.step();
                rig.drawn()
            });
            path.collect::<Vec<_>>()
        });
        assert!(early[179].x > 5.0, "{name} did not follow: {}", early[179]);
        let apart = early.iter().zip(&late).map(|(early, late)| early.distance(*late));
        assert_eq!(apart.max_by(f32::total_cmp), Some(0.0), "{name}");
    }
}

#[test]
fn results_are_alike_at_30_60_and_144_hz() {
    for (name, follower) in followers(GRAVITY) {
        let errors = [30, 60, 144].map(|hertz| {
            let mut rig =
                Rig::new(GRAVITY).with(dynamic_at([0.0, 0.0, 3.0]), bouncy_ball(), follower.clone());
            (rig.dt, rig.latency, rig.send_interval) = (tick_of(hertz), millis(96), tick_of(15));
            let errors = (0..24).map(|kick| {
                let angle = kick as f32 * 2.4;
                let velocity = rig.owner_body().linvel().with_x(3.0 * angle.cos()).with_y(3.0 * angle.sin());
                rig.owner_body()
                    .set_linvel(if kick % 4 == 3 { velocity.with_z(6.0) } else { velocity }, true);
                rig.run(0.5)
            });
            errors.sum::<f32>() / 24.0
        });
        assert!(errors.iter().all(|error| (error / errors[1] - 1.0).abs() < 0.25), "{name}: {errors:?}");
    }
}

#[test]
fn a_short_teleport_snaps_once_and_never_slides() {
    for (name, follower) in followers(WEIGHTLESS) {
        let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X);
        let mut rig = Rig::new(WEIGHTLESS).with(body, cube(), follower);
        rig.run(1.0);
        let moved = rig.owner_body().translation() + Vector::Y * 0.5;
        rig.owner_body().set_translation(moved, true);
        rig.entities[0].teleports += 1;
        rig.entities[0].outcomes.clear();
        for _ in 0..60 {
            rig.step();
            let y = rig.drawn().y;
            assert!(y.abs() < 1e-4 || (y - 0.5).abs() < 1e-4, "{name}: {y}");
        }
        assert!(rig.drawn().y > 0.49 && rig.count(CorrectionOutcome::Snap) == 1, "{name}");
    }
}

#[test]
fn an_outage_coasts_rather_than_drags_back() {
    for (name, follower) in followers(WEIGHTLESS) {
        let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 2.0);
        let mut rig = Rig::new(WEIGHTLESS).with(body, cube(), follower);
        rig.run(1.0);
        for tick in 0..180 {
            rig.outage = tick < 42;
            let before = rig.drawn().x;
            rig.step();
            assert!(rig.drawn().x >= before, "{name} went back at tick {tick}");
        }
        assert!(rig.count(CorrectionOutcome::Coast) >= 25, "{name}");
        assert!(rig.error() < if name == "interpolation" { 0.4 } else { 0.025 }, "{name}: {}", rig.error());
    }
}

#[test]
fn kinematic_bodies_of_both_kinds_follow_and_come_to_rest() {
    for (name, follower) in followers(GRAVITY) {
        for kind in [RigidBodyType::KinematicPositionBased, RigidBodyType::KinematicVelocityBased] {
            let body = RigidBodyBuilder::new(kind).translation(Vector::Z * 3.0);
            let mut rig = Rig::new(GRAVITY).with(body, cube(), follower.clone());
            rig.owner_body().set_body_type(RigidBodyType::KinematicVelocityBased, true);
            rig.owner_body().set_linvel(Vector::X, true);
            rig.owner_body().set_angvel(Vector::Z, true);
            rig.run(2.0);
            let lag = if matches!(name, "blend" | "interpolation") { 0.2 } else { 0.005 };
            assert!(rig.error() < lag, "{name}, {kind:?}: {}", rig.error());

            rig.owner_body().set_vels(RigidBodyVelocity::zero(), true);
            rig.run(3.0);
            let turn = { *rig.owner_body().rotation() }.angle_between(*rig.replica_body().rotation());
            assert!(rig.error() <= 0.02 && turn < 0.02, "{name}, {kind:?}: {}, {turn}", rig.error());
            assert!(
                rig.replica_body().is_sleeping() && rig.replica_body().body_type() == kind,
                "{name}, {kind:?}"
            );
        }
    }
}

#[test]
fn a_static_body_is_left_alone() {
    for (name, mut follower) in followers::<D3>(GRAVITY) {
        let mut body = RigidBodyBuilder::fixed().build();
        let mut ctx = NetworkApplyContext::new(millis(50), tick_of(60));
        ctx.snap = true;
        let mut spy = Spy::new(&mut body);
        let outcome = follower.correct(&mut spy, &state_at([9.0; 3]), &ctx);
        assert_eq!((outcome, spy.writes), (CorrectionOutcome::None, 0), "{name}");
    }
}

#[test]
fn the_kinematic_flag_and_locks_reach_the_replica() {
    for (name, follower) in
        followers(GRAVITY).into_iter().filter(|(name, _)| ["forecast", "history"].contains(name))
    {
        let mut rig = Rig::new(GRAVITY).with(dynamic_at([0.0, 0.0, 50.0]), cube(), follower);
        let locked = LockedAxes::TRANSLATION_LOCKED_Y | LockedAxes::ROTATION_LOCKED_X;
        rig.owner_body().set_locked_axes(locked, true);
        assert_eq!(
            capture_rigid_body(rig.owner_body()).locks,
            AxisLocks::new([false, true, false], [true, false, false])
        );
        rig.owner_body().set_body_type(RigidBodyType::KinematicPositionBased, true);
        rig.run(1.0);
        assert!(rig.replica_body().is_kinematic() && rig.replica_body().locked_axes() == locked, "{name}");
        assert!(rig.error() < 0.001, "{name}: {}", rig.error());

        rig.owner_body().set_body_type(RigidBodyType::Dynamic, true);
        rig.run(1.0);
        assert!(rig.replica_body().is_dynamic() && rig.error() < 0.03, "{name}: {}", rig.error());
    }
}

#[test]
fn a_stream_without_velocities_or_capture_times_is_followed_and_stops() {
    for (name, follower) in followers(WEIGHTLESS).into_iter().skip(1) {
        for (velocities, capture_times) in [(false, true), (true, false), (false, false)] {
            let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 2.0).can_sleep(false);
            let mut rig = Rig::new(WEIGHTLESS).with(body, cube(), follower.clone());
            (rig.sends_velocities, rig.sends_capture_times) = (velocities, capture_times);
            rig.run(3.0);
            for _ in 0..30 {
                let before = rig.drawn().x;
                rig.step();
                let speed = (rig.drawn().x - before) * 60.0;
                assert!((speed - 2.0).abs() < 0.1, "{name}, {velocities}, {capture_times}: {speed}");
            }
            rig.owner_body().set_linvel(Vector::ZERO, true);
            rig.run(1.5);
            assert!(rig.error() <= 0.02, "{name}, {velocities}, {capture_times}: {}", rig.error());
        }
    }
}
