use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::binding::{Update, Way};
use super::bodies::BoundBodies;
use super::catch_up::CatchUp;
use super::engine::{BodySource, Engine, capture};
use super::rest::Rest;
use crate::correct::internals::{Access, Kinematics};
use crate::correct::{Body, BodyKind, CorrectionOutcome, Follower};
use crate::room::{Entity, Event, Following, Room, RoomError, to_parent_frame};
use crate::state::{Dim, EntityId, NetState, NetworkApplyContext, RigidBodyNetState, Timestamp};

/// A replica that has slept for this long, like its owner, is left alone until one of them wakes.
const SETTLED: Duration = Duration::from_secs(2);

/// Keeps an engine's rigid bodies in step with a [`Room`].
///
/// [`bind`](Self::bind) each entity to its body. Then, on every tick, [`apply`](Self::apply) each event,
/// [`correct`](Self::correct), step the world, [`finish_step`](BoundBodies::finish_step) and
/// [`capture`](Self::capture). `docs/rooms.md` shows the loop.
#[derive(Debug)]
pub struct RoomBinding<D: Dim, H> {
    bodies: BoundBodies<D, H>,
    own: BTreeMap<EntityId, Own<D>>,
    /// For how long each replica has slept like its owner.
    settled: BTreeMap<EntityId, Duration>,
}

/// What is kept of a body while it is this peer's.
#[derive(Debug, Default)]
struct Own<D: Dim> {
    rest: Rest<D>,
    catch_up: Option<CatchUp>,
}

impl<D: Dim, H: Copy + Debug + Eq + Hash> RoomBinding<D, H> {
    /// Each replica will follow with a copy of this corrector, or by interpolation if it is
    /// [`Following::Kinematic`].
    pub fn new(follower: impl Into<Follower<D>>) -> Self {
        Self { bodies: BoundBodies::new(follower.into()), own: BTreeMap::new(), settled: BTreeMap::new() }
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

    /// Applies an event to its body, which [`Event::Removed`] destroys. Events for entities that are not bound
    /// do nothing.
    pub fn apply<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, event: &Event) {
        let (Event::Removed { id, .. }
        | Event::OwnerChanged(id)
        | Event::MakeKinematic(id)
        | Event::MakeDynamic(id)
        | Event::Show(id)) = *event
        else {
            return;
        };
        let Some(binding) = self.bodies.bindings.get_mut(&id) else { return };
        binding.end_probe(engine, Duration::ZERO);
        match event {
            Event::Removed { .. } => {
                engine.remove(binding.handle);
                self.bodies.take(id);
                self.own.remove(&id);
                self.settled.remove(&id);
            }
            Event::OwnerChanged(_) => binding.has_new_owner = true,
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
        for entity in room.entities().filter(Entity::is_shown) {
            if entity.is_mine() {
                self.simulate(engine, entity);
            } else {
                self.follow(engine, entity);
            }
        }
        self.bodies.correct(engine);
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
            let own = self.own.get(&id).filter(|_| !state.asleep && source.is_ready_to_sleep(binding.handle));
            let state = NetState::from(own.and_then(|own| own.rest.resting_state(&state)).unwrap_or(state));
            let parent = entity.attachment().and_then(|(parent, _)| {
                let local = self.handle(parent).and_then(|handle| source.state(handle));
                local.map(NetState::from).or_else(|| room.entity(parent)?.state())
            });
            let state = parent.map_or(state, |parent| to_parent_frame(parent, state));
            outcome = outcome.and(room.set_state(id, now, state));
        }
        outcome
    }

