use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::binding::{Update, Way};
use super::bodies::BoundBodies;
use super::coupling::{coupled, coupled_tuning, is_abandoned};
use super::draw::MAX_ANCESTORS;
use super::engine::{BodySource, Engine, capture};
use super::own::{Own, put};
use super::replica::Replica;
use crate::correct::internals::{Access, Kinematics};
use crate::correct::{CorrectionOutcome, Follower, Interpolation, InterpolationSettings};
use crate::room::{Entity, Event, Following, Room, RoomError, to_parent_frame};
use crate::state::{Dim, EntityId, NetState, NetworkApplyContext, Timestamp};

/// A replica that has slept for this long, like its owner, is left alone until one of them wakes.
const SETTLED: Duration = Duration::from_secs(2);

/// Keeps an engine's rigid bodies in sync with a [`Room`].
///
/// [`bind`](Self::bind) each entity to its body. Then, on every tick, [`apply`](Self::apply) each event,
/// [`correct`](Self::correct), step the world, [`finish_step`](BoundBodies::finish_step) and
/// [`capture`](Self::capture). `docs/rooms.md` shows the loop.
#[derive(Debug)]
pub struct RoomBinding<D: Dim, H> {
    bodies: BoundBodies<D, H>,
    own: BTreeMap<EntityId, Own<D>>,
    replicas: BTreeMap<EntityId, Replica>,
}

impl<D: Dim, H: Copy + Debug + Eq + Hash> RoomBinding<D, H> {
    /// Each replica will follow with a copy of this corrector, or by interpolation if it is
    /// [`Following::Kinematic`].
    pub fn new(follower: impl Into<Follower<D>>) -> Self {
        let mut bodies = BoundBodies::new(follower.into());
        bodies.has_one_timeline = false;
        Self { bodies, own: BTreeMap::new(), replicas: BTreeMap::new() }
    }

