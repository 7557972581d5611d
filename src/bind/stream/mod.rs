mod predicted;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::binding::{Binding, Update, Way};
use super::bodies::BoundBodies;
use super::draw::MAX_ANCESTORS;
use super::engine::Engine;
use super::wake;
use crate::correct::internals::{Kinematics, Phase};
use crate::correct::{BodyKind, Follower};
use crate::state::{Dim, EntityId, NetworkApplyContext, Payload, RigidBodyNetState, Timestamp};
use crate::stream::{Entity, Receiver};

/// Creates, corrects and destroys an engine's rigid bodies to match the entities of a [`Receiver`].
///
/// On every tick, call [`correct`](Self::correct), step the world, and call
/// [`finish_step`](BoundBodies::finish_step). `docs/game-loop.md` shows the loop.
///
/// An entity that is interpolated is drawn in the past. It appears, changes its data and goes when playback
/// reaches that moment, and not when the news arrives.
#[derive(Debug)]
pub struct StreamBinding<D: Dim, H> {
    bodies: BoundBodies<D, H>,
    lives: BTreeMap<EntityId, Life>,
    /// The entities that the receiver has removed, with how much longer each may stay.
    ending: BTreeMap<EntityId, Duration>,
    /// The entities that ride on others.
    riders: BTreeSet<EntityId>,
    /// The entities whose bodies a prediction moves.
    predicted: BTreeSet<EntityId>,
    /// How many removals of the receiver's have been looked into.
    removals: u64,
    /// Whether it is new or was cleared, and so has yet to meet the entities that rest.
    is_fresh: bool,
    events: Vec<BindingEvent>,
}

/// Something that happened to a bound entity on this tick. An interpolated entity's events wait for playback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindingEvent {
    /// It is drawn from now on.
    Shown(EntityId),
    /// Its [`data`](StreamBinding::data) is new.
    DataChanged(EntityId),
    /// Its body was destroyed.
    Removed(EntityId),
}

/// A body that the game has made, and its corrector unless that is the binding's own.
pub(super) struct NewBody<D: Dim, H> {
    pub handle: H,
    pub follower: Option<Follower<D>>,
}

#[derive(Debug, Default)]
struct Life {
    is_shown: bool,
    /// Whether the game made its body dynamic.
    was_dynamic: bool,
    data: Option<Payload>,
    coming: VecDeque<LaterData>,
}

#[derive(Debug)]
struct LaterData {
    due_in: Duration,
    data: Option<Payload>,
}

impl<D: Dim, H: Copy + Debug + Eq + Hash> StreamBinding<D, H> {
    /// Each replica will follow with a copy of this corrector.
    pub fn new(follower: impl Into<Follower<D>>) -> Self {
        Self {
            bodies: BoundBodies::new(follower.into()),
            lives: BTreeMap::new(),
            ending: BTreeMap::new(),
            riders: BTreeSet::new(),
            predicted: BTreeSet::new(),
            removals: 0,
            is_fresh: true,
            events: Vec::new(),
        }
    }

