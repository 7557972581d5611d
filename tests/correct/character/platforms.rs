//! A character alone on and beside things that move.

use snapwire::correct::capture_mover;

use super::engine::prelude::*;
use super::level::*;

fn moving(world: &mut PhysicsWorld, collider: ColliderBuilder, velocity: Vector) -> RigidBodyHandle {
    world.insert(RigidBodyBuilder::kinematic_velocity_based().linvel(velocity), collider).0
}

#[test]
fn it_rides_and_walks_however_the_platform_is_driven() {
    let kinds = [
        RigidBodyType::KinematicPositionBased,
        RigidBodyType::KinematicVelocityBased,
        RigidBodyType::Dynamic,
    ];
    for velocity in [Vector::ZERO, xy(3.0, 0.0), xy(0.0, 6.0), xy(0.0, -25.0), xy(-2.0, 1.0)] {
        for (kind, steps_first) in kinds.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
            let mut world = level([]);
            let body = RigidBodyBuilder::new(kind).gravity_scale(0.0);
            let platform = world.insert(body, block([-3.0, -0.2], [3.0, 0.0])).0;
            let mut hero = hero(-1.0, 0.0);
            run(&mut world, &mut hero, Vector::ZERO, 5);
            for tick in 1..=60 {
                world.bodies[platform].set_next_kinematic_translation(velocity * DT * tick as f32);
                world.bodies[platform].set_linvel(velocity, true);
                if steps_first {
                    hero.step(&world.query_pipeline(), world.gravity, xy(2.0, 0.0), TICK);
                    world.step();
                } else {
                    run(&mut world, &mut hero, xy(2.0, 0.0), 1);
                }
                assert!(hero.is_grounded(), "{velocity}, {kind:?}");
            }
            hero.step(&world.query_pipeline(), world.gravity, Vector::ZERO, TICK);
            assert_near(at(&hero) - world.bodies[platform].translation(), xy(1.0, STANDING), 0.01);
        }
    }
}

#[test]
fn a_jump_keeps_the_platforms_velocity() {
    for velocity in [xy(5.0, 0.0), xy(0.0, 3.0), xy(2.0, -7.0)] {
        let (mut world, mut hero) = (level([]), hero(0.0, 0.0));
        let platform = moving(&mut world, block([-1.0, -0.2], [1.0, 0.0]), Vector::ZERO);
        run(&mut world, &mut hero, Vector::ZERO, 5);
        world.bodies[platform].set_linvel(velocity, true);
        run(&mut world, &mut hero, Vector::ZERO, 5);
        assert!(hero.jump(JUMP_SPEED));
        run(&mut world, &mut hero, Vector::ZERO, 30);
        assert_near(at(&hero) - world.bodies[platform].translation(), xy(0.0, STANDING + 1.23), 0.03);
        run(&mut world, &mut hero, Vector::ZERO, 40);
        assert_near(at(&hero) - world.bodies[platform].translation(), xy(0.0, STANDING), 0.02);
    }
}

#[test]
fn it_follows_a_teleported_platform_without_being_flung() {
    let (mut world, mut hero) = (level([]), hero(0.0, 0.0));
    let platform = moving(&mut world, block([-1.0, -0.2], [1.0, 0.0]), Vector::ZERO);
    run(&mut world, &mut hero, Vector::ZERO, 5);
    world.bodies[platform].set_translation(xy(40.0, 9.0), true);
    run(&mut world, &mut hero, Vector::ZERO, 1);
    assert_near(at(&hero), xy(40.0, 9.0 + STANDING), 0.01);
    assert_eq!(capture_mover(&hero).velocity, Some(Default::default()));
}

#[test]
fn it_stays_on_a_seesaw() {
    let (mut world, mut hero) = (level([]), hero(2.0, 0.0));
    let seesaw = moving(&mut world, block([-3.0, -0.2], [3.0, 0.0]), Vector::ZERO);
    run(&mut world, &mut hero, Vector::ZERO, 5);
    world.bodies[seesaw].set_angvel(super::tilt(0.5), true);
    run(&mut world, &mut hero, Vector::ZERO, 60);
    assert!(hero.is_grounded() && hero.pose().rotation == Rotation::IDENTITY);
    assert_near(at(&hero), xy(2.0 * 0.5f32.cos(), 2.0 * 0.5f32.sin() + STANDING), 0.07);
}

#[test]
fn it_falls_when_its_platform_is_removed() {
    let (mut world, mut hero) = (level([]), hero(0.0, 0.0));
    let platform = moving(&mut world, floor(), Vector::ZERO);
    run(&mut world, &mut hero, Vector::ZERO, 5);
    world.remove_body(platform);
    run(&mut world, &mut hero, Vector::ZERO, 30);
    assert!(!hero.is_grounded() && at(&hero).y < 0.0);
}

#[test]
fn a_door_pushes_it_even_as_it_walks_against_it() {
    for (speed, walk) in [(1.0, 0.0), (3.0, -6.0), (12.0, -2.0)] {
        let (mut world, mut hero) = (level([floor()]), hero(1.0, 0.0));
        let door = moving(&mut world, block([-0.05, 0.0], [0.0, 3.0]), xy(speed, 0.0));
        run(&mut world, &mut hero, xy(walk, 0.0), 90);
        assert_near(at(&hero) - world.bodies[door].translation(), xy(RADIUS, STANDING), 0.03);
    }
}

#[test]
fn a_lift_picks_it_up_from_the_floor() {
    let (mut world, mut hero) = (level([floor()]), hero(0.0, 0.0));
    let lift = moving(&mut world, block([-1.0, -1.2], [1.0, -1.0]), xy(0.0, 4.0));
    run(&mut world, &mut hero, Vector::ZERO, 60);
    assert!(hero.is_grounded());
    assert_near(at(&hero) - world.bodies[lift].translation(), xy(0.0, STANDING - 1.0), 0.01);
}

#[test]
fn neither_a_door_nor_its_platform_presses_it_through_a_wall() {
    for pusher in [block([-3.0, 0.0], [-1.0, 3.0]), block([-9.0, 0.0], [9.0, 0.05])] {
        let (mut world, mut hero) = (level([floor(), block([1.0, 0.0], [1.02, 3.0])]), hero(0.0, 0.05));
        moving(&mut world, pusher, xy(2.0, 0.0));
        for _ in 0..150 {
            run(&mut world, &mut hero, Vector::ZERO, 1);
            assert!(at(&hero).x < 1.0 - RADIUS + 0.01 && at(&hero).y > 0.79, "{}", at(&hero));
        }
    }
}