    fn follow<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, entity: Entity<'_>) {
        let (id, bodies) = (entity.id(), &mut self.bodies);
        let update = update_of(entity, bodies);
        let Some(binding) = bodies.bindings.get_mut(&id) else { return };
        self.own.remove(&id);
        let Some(update) = update else {
            // It is between two owners. Playback goes on, and any other body runs free.
            bodies.active.push(id);
            let is_played = binding.interpolation().is_some();
            match binding.last {
                Some(last) if is_played => bodies.updates.push(last.aged(bodies.dt)),
                Some(_) => drop(bodies.let_go(engine, id)),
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
        let settled = self.settled.entry(id).or_default();
        *settled = if is_settled { settled.saturating_add(bodies.dt) } else { Duration::ZERO };
        if *settled < SETTLED {
            bodies.updates.push(update);
        } else {
            binding.outcome = Some(CorrectionOutcome::None);
        }
    }

    fn simulate<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, entity: Entity<'_>) {
        let id = entity.id();
        let Some(binding) = self.bodies.bindings.get_mut(&id) else { return };
        let is_new = binding.has_new_owner || binding.last.is_some() || entity.context().is_some();
        if is_new {
            self.take_over(engine, entity);
        }
        let BoundBodies { bindings, writes, active, dt, tuning, .. } = &mut self.bodies;
        let Some(binding) = bindings.get_mut(&id) else { return };
        let own = self.own.entry(id).or_default();
        active.push(id);
        binding.carrier = entity.attachment().map(|(parent, _)| parent);
        if let Some(catch_up) = own.catch_up.filter(|_| !is_new) {
            let context =
                NetworkApplyContext { tuning: *tuning, ..NetworkApplyContext::new(Duration::ZERO, *dt) };
            own.catch_up =
                binding.with_view(engine, writes, |_, view| catch_up.advance(view, &context)).flatten();
        }
        if let Some(state) = engine.state(binding.handle) {
            own.rest.observe(&state, *dt, *tuning);
        }
    }

    /// A dynamic replica already moves as it should. Any other has to start from its latest state.
    fn take_over<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, entity: Entity<'_>) {
        let (id, dt) = (entity.id(), self.bodies.dt);
        let last = self.bodies.bindings.get(&id).and_then(|binding| binding.last);
        let place = self.bodies.let_go(engine, id).filter(|_| last.is_some());
        let BoundBodies { bindings, writes, .. } = &mut self.bodies;
        let (Some(binding), Some(state)) = (bindings.get_mut(&id), entity.body::<D>()) else { return };
        let was_driven =
            !entity.is_kinematic() && engine.state(binding.handle).is_some_and(|state| state.kinematic);
        if entity.context().is_none() && !(was_driven && last.is_some()) {
            return;
        }
        binding.set_kinematic(engine, entity.is_kinematic());
        binding.outcome = binding.with_view(engine, writes, |_, view| put(view, &state));
        binding.glide = Default::default();
        let (Some(place), Some(last)) = (place, last) else { return };
        let motion = Kinematics::of(&state);
        binding.hide_leap(engine, &place, &motion, dt);
        binding.outcome = Some(CorrectionOutcome::Blend);
        let is_free = entity.attachment().is_none() && engine.joints(binding.handle).next().is_none();
        let behind = last.aged(dt).context.age.min(last.context.tuning.extrapolate_max());
        self.own.entry(id).or_default().catch_up =
            is_free.then(|| CatchUp::new(behind.as_secs_f32(), motion));
    }
}

/// What a replica follows on this tick, if its owner is heard.
fn update_of<D: Dim, H>(entity: Entity<'_>, bodies: &BoundBodies<D, H>) -> Option<Update<D>> {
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
    let (context, mut state) = (entity.context()?, entity.body::<D>()?);
    let is_played = entity.following() == Following::Kinematic;
    let has_playback = bodies.bindings.get(&id)?.follower.interpolation().is_some();
    // Some correctors apply this flag, which must not undo what the room's events have set.
    if !is_played {
        state.kinematic = entity.is_kinematic();
    }
    Some(Update {
        id,
        state,
        context,
        way: if is_played && !has_playback { Way::Playback } else { Way::Follower },
        is_stale: false,
    })
}

/// Gives a body exactly this state.
fn put<B: Body>(body: &mut B, state: &RigidBodyNetState<B::Dim>) -> CorrectionOutcome {
    let mut body = Access::new(body);
    let target = Kinematics::of(state).shifted(body.center);
    if body.kind == BodyKind::Static { CorrectionOutcome::None } else { body.snap(&target, state.asleep) }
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