    /// Creates, corrects and destroys the replicas, ahead of a step of length `dt`. It ticks the receiver.
    ///
    /// `create` makes the body of a new rigid-body entity, at any position, along with its joints to bodies that
    /// exist already. If it returns `None`, the entity stays [`unbound`](BoundBodies::unbound), and `create` is
    /// called for it again on every tick.
    pub fn correct<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        receiver: &mut Receiver,
        engine: &mut E,
        now: Timestamp,
        dt: Duration,
        mut create: impl FnMut(&mut E, Entity<'_>) -> Option<H>,
    ) {
        let create = |engine: &mut E, entity: Entity<'_>| {
            Some(NewBody { handle: create(engine, entity)?, follower: None })
        };
        self.correct_in(receiver, engine, |engine| engine, now, dt, create);
    }

    /// The same in a `game` that has the engine.
    pub(super) fn correct_in<G, E: Engine<Dim = D, Handle = H>>(
        &mut self,
        receiver: &mut Receiver,
        game: &mut G,
        engine_of: impl Fn(&mut G) -> &mut E,
        now: Timestamp,
        dt: Duration,
        mut create: impl FnMut(&mut G, Entity<'_>) -> Option<NewBody<D, H>>,
    ) {
        let engine = engine_of(game);
        self.events.clear();
        if std::mem::take(&mut self.is_fresh) {
            let ids: Vec<_> = receiver.entities().map(Entity::id).collect();
            ids.into_iter().for_each(|id| _ = receiver.wake(id));
        }
        self.notice_removals(receiver);
        wake::unbound::<E>(&self.bodies, receiver);
        self.bodies.begin_tick(engine, dt);
        wake::pushed(&self.bodies, receiver, engine);
        wake::jointed(&self.bodies, receiver, engine);
        wake::riders::<E>(&self.bodies, receiver, &self.riders);
        let mut visits: Vec<_> =
            receiver.tick_active(now, dt).map(|(entity, context)| (entity.id(), context)).collect();
        visits.retain(|&(id, context)| {
            let is_bound =
                receiver.entity(id).is_some_and(|entity| self.bind(game, &engine_of, entity, &mut create));
            self.bodies.unbound.extend((!is_bound).then_some((id, context)));
            is_bound
        });
        let (engine, mut orphans) = (engine_of(game), Vec::new());
        for (id, context) in visits {
            let Some(entity) = receiver.entity(id) else { continue };
            self.queue_data(entity, &context);
            match self.way(receiver, entity) {
                _ if self.predicted.contains(&id) => self.announce(engine, id, Some(Way::Follower), dt),
                Some(way) => self.queue_update(engine, entity, context, way),
                None => orphans.push(id),
            }
        }
        self.play_out(engine, dt);
        self.bodies.correct(engine);
        for index in 0..self.bodies.updates.len() {
            let Update { id, way, .. } = self.bodies.updates[index];
            self.announce(engine, id, Some(way), dt);
        }
        for id in orphans {
            self.bodies.let_go(engine, id);
            self.bodies.active.push(id);
            self.announce(engine, id, None, dt);
        }
        self.bodies.end_tick(engine, false);
    }

    /// Destroys every replica at once. Call it when the receiver is dropped or replaced, since a binding knows
    /// entities by the handles of one receiver.
    pub fn clear<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E) {
        self.events.clear();
        self.is_fresh = true;
        self.bodies.unbound.clear();
        while let Some(&id) = self.lives.keys().next() {
            self.destroy(engine, id);
        }
    }

    fn destroy<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, id: EntityId) {
        if let Some(binding) = self.bodies.take(id) {
            engine.remove(binding.handle);
        }
        self.lives.remove(&id);
        self.ending.remove(&id);
        self.riders.remove(&id);
        self.predicted.remove(&id);
        self.events.push(BindingEvent::Removed(id));
    }

    pub(super) fn clear_events(&mut self) {
        self.events.clear();
    }

    /// What the last [`correct`](Self::correct) did.
    pub fn events(&self) -> &[BindingEvent] {
        &self.events
    }

    /// An entity's data, as of the time that it is drawn at.
    pub fn data(&self, id: EntityId) -> Option<&Payload> {
        self.lives.get(&id)?.data.as_ref()
    }

    fn notice_removals(&mut self, receiver: &Receiver) {
        let count =
            receiver.removals().wrapping_sub(std::mem::replace(&mut self.removals, receiver.removals()));
        // What is removed has mostly just moved, which spares a look at the sleepers.
        let candidates = self.bodies.active.iter().chain(self.bodies.bindings.keys());
        let mut found = 0;
        for &id in candidates {
            if found == count {
                break;
            }
            let Some(binding) = self.bodies.bindings.get(&id).filter(|_| receiver.entity(id).is_none())
            else {
                continue;
            };
            let wait =
                binding.last.map(|last| playback_delay(binding).saturating_sub(link_delay(&last.context)));
            self.ending.entry(id).or_insert_with(|| {
                found += 1;
                wait.unwrap_or_default()
            });
        }
    }

    /// Returns whether the entity has a body.
    fn bind<G, E: Engine<Dim = D, Handle = H>>(
        &mut self,
        game: &mut G,
        engine_of: &impl Fn(&mut G) -> &mut E,
        entity: Entity<'_>,
        create: &mut impl FnMut(&mut G, Entity<'_>) -> Option<NewBody<D, H>>,
    ) -> bool {
        let id = entity.id();
        if entity.body::<D>().is_none() {
            if self.lives.contains_key(&id) {
                self.destroy(engine_of(game), id);
            }
            return false;
        }
        if !self.lives.contains_key(&id) {
            let Some(NewBody { handle, follower }) = create(game, entity) else { return false };
            let binding = self.bodies.insert(id, handle);
            follower.into_iter().for_each(|follower| binding.follower = follower);
            let was_dynamic = engine_of(game).state(handle).is_some_and(|state| !state.kinematic);
            self.lives
                .insert(id, Life { was_dynamic, data: entity.attributes().data.clone(), ..Life::default() });
        }
        true
    }

    /// `None` for an orphan, whose state means nothing: its parent has no body, or its parents form a circle.
    fn way(&mut self, receiver: &Receiver, entity: Entity<'_>) -> Option<Way> {
        let id = entity.id();
        if entity.attributes().parent.is_none() {
            return Some(Way::Follower);
        }
        self.riders.insert(id);
        let parent = |child: &Entity<'_>| receiver.find(child.attributes().parent.as_deref()?);
        if std::iter::successors(parent(&entity), parent).nth(MAX_ANCESTORS).is_some() {
            return None;
        }
        let carrier = parent(&entity).map(Entity::id).or_else(|| self.ending_carrier(id))?;
        self.lives.contains_key(&carrier).then_some(Way::Riding(carrier))
    }

    /// The entity that this one rides on, if that has been removed and is still being played.
    fn ending_carrier(&self, id: EntityId) -> Option<EntityId> {
        self.bodies.bindings.get(&id)?.carrier.filter(|carrier| self.ending.contains_key(carrier))
    }

    fn queue_data(&mut self, entity: Entity<'_>, context: &NetworkApplyContext) {
        let (id, data) = (entity.id(), &entity.attributes().data);
        let (Some(binding), Some(life)) = (self.bodies.bindings.get(&id), self.lives.get_mut(&id)) else {
            return;
        };
        if data != life.coming.back().map_or(&life.data, |later| &later.data) {
            let is_dated = binding.last.is_some_and(|last| last.context.captured_at != context.captured_at);
            let age = if is_dated { context.age } else { link_delay(context) };
            let due_in = playback_delay(binding).saturating_sub(age);
            life.coming.push_back(LaterData { due_in, data: data.clone() });
        }
    }

    fn queue_update<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        entity: Entity<'_>,
        mut context: NetworkApplyContext,
        way: Way,
    ) {
        let id = entity.id();
        let (Some(binding), Some(state)) = (self.bodies.bindings.get_mut(&id), entity.body()) else { return };
        context.snap |= binding.last.is_none();
        if binding.last.is_none()
            && self.lives.get(&id).is_some_and(|life| !life.is_shown)
            && let Some(playback) = binding.follower.interpolation_mut()
        {
            playback.phase = Phase::Waiting;
            binding.playback = (way != Way::Follower).then(|| Box::new(playback.clone()));
        }
        // Riding made it kinematic, which not every corrector undoes.
        if way == Way::Follower
            && self.riders.remove(&id)
            && binding.follower.interpolation().is_none()
            && self.lives.get(&id).is_some_and(|life| life.was_dynamic)
        {
            binding.set_kinematic(engine, false);
        }
        if context.snap && way == Way::Follower {
            place_if_static(engine, binding.handle, &state);
        }
        self.bodies.updates.push(Update { id, state, context, way, is_stale: false });
    }

    /// Plays the removed entities to their ends, and then destroys them.
    fn play_out<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, dt: Duration) {
        let ids: Vec<_> = self.ending.keys().copied().collect();
        let mut ended = Vec::new();
        for id in ids {
            // Riders that were removed with their carrier go when it does.
            let carriers = std::iter::successors(Some(id), |&id| self.ending_carrier(id));
            let leader = carriers.take(MAX_ANCESTORS + 1).last().unwrap_or(id);
            match self.bodies.bindings.get(&id).and_then(|it| it.last).filter(|_| self.plays_on(leader, dt)) {
                Some(last) => self.bodies.updates.push(last.aged(dt)),
                None => ended.push(id),
            }
        }
        ended.into_iter().for_each(|id| self.destroy(engine, id));
        self.ending.values_mut().for_each(|wait| *wait = wait.saturating_sub(dt));
    }

    /// A moving body ends at its last snapshot, and a resting one when playback reaches its removal.
    fn plays_on(&mut self, id: EntityId, dt: Duration) -> bool {
        let is_due = self.ending.get(&id).is_none_or(|&wait| wait <= dt / 2);
        let Some(binding) = self.bodies.bindings.get_mut(&id) else { return false };
        let rests = binding.last.is_some_and(|last| Kinematics::of(&last.state).is_still());
        let is_in_the_past = binding.follower.playback().is_some();
        let Some(playback) = binding.interpolation().filter(|_| is_in_the_past) else { return false };
        if playback.phase == Phase::Playing {
            playback.phase = Phase::Ending;
        }
        !playback.has_run_out() || (rests && !is_due)
    }

    /// Shows an entity and changes its data, if the time has come. An orphan has no `way`.
    fn announce<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        id: EntityId,
        way: Option<Way>,
        dt: Duration,
    ) {
        let has_a_place = match way {
            Some(Way::Riding(carrier)) => self.lives.get(&carrier).is_some_and(|life| life.is_shown),
            way => way.is_some(),
        };
        let (Some(binding), Some(life)) = (self.bodies.bindings.get_mut(&id), self.lives.get_mut(&id)) else {
            return;
        };
        if !life.is_shown {
            let is_waiting = binding.interpolation().is_some_and(|playback| playback.phase == Phase::Waiting);
            life.is_shown = has_a_place && !is_waiting;
            // A body that is shown at once is never disabled, which would cost it its contacts and its sleep.
            engine.set_enabled(binding.handle, life.is_shown);
            self.events.extend(life.is_shown.then_some(BindingEvent::Shown(id)));
        }
        // One change a tick, so that each can be read when its event is.
        if let Some(later) = life.coming.pop_front_if(|later| later.due_in <= dt / 2) {
            life.data = later.data;
            self.events.push(BindingEvent::DataChanged(id));
        }
        life.coming.iter_mut().for_each(|later| later.due_in = later.due_in.saturating_sub(dt));
    }
}

