// `d2` and `d3` compile the same tests, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

mod d2;
mod d3;

use std::time::Duration;

use rapier3d::control::KinematicCharacterController;
use rapier3d::prelude::*;
use snapwire::correct::{CorrectionOutcome, Mover, capture_mover, correct_mover};
use snapwire::rapier::d3::Character;
use snapwire::{D2, D3, Dim, MoverNetState, NetworkApplyContext};

use crate::rig::{GRAVITY, add_wall, millis, tick_of, world};

/// A capsule 1.6 high stands on the floor, with a wall at x = 1.
fn scene() -> (PhysicsWorld, Character) {
    let mut world = world(GRAVITY);
    add_wall(&mut world, 1.0);
    world.step();
    let controller = KinematicCharacterController { up: Vector::Z, ..Default::default() };
    let mut character = Character::new(controller, SharedShape::capsule_z(0.5, 0.3), Vector::Z * 0.9);
    for _ in 0..30 {
        character.step(&world.query_pipeline(), world.gravity, Vector::ZERO, tick_of(60));
    }
    (world, character)
}

/// Where a character ends up that is corrected toward `[x, y]` for this many steps.
fn corrected([x, y]: [f32; 2], dt: Duration, steps: u32) -> [f32; 3] {
    let (world, mut character) = scene();
    let state = MoverNetState::<D3>::new([x, y, character.position()[2]], D3::IDENTITY);
    for _ in 0..steps {
        let outcome = correct_mover(&mut character, &state, &NetworkApplyContext::new(millis(50), dt));
        assert_ne!(outcome, CorrectionOutcome::Snap);
        character.step(&world.query_pipeline(), world.gravity, Vector::ZERO, dt);
    }
    character.position()
}

#[test]
fn dt_dependence() {
    for hertz in [30, 60, 144] {
        let left = 0.5 - corrected([0.0, 0.5], tick_of(hertz), hertz / 3)[1];
        assert!((left - 0.5 * (-2.0f32).exp()).abs() < 0.003, "{hertz} Hz: {left}");
    }
    assert_eq!(corrected([0.0, 0.5], Duration::ZERO, 10), scene().1.position());
    for steps in 1..4 {
        let y = corrected([0.0, 0.5], millis(500), steps)[1];
        assert!((0.47..=0.5).contains(&y), "{y}");
    }
}

#[test]
fn a_correction_slides_along_a_wall() {
    let [x, y, z] = corrected([1.5, 1.0], tick_of(60), 120);
    assert!((0.66..=0.7).contains(&x) && (y - 1.0).abs() < 0.02 && (z - 0.8).abs() < 0.03, "{x}, {y}, {z}");
}

#[test]
fn a_jump_keeps_its_momentum_and_lands() {
    let (world, mut character) = scene();
    assert!(character.jump(5.0));
    let mut top = 0.0f32;
    for tick in 0..90 {
        let walk = if tick == 0 { Vector::Y * 2.0 } else { Vector::ZERO };
        character.step(&world.query_pipeline(), world.gravity, walk, tick_of(60));
        top = top.max(character.position()[2]);
        if tick == 20 {
            assert!(!character.jump(5.0));
            assert_eq!(capture_mover(&character).air_velocity, [0.0, 2.0, 0.0]);
        }
    }
    let [_, y, _] = character.position();
    assert!(character.is_grounded() && (top - 2.05).abs() < 0.05 && (y - 2.0).abs() < 0.1, "{top}, {y}");
}

#[test]
fn in_2d_a_crouching_replica_fits_where_a_standing_one_is_stopped() {
    use rapier2d::prelude::*;
    let mut world = PhysicsWorld::new();
    world.insert_collider(ColliderBuilder::cuboid(9.0, 0.5).translation(Vector::Y * -0.5), None);
    world.insert_collider(ColliderBuilder::cuboid(1.0, 1.0).translation(Vector::new(2.0, 2.2)), None);
    world.step();
    let mut character = snapwire::rapier::d2::Character::new(
        Default::default(),
        SharedShape::capsule_y(0.5, 0.3),
        Vector::Y * 0.82,
    )
    .with_crouched_shape(SharedShape::capsule(Vector::Y * -0.5, Vector::ZERO, 0.3));
    let mut state = MoverNetState::<D2>::new([1.8, 0.82], 0.0);
    for (crouching, reach) in [(false, 0.7), (true, 1.8)] {
        state.crouching = crouching;
        for _ in 0..120 {
            correct_mover(&mut character, &state, &NetworkApplyContext::new(millis(50), tick_of(60)));
            character.step(&world.query_pipeline(), world.gravity, Vector::ZERO, tick_of(60));
        }
        assert!((character.position()[0] - reach).abs() < 0.04, "{:?}", character.position());
    }
}
