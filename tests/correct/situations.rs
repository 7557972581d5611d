//! Situations from real games, with a bare follower for each body.

use rapier3d::prelude::*;
use snapwire::correct::{Follower, History, HistorySettings, capture_rigid_body};
use snapwire::{D3, NetworkApplyContext, Timestamp};

use crate::rig::{GRAVITY, Rig, WEIGHTLESS, cube, dynamic_at, followers, millis, state_at, tick_of};

fn drawn_pose(rig: &Rig, index: usize) -> Pose {
    let entity = &rig.entities[index];
    let pose = entity.follower.pose(&rig.replica.bodies[entity.handle]);
    Pose::from_parts(pose.position.into(), Rotation::from_array(pose.rotation))
}

fn kinematic_at(position: [f32; 3]) -> RigidBodyBuilder {
    RigidBodyBuilder::kinematic_position_based().translation(position.into())
}

/// A box on four sprung rays, whose driver weaves at full throttle.
fn drive_car(follower: Follower<D3>, latency_ms: u64) -> f32 {
    use rapier3d::control::{DynamicRayCastVehicleController, WheelTuning};

    let chassis = ColliderBuilder::cuboid(1.0, 0.6, 0.2).mass(200.0);
    let mut rig = Rig::new(GRAVITY).with(dynamic_at([0.0, 0.0, 0.7]).linear_damping(0.5), chassis, follower);
    (rig.latency, rig.send_interval) = (millis(latency_ms), tick_of(30));
    let handle = rig.entities[0].handle;
    let mut cars = [(); 2].map(|()| {
        let mut car = DynamicRayCastVehicleController::new(handle);
        car.index_up_axis = 2;
        let tuning = WheelTuning {
            suspension_stiffness: 40.0,
            suspension_damping: 4.0,
            suspension_compression: 4.0,
            ..Default::default()
        };
        for (x, y) in [(0.8, 0.6), (0.8, -0.6), (-0.8, 0.6), (-0.8, -0.6)] {
            car.add_wheel(Vector::new(x, y, -0.1), -Vector::Z, -Vector::Y, 0.4, 0.25, &tuning);
        }
        car
    });
    let errors = (0..900).map(|tick| {
        rig.step_with(|end, world| {
            for wheel in &mut cars[end].wheels_mut()[..2] {
                wheel.engine_force = 500.0;
                wheel.steering = 0.3 * (tick as f32 / 40.0).sin();
            }
            let filter = QueryFilter::default().exclude_rigid_body(handle);
            let dispatcher = world.narrow_phase.query_dispatcher();
            let queries = world.broad_phase.as_query_pipeline_mut(
                dispatcher,
                &mut world.bodies,
                &mut world.colliders,
                filter,
            );
            cars[end].update_vehicle(1.0 / 60.0, queries);
        });
        if tick < 300 { 0.0 } else { rig.error() }
    });
    let error = errors.sum::<f32>() / 600.0;
    assert!(
        rig.owner_body().linvel().length() > 3.0,
        "the car does not drive: {}",
        rig.owner_body().linvel()
    );
    error
}

#[test]
fn history_keeps_a_car_with_forwarded_input_close() {
    for latency in [100, 160, 200, 250] {
        let error = drive_car(History::new(GRAVITY).into(), latency);
        assert!(error < 0.03, "{latency} ms: {error}");
    }
}

#[test]
fn no_velocity_threshold_makes_a_car_fly_off() {
    for threshold in [0.0, 0.01, 10.0, 1000.0, f32::MAX] {
        let settings = HistorySettings::default().with_velocity_threshold(threshold).unwrap();
        let error = drive_car(History::new(GRAVITY).with_settings(settings).into(), 160);
        assert!(error < 0.3, "{threshold}: {error}");
    }
}

#[test]
fn history_follows_a_steady_fall_under_damping() {
    let body = dynamic_at([0.0, 0.0, 500.0]).linear_damping(1.0).linvel(Vector::Z * -9.81);
    let mut rig = Rig::new(GRAVITY).with(body, cube(), History::new(GRAVITY).into());
    rig.latency = millis(200);
    rig.run(2.0);
    let error = rig.run(3.0);
    assert!(error < 0.03, "{error}");
}

#[test]
fn a_bar_is_drawn_where_its_turning_handle_puts_it() {
    for (name, follower) in followers(WEIGHTLESS) {
        for latency in [50, 100] {
            let mut rig = Rig::new(WEIGHTLESS)
                .with(
                    kinematic_at([0.0, 0.0, 5.0]),
                    ColliderBuilder::ball(0.1).sensor(true),
                    follower.clone(),
                )
                .with(dynamic_at([1.0, 0.0, 5.0]), ColliderBuilder::cuboid(1.0, 0.1, 0.1), follower.clone());
            rig.latency = millis(latency);
            let [handle, bar] = [0, 1].map(|index| rig.entities[index].handle);
            for world in [&mut rig.owner, &mut rig.replica] {
                world.insert_impulse_joint(handle, bar, FixedJointBuilder::new().local_anchor2(-Vector::X));
            }
            for tick in 0..400 {
                let angle = 0.8 * (1.0 - (tick as f32 / 20.0).cos());
                rig.owner_body().set_next_kinematic_rotation(Rotation::from_rotation_z(angle));
                rig.step();
                let gap = (drawn_pose(&rig, 0) * (Vector::X * 2.0)).distance(drawn_pose(&rig, 1) * Vector::X);
                assert!(tick < 60 || gap < 0.05, "{name}, {latency} ms, tick {tick}: {gap}");
            }
        }
    }
}

