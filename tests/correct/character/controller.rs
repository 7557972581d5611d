//! A character alone in fixed scenery.

use snapwire::correct::{Mover, capture_mover};

use super::engine::control::KinematicCharacterController;
use super::engine::prelude::*;
use super::level::*;
use super::{Character, cuboid, vector};

fn shapes() -> [SharedShape; 2] {
    [capsule(), cuboid(vector(RADIUS, 0.8, RADIUS))]
}

#[test]
fn at_rest_its_state_does_not_change_by_a_bit() {
    for degrees in [0.0, 1.0, 12.0, 30.0, 44.0, -37.0] {
        for shape in shapes() {
            let mut world = level([slope(degrees)]);
            let mut hero = Character::new(climber(), shape, xy(0.0, 2.0));
            run(&mut world, &mut hero, Vector::ZERO, 60);
            run(&mut world, &mut hero, vector(1.5, 0.0, 1.0), 37);
            run(&mut world, &mut hero, Vector::ZERO, 2);
            let rest = capture_mover(&hero);
            assert!(hero.is_grounded() && rest.velocity == Some(Default::default()), "{degrees}: {rest:?}");
            for _ in 0..60 {
                run(&mut world, &mut hero, Vector::ZERO, 1);
                assert_eq!(capture_mover(&hero), rest, "{degrees}");
            }
        }
    }
}

#[test]
fn it_loses_no_step_on_slopes_or_seams() {
    let tiles = || (-8..8).map(|tile| block([tile as f32, -1.0], [tile as f32 + 1.0, 0.0])).collect();
    for scenery in [vec![floor()], vec![slope(35.0)], vec![slope(-35.0)], tiles()] {
        for shape in shapes() {
            let mut world = level(scenery.clone());
            let mut hero = Character::new(climber(), shape, xy(0.0, 1.5));
            run(&mut world, &mut hero, Vector::ZERO, 40);
            for _ in 0..90 {
                let before = at(&hero);
                run(&mut world, &mut hero, xy(4.0, 0.0), 1);
                assert!(hero.is_grounded() && (at(&hero).x - before.x - 4.0 * DT).abs() < 1e-3, "{before}");
            }
        }
    }
}

#[test]
fn it_walks_and_rests_on_a_mesh() {
    let (mut world, mut hero) = (level([super::terrain(|x| 0.4 * x.sin())]), hero(0.0, 0.5));
    run(&mut world, &mut hero, Vector::ZERO, 40);
    for tick in 1..=180 {
        run(&mut world, &mut hero, vector(4.0, 0.0, 0.5), 1);
        assert!(hero.is_grounded() && (at(&hero).x - 4.0 * DT * tick as f32).abs() < 0.01, "{}", at(&hero));
    }
    let rest = at(&hero);
    run(&mut world, &mut hero, Vector::ZERO, 30);
    assert_eq!(at(&hero), rest);
}

#[test]
fn on_a_cliff_it_slides_down_and_cannot_jump() {
    for degrees in [50.0, 70.0, 85.0] {
        let mut world = level([slope(degrees), floor().translation(xy(0.0, -6.5))]);
        let mut hero = hero(-0.4, 0.0);
        for _ in 0..50 {
            run(&mut world, &mut hero, xy(3.0, 0.0), 1);
            assert!(!hero.is_grounded() && !hero.jump(JUMP_SPEED), "{degrees}");
        }
        run(&mut world, &mut hero, Vector::ZERO, 60);
        for _ in 0..60 {
            run(&mut world, &mut hero, xy(3.0, 0.0), 1);
            assert!(hero.is_grounded() && (at(&hero).y + 6.0 - STANDING).abs() < 0.02, "{}", at(&hero));
        }
    }
}

#[test]
fn between_the_two_angles_it_can_climb_but_slips_when_it_stands() {
    let controller = KinematicCharacterController { min_slope_slide_angle: 0.3, ..Default::default() };
    let (mut world, mut hero) = (level([slope(30.0)]), Character::new(controller, capsule(), xy(0.0, 1.0)));
    run(&mut world, &mut hero, Vector::ZERO, 60);
    assert!(hero.is_grounded() && at(&hero).x < -0.2);
    run(&mut world, &mut hero, xy(2.0, 0.0), 60);
    assert!(at(&hero).x > 1.0);
}