/// Correctors leave a static body alone, but it was created anywhere.
fn place_if_static<E: Engine>(engine: &mut E, handle: E::Handle, state: &RigidBodyNetState<E::Dim>) {
    engine.edit(handle, |body| {
        if body.kind() == BodyKind::Static && Kinematics::of(state).is_finite() {
            body.set_position(state.position);
            body.set_rotation(state.rotation);
        }
    });
}

/// How far in the past an entity is drawn.
fn playback_delay<D: Dim, H>(binding: &Binding<D, H>) -> Duration {
    let playback = binding.follower.interpolation().map(|own| binding.playback.as_deref().unwrap_or(own));
    playback.map(|playback| playback.delay()).unwrap_or_default()
}

/// The usual age of a stream's news when it arrives.
fn link_delay(context: &NetworkApplyContext) -> Duration {
    let seconds = context.cadence.map(|cadence| cadence.lateness - 0.5 * cadence.interval);
    seconds.and_then(|seconds| Duration::try_from_secs_f32(seconds).ok()).unwrap_or(context.age)
}

impl<D: Dim, H> Deref for StreamBinding<D, H> {
    type Target = BoundBodies<D, H>;

    fn deref(&self) -> &Self::Target {
        &self.bodies
    }
}

impl<D: Dim, H> DerefMut for StreamBinding<D, H> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.bodies
    }
}
