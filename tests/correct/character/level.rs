//! Scenery, and a character to put in it.

use std::time::Duration;

use super::engine::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use super::engine::prelude::*;
use super::{Character, cuboid, tilt, vector};

pub const DT: f32 = 1.0 / 60.0;
pub const TICK: Duration = Duration::from_nanos(16_666_667);
pub const JUMP_SPEED: f32 = 5.0;
pub const RADIUS: f32 = 0.3;
/// The height of a character's position above its floor.
pub const STANDING: f32 = 0.816;

pub fn xy(x: f32, y: f32) -> Vector {
    vector(x, y, 0.0)
}

/// A box between two corners, which reaches far to both sides in 3D.
pub fn block(low: [f32; 2], high: [f32; 2]) -> ColliderBuilder {
    let half = vector((high[0] - low[0]) / 2.0, (high[1] - low[1]) / 2.0, 60.0);
    ColliderBuilder::new(cuboid(half)).translation(xy(low[0] + half.x, low[1] + half.y))
}

pub fn floor() -> ColliderBuilder {
    block([-60.0, -1.0], [60.0, 0.0])
}

/// A plane through the origin that rises along x.
pub fn slope(degrees: f32) -> ColliderBuilder {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    floor().translation(xy(sine, -cosine) * 0.5).rotation(tilt(degrees.to_radians()))
}

pub fn level(colliders: impl IntoIterator<Item = ColliderBuilder>) -> PhysicsWorld {
    let mut world = PhysicsWorld::new();
    for collider in colliders {
        world.insert_collider(collider, None);
    }
    world.step();
    world
}

/// It climbs steps of up to 30 cm.
pub fn climber() -> KinematicCharacterController {
    let autostep = CharacterAutostep {
        max_height: CharacterLength::Absolute(0.3),
        min_width: CharacterLength::Absolute(0.2),
        include_dynamic_bodies: false,
    };
    KinematicCharacterController { autostep: Some(autostep), ..Default::default() }
}

pub fn capsule() -> SharedShape {
    SharedShape::capsule_y(0.5, RADIUS)
}

/// A character whose feet are at this point.
pub fn hero(x: f32, y: f32) -> Character {
    Character::new(climber(), capsule(), xy(x, y + STANDING))
}

pub fn at(hero: &Character) -> Vector {
    hero.pose().translation
}

/// Steps the world and then the character.
pub fn run(world: &mut PhysicsWorld, hero: &mut Character, walk: Vector, ticks: u32) {
    for _ in 0..ticks {
        world.step();
        hero.step(&world.query_pipeline(), world.gravity, walk, TICK);
    }
}

#[track_caller]
pub fn assert_near(actual: Vector, expected: Vector, tolerance: f32) {
    assert!(actual.distance(expected) <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
