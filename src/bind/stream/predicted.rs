//! What a prediction needs of a binding.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use super::StreamBinding;
use crate::bind::binding::{Update, Way};
use crate::bind::engine::Engine;
use crate::correct::internals::{Kinematics, Offset, Phase};
use crate::state::{Dim, EntityId, NetworkApplyContext};
use crate::stream::{Entity, Receiver};

impl<D: Dim, H: Copy + Debug + Eq + Hash> StreamBinding<D, H> {
    /// Leaves an entity's body to a prediction, and shows it. Returns the way from the body to where it is drawn.
    pub(in crate::bind) fn stop_following<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        id: EntityId,
    ) -> Offset {
        if self.bodies.let_go(engine, id).is_none() {
            return Offset::default();
        }
        self.predicted.insert(id);
        self.riders.remove(&id);
        self.announce(engine, id, Some(Way::Follower), Duration::ZERO);
        self.bodies.bindings.get(&id).map_or(Offset::default(), |binding| binding.glide)
    }

    /// Following goes on from where the body is, as after a change of owner.
    pub(in crate::bind) fn resume_following(&mut self, receiver: &mut Receiver, id: EntityId) {
        receiver.wake(id);
        if let Some(binding) = self.bodies.bindings.get_mut(&id).filter(|_| self.predicted.remove(&id)) {
            let context = NetworkApplyContext::new(Duration::ZERO, self.bodies.dt);
            let state = receiver.entity(id).and_then(Entity::body);
            binding.last =
                state.map(|state| Update { id, state, context, way: Way::Follower, is_stale: true });
            binding.has_new_owner = true;
        }
    }

    /// How far behind the interpolated replicas that move were played on the last tick.
    pub(in crate::bind) fn playback_delays(&self) -> impl Iterator<Item = Duration> {
        let moving = self.bodies.updates.iter().filter(|update| !Kinematics::of(&update.state).is_still());
        let playing =
            moving.filter_map(|update| self.bodies.bindings.get(&update.id)?.follower.interpolation());
        playing.filter(|playback| playback.phase == Phase::Playing).map(|playback| playback.delay())
    }
}
