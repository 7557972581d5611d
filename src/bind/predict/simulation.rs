use super::tick::Tick;
use crate::bind::engine::{BodySource, Engine};
use crate::correct::{Follower, Mover};
use crate::state::EntityId;
use crate::stream::Entity;

pub(super) type DimOf<S> = <<S as Simulation>::Engine as BodySource>::Dim;
pub(super) type HandleOf<S> = <<S as Simulation>::Engine as BodySource>::Handle;

/// A game's world and its rules. A [`ServerBinding`](super::ServerBinding) runs it on the server, and a
/// [`ClientBinding`](super::ClientBinding) on each client.
#[allow(unused_variables)]
pub trait Simulation {
    /// The physics engine.
    type Engine: Engine;

    /// The world that the bodies are in.
    fn engine(&mut self) -> &mut Self::Engine;

    /// Makes a client's body for a new rigid-body entity, as in
    /// [`StreamBinding::correct`](crate::bind::StreamBinding::correct).
    fn create(&mut self, entity: Entity<'_>) -> Option<HandleOf<Self>>;

    /// The corrector of the body that has just been [created](Self::create), from its first tick on. With `None`,
    /// the default, it gets the [prediction's own](super::ClientBinding::new).
    fn follower(&mut self, entity: Entity<'_>) -> Option<Follower<DimOf<Self>>> {
        None
    }

    /// Applies the tick's commands and steps the world. A client calls it again for the ticks that it replays, so
    /// leave out sounds and the like [on those](Tick::is_replay).
    ///
    /// A replay restores states and [fields](Tick::set_field). Whatever else the step remembers stays as it is.
    fn step(&mut self, tick: &mut Tick<'_, DimOf<Self>, HandleOf<Self>>);

    /// The character of a mover entity. The game makes it when it is first asked for or before, and drops it when
    /// the entity is gone. The default has none.
    fn mover(&mut self, entity: EntityId) -> Option<&mut dyn Mover<Dim = DimOf<Self>>> {
        None
    }

    /// Whether a client predicts an entity. The default predicts those that it controls.
    ///
    /// It is asked on each tick while the entity moves or is predicted, and for a while after. Predict what the
    /// player pushes or rides too. An entity is never predicted if it has a parent, or if the profile omits its
    /// velocities.
    fn is_predicted(&self, entity: Entity<'_>, is_controlled: bool) -> bool {
        is_controlled
    }
}