#[test]
fn it_can_jump_out_of_a_crevice() {
    let (mut world, mut hero) = (level([slope(65.0), slope(-65.0)]), hero(0.2, 2.0));
    run(&mut world, &mut hero, Vector::ZERO, 90);
    assert!(hero.jump(JUMP_SPEED));
}

#[test]
fn it_climbs_stairs_at_any_speed_but_not_a_high_step() {
    for speed in [0.5, 2.0, 8.0] {
        for shape in shapes() {
            let stairs = (1..=4).map(|step| block([step as f32 * 0.35, 0.0], [9.0, step as f32 * 0.25]));
            let mut world = level(stairs.chain([floor(), block([3.0, 0.0], [9.0, 1.4])]));
            let mut hero = Character::new(climber(), shape, xy(-0.5, STANDING));
            for _ in 0..(300.0 / speed) as u32 {
                run(&mut world, &mut hero, xy(speed, 0.0), 1);
                assert!(hero.is_grounded(), "{speed}: {}", at(&hero));
            }
            assert_near(at(&hero), xy(3.0 - RADIUS, 1.0 + STANDING), 0.03);
        }
    }
}

#[test]
fn a_fast_fall_stops_at_a_thin_floor() {
    let (mut world, mut hero) = (level([block([-5.0, -0.01], [5.0, 0.0])]), hero(0.0, 9.0));
    hero.set_fall_velocity(xy(0.0, -300.0).into());
    run(&mut world, &mut hero, Vector::ZERO, 5);
    assert_near(at(&hero), xy(0.0, STANDING), 0.01);
}

#[test]
fn a_ceiling_ends_a_jump() {
    let (mut world, mut hero) = (level([floor(), block([-5.0, 2.0], [5.0, 2.1])]), hero(0.0, 0.0));
    run(&mut world, &mut hero, Vector::ZERO, 2);
    assert!(hero.jump(JUMP_SPEED));
    run(&mut world, &mut hero, Vector::ZERO, 25);
    assert!(hero.is_grounded());
}

#[test]
fn it_stands_up_only_where_there_is_room() {
    let mut world = level([floor(), block([1.0, 1.2], [3.0, 2.0])]);
    let mut hero =
        hero(0.0, 0.0).with_crouched_shape(SharedShape::capsule(xy(0.0, -0.5), Vector::ZERO, RADIUS));
    hero.set_crouching(true);
    run(&mut world, &mut hero, xy(2.0, 0.0), 60);
    hero.set_crouching(false);
    run(&mut world, &mut hero, xy(2.0, 0.0), 15);
    assert!(hero.is_crouching());
    run(&mut world, &mut hero, xy(2.0, 0.0), 45);
    assert!(!hero.is_crouching());
    assert_near(at(&hero), xy(4.0, STANDING), 0.05);
}

#[test]
fn it_passes_sensors_and_what_the_callers_filter_leaves_out() {
    let wall = |x: f32| block([x, 0.0], [x + 0.2, 3.0]);
    let world = level([floor(), wall(1.0).sensor(true), wall(2.0).user_data(7), wall(4.0)]);
    let is_solid = |_, collider: &Collider| collider.user_data != 7;
    let queries = world.query_pipeline().with_filter(QueryFilter::new().predicate(&is_solid));
    let mut hero = hero(0.0, 0.0);
    (0..120).for_each(|_| hero.step(&queries, world.gravity, xy(3.0, 0.0), TICK));
    assert_near(at(&hero), xy(4.0 - RADIUS, STANDING), 0.03);
}

#[test]
fn no_number_makes_a_step_panic_or_hang() {
    let world = level([floor(), slope(60.0)]);
    for odd in [f32::NAN, f32::INFINITY, f32::MAX, -1e20, 1e-40] {
        for place in 0..5 {
            let value = |index| if index == place { xy(odd, odd) } else { xy(-1.0, 0.0) };
            let mut hero = hero(-3.0, 0.0);
            for _ in 0..3 {
                hero.set_external_displacement(value(0).into());
                hero.set_air_velocity(value(1).into());
                hero.jump(value(2).x);
                hero.step(&world.query_pipeline(), value(3), value(4), TICK);
            }
            assert!(at(&hero).is_finite(), "{odd} in place {place}");
            hero.set_position(xy(odd, odd).into());
            hero.step(&world.query_pipeline(), world.gravity, Vector::ZERO, TICK);
        }
    }
}
