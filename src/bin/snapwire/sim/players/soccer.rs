//! One end's copy of the game. The server steps it, and a client's prediction also replays it.

use rapier3d::prelude::{PhysicsWorld, RigidBodyHandle};
use snapwire::bind::{Simulation, Tick};
use snapwire::{D3, Entity, EntityId, SendError};

use super::protocol::Protocol;
use crate::sim::layout::Layout;
use crate::sim::scene::cars::{BALL, Car, MATCH_CAR, PLAYERS, body_of};
use crate::sim::world::World;
use crate::sim::world::d3::Physics;

/// A touch is a hit if it changes the ball's velocity by more than this.
const HIT_SPEED: f32 = 2.0;

pub struct Soccer {
    pub world: Physics,
    /// By body. A client has each once the server has told of it.
    pub entities: Vec<Option<EntityId>>,
    /// As of the last step.
    pub cars: [Car; PLAYERS],
    /// What went wrong in a step, which cannot return it.
    fault: Option<SendError>,
    protocol: Protocol,
    names: Vec<String>,
}

impl Soccer {
    pub fn new(protocol: Protocol, layout: &Layout) -> Self {
        Self {
            world: Physics::new(layout),
            entities: vec![None; layout.bodies.len()],
            cars: [MATCH_CAR; PLAYERS],
            fault: None,
            protocol,
            names: layout.bodies.iter().map(|body| body.name.clone()).collect(),
        }
    }

    /// Fails if a step has.
    pub fn check(&mut self) -> Result<(), SendError> {
        self.fault.take().map_or(Ok(()), Err)
    }

    /// Whether this seat's car hit the ball in the last step.
    pub fn has_hit_ball(&self, seat: usize) -> bool {
        let engine = &self.world.engine;
        let [Some(ball), Some(car)] =
            [BALL, body_of(seat)].map(|body| engine.bodies.get(self.world.handle(body)?))
        else {
            return false;
        };
        let contact = engine.contact_pair(ball.colliders()[0], car.colliders()[0]);
        contact.is_some_and(|contact| contact.total_impulse_magnitude() > HIT_SPEED * ball.mass())
    }
}

impl Simulation for Soccer {
    type Engine = PhysicsWorld;

    fn engine(&mut self) -> &mut PhysicsWorld {
        &mut self.world.engine
    }

    /// The level has the bodies already.
    fn create(&mut self, entity: Entity) -> Option<RigidBodyHandle> {
        let body = self.names.iter().position(|name| name == entity.name())?;
        self.entities[body] = Some(entity.id());
        self.world.handle(body)
    }

    fn step(&mut self, tick: &mut Tick<D3, RigidBodyHandle>) {
        for (seat, car) in self.cars.iter_mut().enumerate() {
            let Some(entity) = self.entities[body_of(seat)].filter(|&it| tick.is_simulated(it)) else {
                continue;
            };
            let controls = self.protocol.commands.read(tick.command_for(entity));
            car.boost_spent = tick.field(entity, self.protocol.boost_spent).unwrap_or_default();
            car.drive(controls, body_of(seat), &mut self.world);
            if let Err(error) = tick.set_field(entity, self.protocol.boost_spent, car.boost_spent) {
                self.fault = Some(error);
            }
        }
        self.world.step();
    }

    /// Any car may hit the ball or the player's own car at any time.
    fn is_predicted(&self, _: Entity, _: bool) -> bool {
        true
    }
}
