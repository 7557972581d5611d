use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::binding::{Update, Way};
use super::bodies::BoundBodies;
use super::engine::Engine;
use crate::correct::Follower;
use crate::correct::internals::{Kinematics, Phase};
use crate::state::{Dim, EntityId, NetworkApplyContext, Payload, Timestamp};
use crate::stream::{Entity, Receiver};

/// Has an engine's rigid bodies follow a [`Receiver`].
///
/// On every tick, call [`follow`](Self::follow), step the world, and call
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
    /// How many removals of the receiver's have been looked into.
    removals: u64,
    events: Vec<StreamEvent>,
}

/// Something that happened to a bound entity on this tick, by the time that it is drawn at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamEvent {
    /// It is drawn from now on.
    Shown(EntityId),
    /// Its [`data`](StreamBinding::data) is new.
    DataChanged(EntityId),
    /// Its body was destroyed.
    Removed(EntityId),
}

#[derive(Debug, Default)]
struct Life {
    is_shown: bool,
    data: Option<Payload>,
    /// Later data, with the time until each is due.
    coming: VecDeque<(Duration, Option<Payload>)>,
}

impl<D: Dim, H: Copy + Debug + Eq + Hash> StreamBinding<D, H> {
    /// Each replica will follow with a copy of this corrector.
    pub fn new(follower: impl Into<Follower<D>>) -> Self {
        Self {
            bodies: BoundBodies::new(follower.into()),
            lives: BTreeMap::new(),
            ending: BTreeMap::new(),
            riders: BTreeSet::new(),
            removals: 0,
            events: Vec::new(),
        }
    }

    /// Creates, corrects and destroys the replicas, ahead of a step of length `dt`. It ticks the receiver.
    ///
    /// `create` makes the body of a new rigid-body entity, anywhere. With `None` the entity stays
    /// [`unbound`](BoundBodies::unbound), and is offered again.
    pub fn follow<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        receiver: &mut Receiver,
        engine: &mut E,
        now: Timestamp,
        dt: Duration,
        mut create: impl FnMut(&mut E, Entity<'_>) -> Option<H>,
    ) {
        self.events.clear();
        self.notice_removals(receiver);
        self.bodies.begin_tick(engine, dt);
        self.wake(receiver, engine);
        let mut visits: Vec<_> =
            receiver.tick_active(now, dt).map(|(entity, context)| (entity.id(), context)).collect();
        visits.retain(|&(id, context)| {
            let is_bound = receiver.entity(id).is_some_and(|entity| self.bind(engine, entity, &mut create));
            self.bodies.unbound.extend((!is_bound).then_some((id, context)));
            is_bound
        });
        for (id, context) in visits {
            self.visit(receiver, engine, id, context);
        }
        self.play_out(engine, dt);
        self.bodies.correct(engine);
        self.announce(engine, dt);
        self.bodies.end_tick(engine, false);
    }

