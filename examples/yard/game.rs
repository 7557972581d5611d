//! The world and its rules, which the server and the players share.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use rapier3d::control::KinematicCharacterController;
use rapier3d::prelude::*;
use snapwire::bind::{Simulation, Tick};
use snapwire::correct::Mover;
use snapwire::rapier::d3::Character;
use snapwire::{D3, Entity, EntityId};

use crate::net::PROTOCOL;

const WALKING_SPEED: f32 = 4.0;
/// Where along x the ground burns.
const FIRE: Range<f32> = 1.0..3.0;
/// A hero kicks the crates that are this near.
const REACH: f32 = 1.2;

pub struct Yard {
    pub world: PhysicsWorld,
    heroes: BTreeMap<EntityId, Character>,
    heroes_named: u32,
}

impl Yard {
    pub fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world
            .insert_collider(ColliderBuilder::cuboid(50.0, 0.5, 50.0).translation(Vector::NEG_Y / 2.0), None);
        Self { world, heroes: BTreeMap::new(), heroes_named: 0 }
    }

    pub fn stack_crates<E>(
        &mut self,
        mut share: impl FnMut(&str, RigidBodyHandle) -> Result<(), E>,
    ) -> Result<(), E> {
        let place = |level: u8| Vector::new(6.0, 0.3 + 0.6 * f32::from(level), 0.0);
        (0..3).try_for_each(|level| share(&format!("crate{level}"), self.add_crate(place(level))))
    }

    fn add_crate(&mut self, place: Vector) -> RigidBodyHandle {
        self.world
            .insert(RigidBodyBuilder::dynamic().translation(place), ColliderBuilder::cuboid(0.3, 0.3, 0.3))
            .0
    }

    pub fn next_name(&mut self) -> String {
        self.heroes_named += 1;
        format!("hero{}", self.heroes_named)
    }
}

/// Moves a hero, and returns how much health that costs it.
fn walk(hero: &mut Character, world: &PhysicsWorld, [x, z]: [f32; 2], dt: Duration) -> u8 {
    let scenery = world.query_pipeline_with_filter(QueryFilter::exclude_dynamic());
    // The stick comes from a player, who may send anything.
    hero.step(&scenery, world.gravity, Vector::new(x, 0.0, z).clamp_length_max(1.0) * WALKING_SPEED, dt);
    FIRE.contains(&hero.pose().translation.x).into()
}

fn kick_crates(hero: &Character, world: &mut PhysicsWorld) {
    let velocity = Vector::from(hero.velocity().unwrap_or_default());
    for (_, body) in world.bodies.iter_mut() {
        if velocity != Vector::ZERO && body.translation().distance(hero.pose().translation) < REACH {
            body.set_linvel(1.5 * velocity, true);
        }
    }
}

impl Simulation for Yard {
    type Engine = PhysicsWorld;

    fn engine(&mut self) -> &mut PhysicsWorld {
        &mut self.world
    }

    fn create(&mut self, _: Entity) -> Option<RigidBodyHandle> {
        Some(self.add_crate(Vector::ZERO))
    }

    fn mover(&mut self, id: EntityId) -> Option<&mut dyn Mover<Dim = D3>> {
        let controller = KinematicCharacterController::default();
        let new = || Character::new(controller, SharedShape::capsule_y(0.5, 0.3), Vector::Y);
        Some(self.heroes.entry(id).or_insert_with(new))
    }

    fn step(&mut self, tick: &mut Tick<D3, RigidBodyHandle>) {
        self.world.step();
        self.heroes.retain(|&id, _| tick.name(id).is_some());
        for (&id, hero) in &mut self.heroes {
            if tick.should_move(id) {
                let stick = tick.command_for(id).and_then(|command| command.get(PROTOCOL.1));
                let burn = walk(hero, &self.world, stick.unwrap_or_default(), tick.length());
                // A player predicts its own health. That of the others is not its to set.
                tick.set_field(
                    id,
                    PROTOCOL.2,
                    tick.field(id, PROTOCOL.2).unwrap_or(100).saturating_sub(burn),
                )
                .ok();
                kick_crates(hero, &mut self.world);
            }
        }
    }
}