    /// Ties an entity to its body, which is disabled until the room shows it.
    pub fn bind<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        room: &Room,
        engine: &mut E,
        id: EntityId,
        handle: H,
    ) {
        let binding = self.bodies.insert(id, handle);
        let shown = room.entity(id).filter(Entity::is_shown);
        engine.set_enabled(handle, shown.is_some());
        if let Some((entity, state)) = shown.and_then(|entity| Some((entity, entity.body::<D>()?))) {
            binding.set_kinematic(engine, entity.is_kinematic());
            binding.with_view(engine, &mut Vec::new(), |_, view| put(view, &state));
        }
    }

    /// Unties an entity and gives its body, which stays in the world. To keep the body of an entity that is
    /// removed, for a pool or as debris, call this before applying the event.
    pub fn unbind<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, id: EntityId) -> Option<H> {
        self.own.remove(&id);
        self.replicas.remove(&id);
        for rider in self.bodies.riders_of(id) {
            self.drop_off(engine, rider);
        }
        let mut binding = self.bodies.take(id)?;
        binding.end_probe(engine, Duration::ZERO);
        Some(binding.handle)
    }

    /// Applies an event to its body, which [`Event::Removed`] destroys. Events for entities that are not bound
    /// do nothing.
    pub fn apply<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, event: &Event) {
        if let Event::Removed { id, .. } = *event
            && let Some(handle) = self.unbind(engine, id)
        {
            engine.remove(handle);
        }
        let (Event::OwnerChanged(id) | Event::MakeKinematic(id) | Event::MakeDynamic(id) | Event::Show(id)) =
            *event
        else {
            return;
        };
        let Some(binding) = self.bodies.bindings.get_mut(&id) else { return };
        binding.end_probe(engine, Duration::ZERO);
        match event {
            Event::OwnerChanged(_) => {
                binding.has_new_owner = true;
                // A coupled replica was kept dynamic against the events, and a grab brings no new one.
                if binding.blend.is_some()
                    && self.replicas.get(&id).is_some_and(|replica| replica.is_kinematic)
                {
                    binding.set_kinematic(engine, true);
                }
                self.bodies.keep_seat(engine, id);
            }
            Event::Show(_) => engine.set_enabled(binding.handle, true),
            _ => binding.set_kinematic(engine, matches!(event, Event::MakeKinematic(_))),
        }
    }

    /// Moves every replica toward its owner's state, ahead of a step of length `dt`.
    ///
    /// An attached replica rides on its parent's body in this world, so move this peer's own first.
    pub fn correct<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        room: &mut Room,
        engine: &mut E,
        now: Timestamp,
        dt: Duration,
    ) {
        self.bodies.begin_tick(engine, dt);
        self.bodies.tuning = room.tuning();
        let is_unbound = |entity: &Entity| !self.bodies.bindings.contains_key(&entity.id());
        let unbound = room.tick(now, dt).filter(|(entity, _)| is_unbound(entity));
        let unbound: Vec<_> = unbound.map(|(entity, context)| (entity.id(), context)).collect();
        self.bodies.unbound = unbound;
        self.simulate(room, engine, now);
        let coupled = coupled(&self.bodies, room, engine);
        for entity in room.entities().filter(|entity| entity.is_shown() && !entity.is_mine()) {
            if let Some(handle) = self.handle(entity.id()) {
                self.own.remove(&entity.id());
                self.follow(engine, entity, coupled.contains(&handle));
            }
        }
        self.bodies.correct(engine);
        for Update { id, .. } in &self.bodies.updates {
            if let Some((replica, binding)) = self.replicas.get_mut(id).zip(self.bodies.bindings.get(id)) {
                replica.observe(binding, engine);
            }
        }
        for id in self.bodies.end_tick(engine, true) {
            // The event comes before the application moves what it holds, which has to be kinematic again by then.
            room.repeat_kind(id);
        }
    }

    /// Gives the room the state of each of this peer's own bodies, after the step.
    ///
    /// If one is refused, the others are still sent, and the first error is returned.
    pub fn capture(
        &self,
        room: &mut Room,
        source: &impl BodySource<Dim = D, Handle = H>,
        now: Timestamp,
    ) -> Result<(), RoomError> {
        let mut outcome = Ok(());
        if room.is_leaving() {
            return outcome;
        }
        for (&id, binding) in &self.bodies.bindings {
            let entity = room.entity(id).filter(|entity| entity.is_mine() && entity.is_shown());
            let Some((entity, state)) =
                entity.zip(binding.true_state.or_else(|| capture(source, binding.handle)))
            else {
                continue;
            };
            let own = self.own.get(&id);
            let state = NetState::from(own.map_or(state, |own| own.rest.sent_state(state)));
            let parent = entity.attachment().and_then(|(parent, _)| {
                let local = self.handle(parent).and_then(|handle| source.state(handle));
                local.map(NetState::from).or_else(|| room.entity(parent)?.state())
            });
            let state = parent.map_or(state, |parent| to_parent_frame(parent, state));
            // With the time that the body has got to, its states go on from its last owner's without a hitch.
            let captured_at = now - own.map_or(Duration::ZERO, Own::lag);
            outcome = outcome.and(room.set_state(id, captured_at, state));
        }
        outcome
    }

    /// Looks after this peer's own bodies, each before its passengers.
    fn simulate<E: Engine<Dim = D, Handle = H>>(&mut self, room: &Room, engine: &mut E, now: Timestamp) {
        let is_own =
            |entity: &Entity| entity.is_mine() && entity.is_shown() && self.handle(entity.id()).is_some();
        let mut own: Vec<Entity> = room.entities().filter(is_own).collect();
        let parent_of = |id: &EntityId| room.entity(*id)?.attachment().map(|(parent, _)| parent);
        own.sort_by_key(|entity| {
            std::iter::successors(parent_of(&entity.id()), parent_of).take(MAX_ANCESTORS).count()
        });
        for id in own.iter().map(Entity::id) {
            parent_of(&id).into_iter().for_each(|parent| self.bodies.passengers.add(id, parent));
            // A takeover may move the carrier that it has just got on or off.
            if self.own.contains_key(&id) {
                self.bodies.change_carrier(engine, id, parent_of(&id));
            }
        }
        for entity in own {
            let id = entity.id();
            let (start, replica) = (self.bodies.carrier_pose(engine, id), self.replicas.remove(&id));
            self.own.entry(id).or_default().simulate(
                &mut self.bodies,
                engine,
                entity,
                replica.unwrap_or_default(),
                now,
            );
            if let Some(start) = start {
                self.bodies.bring_passengers(engine, id, &start, self.bodies.outcome(id));
            }
        }
    }

    fn follow<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        entity: Entity<'_>,
        is_coupled: bool,
    ) {
        let (id, bodies) = (entity.id(), &mut self.bodies);
        let update = update_of(entity, bodies, is_coupled);
        let Some(binding) = bodies.bindings.get_mut(&id) else { return };
        let replica = self.replicas.entry(id).or_default();
        replica.is_kinematic = entity.is_kinematic();
        let Some(update) = update else {
            // It is between two owners. Playback goes on, and any other body runs free.
            bodies.active.push(id);
            let is_played = binding.interpolation().is_some();
            match binding.last {
                Some(last) if is_played => bodies.updates.push(last.aged(bodies.dt)),
                // The events may have made it kinematic, which would pin what it is jointed to.
                Some(last) if last.way == Way::Coupled => binding.set_kinematic(engine, false),
                Some(_) => {
                    let dropped = std::mem::take(replica).dropped().filter(|_| !entity.is_kinematic());
                    if let Some(Kinematics { linear, angular, .. }) = dropped {
                        binding.with_view(engine, &mut bodies.writes, |_, view| {
                            Access::new(view).set_velocities(linear, angular)
                        });
                    }
                    bodies.let_go(engine, id);
                }
                None => {}
            }
            return;
        };
        let is_unchanged =
            binding.last.is_some_and(|last| last.state == update.state && last.way == update.way);
        let is_settled = is_unchanged
            && update.state.asleep
            && !(update.context.snap || binding.has_new_owner || matches!(update.way, Way::Riding(_)))
            && engine
                .state(binding.handle)
                .is_some_and(|state| state.asleep && Kinematics::of(&state).is_still());
        replica.settled = if is_settled { replica.settled.saturating_add(bodies.dt) } else { Duration::ZERO };
        if replica.settled < SETTLED {
            bodies.updates.push(update);
        } else {
            binding.outcome = Some(CorrectionOutcome::None);
        }
    }

    /// A replica whose carrier goes has no state until its owner detaches it. Meanwhile it goes on as it was carried.
    fn drop_off<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, id: EntityId) -> Option<()> {
        let last = self.bodies.bindings.get(&id)?.last;
        self.bodies.let_go(engine, id);
        let (binding, last) = (self.bodies.bindings.get_mut(&id)?, last?);
        binding.has_new_owner = true;
        binding.last = Some(Update {
            state: engine.state(binding.handle)?,
            context: NetworkApplyContext {
                tuning: last.context.tuning,
                ..NetworkApplyContext::new(Duration::ZERO, Duration::ZERO)
            },
            way: Way::Playback,
            ..last
        });
        let settings =
            InterpolationSettings::default().with_max_extrapolation(last.context.tuning.coast_max());
        binding.playback = Some(Box::new(Interpolation::new().with_settings(settings)));
        Some(())
    }
}

