//! Replicas among walls and sensors.

use super::engine::prelude::*;
use super::rig::{CORRECTORS, Corrector, Rig, flying};
use super::{cuboid, vector};
use crate::network::{Network, config, delayed};

#[test]
fn a_ball_is_never_beyond_a_thin_wall_that_stopped_its_owner() {
    let mut failures = Vec::new();
    for corrector in CORRECTORS {
        for case in 0..24 {
            let (has_ccd, delay) = (case % 2 == 0, [50, 150][case / 2 % 2]);
            let mut rig = Rig::over(Network::new(&config(), &delayed(delay), 1), corrector);
            let wall = 1.0 + 1.1 * (case / 4) as f32;
            rig.add_scenery(cuboid(0.05, 20.0).translation(vector(wall, 0.0)));
            let ball = RigidBodyBuilder::dynamic().translation(vector(0.0, 0.25)).ccd_enabled(has_ccd);
            rig.spawn("ball", ball, ColliderBuilder::ball(0.25).restitution(0.5));
            rig.run(60 + case as u32 / 4);
            rig.owner_body("ball").set_linvel(vector(25.0, 2.0), true);
            let mut furthest = 0.0f32;
            for _ in 0..60 {
                rig.tick();
                assert!(rig.truth("ball").translation.x < wall, "the owner went through in case {case}");
                furthest = furthest.max(rig.place("ball").x).max(rig.replica_body("ball").translation().x);
            }
            if furthest > wall {
                failures.push(format!("{corrector:?}, case {case}: {} beyond", furthest - wall));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// How often the ball begins to touch the sensor.
fn entries(rig: &mut Rig, sensor: ColliderHandle) -> u32 {
    let (mut count, mut was_inside) = (0, false);
    for _ in 0..120 {
        rig.tick();
        let is_inside =
            rig.replica.narrow_phase.intersection_pairs_with(sensor).any(|(_, _, touches)| touches);
        count += u32::from(is_inside && !was_inside);
        was_inside = is_inside;
    }
    count
}

fn with_ball(corrector: Corrector, types: ActiveCollisionTypes) -> Rig {
    let mut rig = Rig::new(corrector);
    let ball = ColliderBuilder::ball(0.2).active_collision_types(types);
    rig.spawn("ball", flying(vector(0.0, 3.0), vector(4.0, 0.0)), ball);
    rig
}

#[test]
fn a_replica_that_was_made_kinematic_still_fires_sensors() {
    for kind in [RigidBodyType::Fixed, RigidBodyType::KinematicPositionBased] {
        let mut rig = with_ball(Corrector::Interpolation, ActiveCollisionTypes::default());
        let gate = RigidBodyBuilder::new(kind).translation(vector(4.0, 3.0));
        let (_, sensor) = rig.replica.insert(gate, cuboid(0.5, 0.5).sensor(true));
        assert_eq!(entries(&mut rig, sensor), 1, "{kind:?}");
        assert!(rig.replica_body("ball").is_kinematic());
    }
}

#[test]
fn it_fires_no_sensor_that_it_passed_while_dynamic() {
    let types = ActiveCollisionTypes::DYNAMIC_DYNAMIC;
    let mut rig = with_ball(Corrector::Interpolation, types);
    let gate = cuboid(0.5, 0.5).translation(vector(4.0, 3.0)).sensor(true);
    let sensor = rig.add_scenery(gate.active_collision_types(types));
    assert_eq!(entries(&mut rig, sensor), 0);
}

#[test]
fn a_replica_that_is_dynamic_again_has_its_own_collision_types() {
    let usual = ActiveCollisionTypes::default();
    for types in [usual, usual | ActiveCollisionTypes::KINEMATIC_FIXED] {
        let mut rig = with_ball(Corrector::History, types);
        for kind in [RigidBodyType::KinematicVelocityBased, RigidBodyType::Dynamic] {
            rig.owner_body("ball").set_body_type(kind, true);
            rig.run(30);
            assert_eq!(rig.replica_body("ball").is_kinematic(), kind.is_kinematic());
        }
        let collider = rig.replica_body("ball").colliders()[0];
        assert_eq!(rig.replica.colliders[collider].active_collision_types(), types);
    }
}
