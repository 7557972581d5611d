//! The bodies that share the world with the predicted ones. A replay steps them too, so before each step they are
//! put where they were on that tick, and afterwards where they are now.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::bind::engine::Engine;
use crate::correct::{Body, BodyKind, Pose};
use crate::state::{Dim, RigidBodyNetState};

/// A body just before a step.
#[derive(Clone, Copy, Debug)]
struct Placed<D: Dim> {
    state: RigidBodyNetState<D>,
    next_pose: Option<Pose<D>>,
}

#[derive(Debug)]
struct Scene<D: Dim, H> {
    tick: u64,
    /// In the engine's order, so that a run repeats exactly.
    order: Vec<H>,
    bodies: FxHashMap<H, Placed<D>>,
}

#[derive(Debug)]
pub(super) struct Bystanders<D: Dim, H> {
    /// In order of their ticks.
    scenes: VecDeque<Scene<D, H>>,
}

impl<D: Dim, H: Copy + Eq + Hash> Bystanders<D, H> {
    pub fn new() -> Self {
        Self { scenes: VecDeque::new() }
    }

    /// Notes these bodies, once each, as they are before the present tick's step, and forgets the ticks before `oldest`.
    pub fn record<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        tick: u64,
        oldest: u64,
        bodies: Vec<H>,
    ) {
        self.scenes.retain(|scene| (oldest..tick).contains(&scene.tick));
        let mut scene = Scene { tick, order: Vec::new(), bodies: FxHashMap::default() };
        for body in bodies {
            if let Entry::Vacant(entry) = scene.bodies.entry(body)
                && let Some(state) = engine.state(body)
            {
                entry.insert(Placed { state, next_pose: engine.next_pose(body) });
                scene.order.push(body);
            }
        }
        self.scenes.push_back(scene);
    }

    /// Puts the present tick's bodies where they were before this tick's step. One that rested then, or was not
    /// there yet, is put where it was first seen after that. An island that sleeps now stays as it is. Returns those bodies.
    pub fn restore<E: Engine<Dim = D, Handle = H>>(&self, engine: &mut E, tick: u64) -> &[H] {
        let Some(present) = self.scenes.back() else { return &[] };
        let since = self.scenes.range(self.scenes.partition_point(|scene| scene.tick < tick)..);
        for &handle in &present.order {
            // Nothing here could put a whole island back to sleep, and the next replay would find it awake again.
            let asleep = present
                .bodies
                .get(&handle)
                .filter(|now| now.state.asleep && engine.island(handle).next().is_some());
            if let Some(placed) = asleep.or_else(|| since.clone().find_map(|scene| scene.bodies.get(&handle)))
            {
                engine.edit(handle, |body| {
                    put_body(body, &placed.state);
                    if let Some(next) = placed.next_pose {
                        body.move_to(next.position);
                        body.turn_to(next.rotation);
                    }
                });
            }
        }
        &present.order
    }
}

/// Gives a body a state's motion, and lets it take part in the next step unless that is asleep.
pub(super) fn put_body<D: Dim>(body: &mut dyn Body<Dim = D>, state: &RigidBodyNetState<D>) {
    let (kind, is_asleep) = (body.kind(), body.is_asleep());
    body.set_position(state.position);
    body.set_rotation(state.rotation);
    if kind != BodyKind::Static {
        body.set_linear_velocity(state.linear_velocity);
        body.set_angular_velocity(state.angular_velocity);
        if is_asleep && !state.asleep {
            body.wake();
        }
    }
}