/// What a replica follows on this tick, if its owner is heard.
fn update_of<D: Dim, H>(
    entity: Entity<'_>,
    bodies: &BoundBodies<D, H>,
    is_coupled: bool,
) -> Option<Update<D>> {
    let id = entity.id();
    if let Some((parent, relative)) =
        entity.attachment().filter(|(parent, _)| bodies.bindings.contains_key(parent))
    {
        return Some(Update {
            id,
            state: relative.body()?,
            context: entity.relative_context()?,
            way: Way::Riding(parent),
            is_stale: false,
        });
    }
    let (mut context, mut state) = (entity.context()?, entity.body::<D>()?);
    let is_played = entity.following() == Following::Kinematic;
    let has_playback = bodies.bindings.get(&id)?.follower.interpolation().is_some();
    // Some correctors apply this flag, which must not undo what the room's events have set.
    if !is_played && !is_coupled {
        state.kinematic = entity.is_kinematic();
    }
    if is_coupled {
        // Its joints would drag the other owners' bodies back to where a silent owner last saw it.
        if is_abandoned(&context) {
            return None;
        }
        context.tuning = coupled_tuning(&context);
    }
    let way = match is_played && !has_playback {
        _ if is_coupled => Way::Coupled,
        true => Way::Playback,
        false => Way::Follower,
    };
    Some(Update { id, state, context, way, is_stale: false })
}

impl<D: Dim, H> Deref for RoomBinding<D, H> {
    type Target = BoundBodies<D, H>;

    fn deref(&self) -> &Self::Target {
        &self.bodies
    }
}

impl<D: Dim, H> DerefMut for RoomBinding<D, H> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.bodies
    }
}
