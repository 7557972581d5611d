use std::collections::BTreeMap;
use std::hash::Hash;

use super::simulation::{HandleOf, Simulation};
use super::tick::{End, Tick};
use crate::bind::engine::{Engine, capture};
use crate::correct::capture_mover;
use crate::endpoint::Server;
use crate::room::to_parent_frame;
use crate::state::{EntityId, NetState};
use crate::stream::SendError;

/// Runs a [`Server`]'s ticks on a physics engine, with the same [rules](Simulation::step) that its clients predict
/// with.
#[derive(Debug)]
pub struct ServerBinding<H> {
    /// A character has no body.
    bodies: BTreeMap<EntityId, Option<H>>,
}

impl<H> Default for ServerBinding<H> {
    fn default() -> Self {
        Self { bodies: BTreeMap::new() }
    }
}

impl<H: Copy> ServerBinding<H> {
    /// A binding without entities.
    pub fn new() -> Self {
        Self::default()
    }

    /// From now on, sends this body's state as the entity's. The body is destroyed when the entity is despawned.
    pub fn add_body(&mut self, entity: EntityId, body: H) {
        self.bodies.insert(entity, Some(body));
    }

    /// Sends the state of the game's [character](Simulation::mover) for an entity from now on.
    pub fn add_mover(&mut self, entity: EntityId) {
        self.bodies.insert(entity, None);
    }

    /// The body of an entity.
    pub fn handle(&self, entity: EntityId) -> Option<H> {
        *self.bodies.get(&entity)?
    }

    /// Runs the server's present tick: calls [`Simulation::step`], and sets every entity's state. Call it once for
    /// each [`tick`](Server::tick).
    ///
    /// The state of an entity with a [parent](Server::set_parent) is made relative to the parent, which must be in
    /// this binding too. If a state is refused, that entity keeps its last one and the other states are still sent.
    /// The error names the first such entity.
    pub fn step<A, S>(&mut self, server: &mut Server<A>, game: &mut S) -> Result<(), SendError>
    where
        A: Clone + Eq + Hash,
        S: Simulation<Engine: Engine<Handle = H>>,
    {
        let despawned = self.bodies.extract_if(.., |&entity, _| server.sender().name(entity).is_none());
        despawned.filter_map(|(_, body)| body).for_each(|body| game.engine().remove(body));
        let (number, length) = (server.tick_number(), server.config().tick_length());
        game.step(&mut Tick { end: End::Server { server, bodies: &self.bodies }, number, length });
        let set = |(&entity, &body)| {
            let Some(mut state) = state_of(game, entity, body) else { return Ok(()) };
            if let Some(parent) = server.parent(entity) {
                let frame = self.bodies.get(&parent).and_then(|&body| state_of(game, parent, body));
                state = to_parent_frame(frame.ok_or(SendError::UnknownEntity)?, state);
            } else if server.sender().attributes(entity).is_some_and(|it| it.parent.is_some()) {
                // Its parent was despawned, and it is still in the world.
                server.set_parent(entity, None)?;
            }
            server.set_state(entity, state)
        };
        self.bodies.iter().map(set).fold(Ok(()), Result::and)
    }
}

fn state_of<S: Simulation>(game: &mut S, entity: EntityId, body: Option<HandleOf<S>>) -> Option<NetState> {
    match body {
        Some(body) => capture(game.engine(), body).map(NetState::from),
        None => Some(capture_mover(game.mover(entity)?).into()),
    }
}
