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

    /// Chooses the corrector of a body that has just been [created](Self::create). With `None`, the default, the
    /// body gets the [binding's corrector](super::ClientBinding::new).
    fn follower(&mut self, entity: Entity<'_>) -> Option<Follower<DimOf<Self>>> {
        None
    }

    /// Applies the tick's commands and steps the world. A client calls it again for the ticks that it replays, so
    /// leave out sounds and the like [on those](Tick::is_replay).
    ///
    /// A replay restores states and [fields](Tick::set_field). Whatever else the step remembers stays as it is.
    fn step(&mut self, tick: &mut Tick<'_, DimOf<Self>, HandleOf<Self>>);

    /// Returns the character of a mover entity. Create it by the first call for that entity, and drop it when the
    /// entity is gone. The default returns `None`.
    fn mover(&mut self, entity: EntityId) -> Option<&mut dyn Mover<Dim = DimOf<Self>>> {
        None
    }

    /// Whether a client predicts an entity. The default predicts those that it controls.
    ///
    /// This is called on each tick while the entity moves or is predicted, and for a while after. Predict what the
    /// player pushes or rides too. An entity is never predicted if it has a parent, or if the profile omits its
    /// velocities.
    fn is_predicted(&self, entity: Entity<'_>, is_controlled: bool) -> bool {
        is_controlled
    }
}
