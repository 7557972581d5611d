//! One tick of correcting the bound bodies.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use super::binding::Way;
use super::bodies::BoundBodies;
use super::engine::Engine;
use super::{ride, sleep};
use crate::correct::internals::{Easing, Kinematics};
use crate::state::{Dim, EntityId, NetworkApplyContext};

impl<D: Dim, H: Copy + Debug + Eq + Hash> BoundBodies<D, H> {
    pub(super) fn begin_tick<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, dt: Duration) {
        self.dt = dt;
        self.updates.clear();
        self.unbound.clear();
        self.passengers.clear();
        for id in self.active.drain(..) {
            if let Some(binding) = self.bindings.get_mut(&id) {
                binding.outcome = None;
                binding.end_probe(engine, dt);
                if let Some(drawn) = &mut binding.drawn {
                    drawn.push(drawn.at(1.0));
                }
            }
        }
    }

    /// Follows the `updates`: first the free bodies, and then each rider after its carrier.
    pub(super) fn correct<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E) {
        let mut updates = std::mem::take(&mut self.updates);
        let usual = updates.iter().find(|update| update.way != Way::Coupled);
        self.tuning = usual.map_or(self.tuning, |update| update.context.tuning);
        self.groups.find(engine, &updates, &self.active, &self.bindings, &self.ids);
        self.groups.hold_back_jumps(&mut updates, &mut self.bindings);
        for update in updates.iter_mut().filter(|update| update.context.snap && !self.has_one_timeline) {
            // Without a cadence playback jumps at once, and so all of a group on the same tick.
            if self.handle(update.id).is_some_and(|handle| self.groups.contains(handle)) {
                update.context.cadence = None;
            }
        }
        ride::sort_by_depth(&mut updates, &self.passengers);
        for update in &updates {
            self.active.push(update.id);
            let start = self.carrier_pose(engine, update.id);
            let outcome = self.follow(engine, update);
            if let Some(start) = start {
                self.bring_passengers(engine, update.id, &start, outcome);
            }
            if let Some(binding) = self.bindings.get_mut(&update.id) {
                binding.outcome = outcome;
                binding.last = Some(*update);
            }
        }
        self.updates = updates;
    }

    /// Returns the entities whose bodies are being probed, and so are dynamic for the coming step.
    pub(super) fn end_tick<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        is_shared: bool,
    ) -> Vec<EntityId> {
        self.active.extend(self.groups.members());
        self.active.sort_unstable();
        self.active.dedup();
        let context =
            NetworkApplyContext { tuning: self.tuning, ..NetworkApplyContext::new(Duration::ZERO, self.dt) };
        let (mut links, mut probed) = (Vec::new(), Vec::new());
        for id in &self.active {
            let Some(binding) = self.bindings.get_mut(id) else { continue };
            if std::mem::take(&mut binding.was_written) && self.groups.contains(binding.handle) {
                links.push(binding.handle);
            }
            if !binding.glide.is_zero()
                && let Some(state) = engine.state(binding.handle)
            {
                Easing::glide(self.dt, &self.tuning).apply(&mut binding.glide, &Kinematics::of(&state), 0.0);
            }
            if binding.begin_probe(engine, &context) {
                binding.wants_sleep = false;
                probed.push(*id);
            }
        }
        engine.fit_links(&links);
        sleep::settle(&mut self.bindings, &self.ids, &self.active, engine, is_shared);
        probed
    }
}
