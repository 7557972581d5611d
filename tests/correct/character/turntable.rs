//! A platform that turns about the vertical, which only 3D has.

use super::engine::prelude::*;
use super::level::*;
use super::pair::{Network, Pair};

fn deck() -> ColliderBuilder {
    ColliderBuilder::cuboid(3.0, 0.1, 3.0).translation(xy(0.0, -0.1))
}

#[test]
fn a_rider_keeps_its_place_and_turns_with_it() {
    let (mut world, mut hero) = (level([]), hero(2.0, 0.0));
    let table = world.insert(RigidBodyBuilder::kinematic_velocity_based(), deck()).0;
    run(&mut world, &mut hero, Vector::ZERO, 5);
    world.bodies[table].set_angvel(Vector::Y * 2.0, true);
    run(&mut world, &mut hero, Vector::ZERO, 600);
    let pose = world.bodies[table].position();
    assert_near(pose.inverse_transform_point(at(&hero)), xy(2.0, STANDING), 0.01);
    assert_near(hero.pose().rotation * Vector::X, pose.rotation * Vector::X, 0.01);
}

#[test]
fn a_replica_keeps_its_place_on_a_late_one() {
    let mut pair = Pair::new(Network::with_delay(100), &[], hero(2.0, 0.0));
    pair.add_platform(deck(), snapwire::correct::Interpolation::new().into());
    pair.run(Vector::ZERO, 60);
    for tick in 0..400 {
        pair.platform().set_angvel(Vector::Y * (tick as f32 * DT).min(1.0), true);
        pair.run(Vector::ZERO, 1);
        assert!(pair.error_on_platform() < 0.1, "{tick}: {}", pair.error_on_platform());
    }
}