    /// What the last [`follow`](Self::follow) did.
    pub fn events(&self) -> &[StreamEvent] {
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
            let delay = binding.follower.interpolation().map(|playback| playback.delay());
            let wait =
                delay.zip(binding.last).map(|(delay, last)| delay.saturating_sub(link_delay(&last.context)));
            self.ending.entry(id).or_insert_with(|| {
                found += 1;
                wait.unwrap_or_default()
            });
        }
    }

    /// Has the receiver list the replicas that something here may have moved.
    fn wake<E: Engine<Dim = D, Handle = H>>(&self, receiver: &mut Receiver, engine: &E) {
        let is_awake = |handle| {
            engine.state(handle).is_some_and(|state| !state.asleep || !Kinematics::of(&state).is_still())
        };
        let mut wake = |id: &EntityId| {
            receiver.wake(*id);
        };
        match engine.awake_bodies() {
            Some(awake) => awake.filter_map(|handle| self.bodies.ids.get(&handle)).for_each(&mut wake),
            None => self
                .bodies
                .bindings
                .iter()
                .filter(|(_, binding)| is_awake(binding.handle))
                .for_each(|(id, _)| wake(id)),
        }
        self.riders.iter().for_each(wake);
    }

    /// Returns whether the entity has a body.
    fn bind<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        entity: Entity<'_>,
        create: &mut impl FnMut(&mut E, Entity<'_>) -> Option<H>,
    ) -> bool {
        let id = entity.id();
        if entity.body::<D>().is_none() {
            return false;
        }
        if !self.lives.contains_key(&id) {
            let Some(handle) = create(engine, entity) else { return false };
            engine.set_enabled(handle, false);
            self.bodies.insert(id, handle);
            self.lives.insert(id, Life { data: entity.attributes().data.clone(), ..Life::default() });
        }
        true
    }

    fn visit<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        receiver: &Receiver,
        engine: &E,
        id: EntityId,
        mut context: NetworkApplyContext,
    ) {
        let Some((entity, state)) = receiver.entity(id).and_then(|entity| Some((entity, entity.body()?)))
        else {
            return;
        };
        let parent = entity.attributes().parent.as_deref();
        let _ = if parent.is_some() { self.riders.insert(id) } else { self.riders.remove(&id) };
        let way = match parent.map(|name| receiver.find(name).map(Entity::id)) {
            None => Way::Follower,
            Some(Some(carrier)) if self.lives.contains_key(&carrier) => Way::Riding(carrier),
            // Its state means nothing without the parent's body.
            Some(_) => {
                self.bodies.let_go(engine, id);
                return;
            }
        };
        let (Some(binding), Some(life)) = (self.bodies.bindings.get_mut(&id), self.lives.get_mut(&id)) else {
            return;
        };
        if binding.last.is_none() && !life.is_shown {
            context.snap = true;
            if let Some(playback) = binding.follower.playback().filter(|_| way == Way::Follower) {
                playback.phase = Phase::Waiting;
            }
        }
        let data = &entity.attributes().data;
        if data != life.coming.back().map_or(&life.data, |(_, data)| data) {
            let is_dated = binding.last.is_some_and(|last| last.context.captured_at != context.captured_at);
            let age = if is_dated { context.age } else { link_delay(&context) };
            let delay = binding.follower.playback().map(|playback| playback.delay()).unwrap_or_default();
            life.coming.push_back((delay.saturating_sub(age), data.clone()));
        }
        self.bodies.updates.push(Update { id, state, context, way, is_stale: false });
    }

    /// Plays the removed entities to their ends, and then destroys them.
    fn play_out<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, dt: Duration) {
        self.ending.retain(|&id, wait| {
            let last = self.bodies.bindings.get_mut(&id).and_then(|binding| {
                let last = binding.last?;
                let playback = binding.follower.playback().filter(|_| last.way == Way::Follower)?;
                if playback.phase == Phase::Playing {
                    playback.phase = Phase::Ending;
                }
                let rests = Kinematics::of(&last.state).is_still();
                (!playback.has_run_out() || (rests && !wait.is_zero())).then_some(last)
            });
            *wait = wait.saturating_sub(dt);
            match last {
                Some(last) => self.bodies.updates.push(last.aged(dt)),
                None => {
                    self.bodies.take(id).into_iter().for_each(|binding| engine.remove(binding.handle));
                    self.lives.remove(&id);
                    self.riders.remove(&id);
                    self.events.push(StreamEvent::Removed(id));
                }
            }
            last.is_some()
        });
    }

    fn announce<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, dt: Duration) {
        for &Update { id, way, .. } in &self.bodies.updates {
            let is_carrier_shown = |carrier| self.lives.get(&carrier).is_some_and(|life| life.is_shown);
            let may_show = if let Way::Riding(carrier) = way { is_carrier_shown(carrier) } else { true };
            let (Some(binding), Some(life)) = (self.bodies.bindings.get_mut(&id), self.lives.get_mut(&id))
            else {
                continue;
            };
            let is_waiting = binding.interpolation().is_some_and(|playback| playback.phase == Phase::Waiting);
            if !life.is_shown && may_show && !is_waiting {
                life.is_shown = true;
                engine.set_enabled(binding.handle, true);
                self.events.push(StreamEvent::Shown(id));
            }
            // One change a tick, so that each can be read when its event is.
            if let Some((_, data)) = life.coming.pop_front_if(|(wait, _)| *wait <= dt / 2) {
                life.data = data;
                self.events.push(StreamEvent::DataChanged(id));
            }
            life.coming.iter_mut().for_each(|(wait, _)| *wait = wait.saturating_sub(dt));
        }
    }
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