#[test]
fn a_body_spins_about_its_centre_of_mass_wherever_its_origin_is() {
    for (name, follower) in followers(WEIGHTLESS) {
        let arm = Vector::X * 2.0;
        let body = dynamic_at([-2.0, 0.0, 9.0]).angvel(Vector::Z * 3.0);
        let mut rig = Rig::new(WEIGHTLESS).with(body, ColliderBuilder::ball(1.0).translation(arm), follower);
        rig.replica_body().set_vels(RigidBodyVelocity::zero(), true);
        rig.run(1.0);
        for _ in 0..180 {
            rig.step();
            let centre = drawn_pose(&rig, 0) * arm;
            assert!(centre.distance(Vector::Z * 9.0) < 0.021, "{name}: {centre}");
        }
    }
}

#[test]
fn a_replica_stops_where_its_owner_was_disabled_or_fixed_and_flies_on_with_it() {
    let switches: [fn(&mut RigidBody, bool); 2] = [
        |body, stopped| body.set_enabled(!stopped),
        |body, stopped| {
            body.set_body_type(if stopped { RigidBodyType::Fixed } else { RigidBodyType::Dynamic }, true)
        },
    ];
    for (name, follower) in followers(GRAVITY) {
        for (index, switch) in switches.into_iter().enumerate() {
            let mut rig = Rig::new(GRAVITY).with(
                dynamic_at([0.0, 0.0, 9.0]).linvel(Vector::X * 5.0),
                cube(),
                follower.clone(),
            );
            rig.run(0.5);
            switch(rig.owner_body(), true);
            rig.run(2.0);
            let error = rig.run(1.0);
            assert!(error < 0.021, "{name}, switch {index}: {error}");
            switch(rig.owner_body(), false);
            rig.run(6.0);
            assert!(rig.drawn().z < 0.6 && rig.error() < 0.021, "{name}, switch {index}: {}", rig.error());
        }
    }
}

#[test]
fn a_turn_in_one_tick_is_drawn_within_the_turn() {
    for (name, follower) in followers(WEIGHTLESS) {
        for (hertz, phase) in [(60, 0), (30, 0), (30, 1), (20, 0), (20, 1), (20, 2), (10, 5)] {
            let mut rig = Rig::new(WEIGHTLESS).with(kinematic_at([0.0, 0.0, 5.0]), cube(), follower.clone());
            rig.send_interval = tick_of(hertz);
            for tick in 0..180 {
                let heading = Rotation::from_rotation_z(if tick < 60 + phase { 0.0 } else { 1.5 });
                let place = rig.owner_body().translation() + Vector::X / 30.0;
                rig.owner_body().set_next_kinematic_position(Pose::from_parts(place, heading));
                rig.step();
                let angle = drawn_pose(&rig, 0).rotation.to_scaled_axis().z;
                assert!((-0.02..1.52).contains(&angle), "{name}, {hertz} Hz, phase {phase}: {angle}");
            }
            assert!(drawn_pose(&rig, 0).rotation.to_scaled_axis().z > 1.47, "{name}");
        }
    }
}

#[test]
fn a_fast_body_moves_from_the_tick_that_it_is_first_drawn() {
    for (name, follower) in followers(GRAVITY) {
        for hertz in [60, 20, 5] {
            let mut rig = Rig::new(GRAVITY).with(dynamic_at([0.0, 0.0, 50.0]), cube(), follower.clone());
            rig.send_interval = tick_of(hertz);
            rig.owner_body().set_linvel(Vector::X * 30.0, true);
            while rig.entities[0].outcomes.is_empty() {
                rig.step();
            }
            for tick in 0..40 {
                let before = rig.drawn().x;
                rig.step();
                assert!(rig.drawn().x - before > 0.05, "{name}, {hertz} Hz, tick {tick}");
            }
        }
    }
}

#[test]
fn a_replica_waits_while_its_owner_alone_is_paused() {
    for (name, mut follower) in followers::<D3>(WEIGHTLESS) {
        let mut world = crate::rig::world(WEIGHTLESS);
        let handle = world.insert(dynamic_at([0.0, 0.0, 5.0]), cube()).0;
        // The owner's steady clock dates the same state anew for each packet.
        let state = state_at([1.0, 0.0, 5.0]).with_velocities([10.0, 0.0, 0.0], [0.0; 3]);
        for tick in 0..180 {
            let mut ctx = NetworkApplyContext::new(millis(50) + tick_of(60) * (tick % 3), tick_of(60));
            ctx.captured_at = Some(Timestamp::from(tick_of(60) * (tick / 3 * 3)));
            follower.correct(&mut world.bodies[handle], &state, &ctx);
            world.step();
        }
        let body = capture_rigid_body(&world.bodies[handle]);
        assert!((body.position[0] - 1.0).abs() <= 0.02 && body.asleep, "{name}: {body:?}");
    }
}
