use std::collections::BTreeMap;
use std::time::Duration;

use super::engine::dynamics::{RigidBody, RigidBodyHandle, RigidBodySet};
use super::engine::geometry::NarrowPhase;
use super::{Space, report_contacts, rotation_from_engine};
use crate::correct::{
    Body, BodyKind, CorrectionOutcome, Follower, Interpolation, Pose, capture_rigid_body, correct_rigid_body,
};
use crate::room::{Entity, Event, Room, RoomError, to_parent_frame, to_world_frame};
use crate::{EntityId, NetState, NetworkApplyContext, RigidBodyNetState, Timestamp};

/// Keeps Rapier's rigid bodies in step with a [`Room`].
///
/// [`bind`](Self::bind) each entity to its body. Then, on every tick, [`apply`](Self::apply) each event,
/// [`correct`](Self::correct), step the world, and [`capture`](Self::capture). `docs/rooms.md` shows the loop.
#[derive(Debug)]
pub struct RoomBodies {
    bindings: BTreeMap<EntityId, Binding>,
    follower: Follower<Space>,
}

#[derive(Debug)]
struct Binding {
    id: EntityId,
    handle: RigidBodyHandle,
    follower: Follower<Space>,
    outcome: Option<CorrectionOutcome>,
    /// While it is attached: the parent, and the playback of the state relative to it.
    ride: Option<(EntityId, Box<Interpolation<Space>>)>,
}

impl RoomBodies {
    /// Each replica will follow with a copy of this corrector. Use [`Interpolation`] for a room with
    /// [`Following::Kinematic`](crate::room::Following::Kinematic).
    pub fn new(follower: impl Into<Follower<Space>>) -> Self {
        Self { bindings: BTreeMap::new(), follower: follower.into() }
    }

    /// Ties an entity to its body, which is disabled until the room shows it.
    pub fn bind(&mut self, room: &Room, bodies: &mut RigidBodySet, id: EntityId, handle: RigidBodyHandle) {
        if let Some(body) = bodies.get_mut(handle) {
            let shown = room.entity(id).filter(Entity::is_shown);
            body.set_enabled(shown.is_some());
            if let Some((entity, state)) = shown.and_then(|entity| Some((entity, entity.body()?))) {
                set_kinematic(body, entity.is_kinematic());
                let context = NetworkApplyContext::new(Duration::ZERO, Duration::ZERO);
                correct_rigid_body(body, &state, &NetworkApplyContext { snap: true, ..context });
                leave_sleep_to_the_island(body);
            }
        }
        let binding = Binding { id, handle, follower: self.follower.clone(), outcome: None, ride: None };
        self.bindings.insert(id, binding);
    }

    /// Applies an event to its body. For [`Event::Removed`] it disables the body and gives its handle, for
    /// the caller to destroy. Events for entities that are not bound do nothing.
    pub fn apply(&mut self, bodies: &mut RigidBodySet, event: &Event) -> Option<RigidBodyHandle> {
        let (Event::Removed { id, .. }
        | Event::OwnerChanged(id)
        | Event::MakeKinematic(id)
        | Event::MakeDynamic(id)
        | Event::Show(id)) = *event
        else {
            return None;
        };
        let binding = self.bindings.get_mut(&id)?;
        match (event, bodies.get_mut(binding.handle)) {
            (Event::Removed { .. }, body) => {
                let handle = self.bindings.remove(&id)?.handle;
                body?.set_enabled(false);
                return Some(handle);
            }
            (Event::OwnerChanged(_), _) => {
                binding.follower.reset();
                binding.ride = None;
            }
            (Event::Show(_), Some(body)) => body.set_enabled(true),
            (_, Some(body)) => set_kinematic(body, matches!(event, Event::MakeKinematic(_))),
            (_, None) => {}
        }
        None
    }

    /// Moves every replica toward its owner's state, ahead of a step of length `dt`.
    ///
    /// An attached replica rides on its parent's body in this world, so move this peer's own first.
    pub fn correct(&mut self, room: &mut Room, bodies: &mut RigidBodySet, now: Timestamp, dt: Duration) {
        self.bindings.values_mut().for_each(|binding| binding.outcome = None);
        let mut riders = Vec::new();
        for (entity, context) in room.tick(now, dt) {
            let parent = entity.attachment().map(|(parent, _)| parent);
            if parent.is_some_and(|parent| !entity.is_mine() && self.bindings.contains_key(&parent)) {
                riders.push((entity, context));
            } else if let Some(binding) = self.bindings.get_mut(&entity.id()) {
                binding.outcome = binding.follow(bodies, entity, &context);
            }
        }
        for (entity, context) in riders {
            self.ride(bodies, entity, &context);
        }
    }

    /// Gives the room the state of each of this peer's own bodies, after the step.
    ///
    /// If one is refused, the others are still sent, and the first error is returned.
    pub fn capture(&self, room: &mut Room, bodies: &RigidBodySet, now: Timestamp) -> Result<(), RoomError> {
        let mut outcome = Ok(());
        for binding in self.bindings.values() {
            let entity = room.entity(binding.id).filter(|entity| entity.is_mine() && entity.is_shown());
            let (Some(entity), Some(body), false) = (entity, bodies.get(binding.handle), room.is_leaving())
            else {
                continue;
            };
            let state = NetState::from(capture_own(body));
            let parent = entity.attachment().and_then(|(parent, _)| {
                let local = self.handle(parent).and_then(|handle| bodies.get(handle));
                local.map(|body| capture_rigid_body(body).into()).or_else(|| room.entity(parent)?.state())
            });
            let state = parent.map_or(state, |parent| to_parent_frame(parent, state));
            outcome = outcome.and(room.set_state(binding.id, now, state));
        }
        outcome
    }

    /// Feeds the last step's contacts to the replicas that follow by [`Forecast`](crate::correct::Forecast).
    pub fn report_contacts(&mut self, narrow_phase: &NarrowPhase, bodies: &RigidBodySet) {
        for binding in self.bindings.values_mut().filter(|binding| binding.outcome.is_some()) {
            if let Some(forecast) = binding.follower.forecast_mut() {
                report_contacts(narrow_phase, bodies, binding.handle, forecast);
            }
        }
    }

    /// The body of an entity.
    pub fn handle(&self, id: EntityId) -> Option<RigidBodyHandle> {
        Some(self.bindings.get(&id)?.handle)
    }

    /// The pose to draw an entity at, or `None` while it is hidden.
    pub fn pose(&self, bodies: &RigidBodySet, id: EntityId) -> Option<Pose<Space>> {
        let binding = self.bindings.get(&id)?;
        let body = bodies.get(binding.handle).filter(|body| body.is_enabled())?;
        Some(binding.follower.pose(body))
    }

    /// What the last [`correct`](Self::correct) did to an entity, if it followed it.
    pub fn outcome(&self, id: EntityId) -> Option<CorrectionOutcome> {
        self.bindings.get(&id)?.outcome
    }

    /// An entity's corrector, for its diagnostics.
    pub fn follower(&self, id: EntityId) -> Option<&Follower<Space>> {
        Some(&self.bindings.get(&id)?.follower)
    }

    /// An entity's corrector, to change or to replace.
    pub fn follower_mut(&mut self, id: EntityId) -> Option<&mut Follower<Space>> {
        Some(&mut self.bindings.get_mut(&id)?.follower)
    }

    fn ride(
        &mut self,
        bodies: &mut RigidBodySet,
        entity: Entity<'_>,
        context: &NetworkApplyContext,
    ) -> Option<()> {
        let (parent, relative) = entity.attachment()?;
        let carrier = after_step(bodies.get(self.handle(parent)?)?, context.dt);
        let binding = self.bindings.get_mut(&entity.id())?;
        if binding.ride.take_if(|(ridden, _)| *ridden != parent).is_some() || binding.ride.is_none() {
            binding.follower.reset();
        }
        let (_, playback) = binding.ride.get_or_insert_with(|| (parent, Box::default()));
        let pose = playback.sample(&relative.body()?, context)?;
        let relative = RigidBodyNetState::<Space>::new(pose.position, pose.rotation);
        let target = to_world_frame(carrier, relative).body::<Space>()?;
        let body = bodies.get_mut(binding.handle)?;
        binding.outcome = Some(if context.snap {
            correct_rigid_body(body, &target, context)
        } else {
            body.move_to(target.position);
            body.turn_to(target.rotation);
            CorrectionOutcome::Blend
        });
        Some(())
    }
}

impl Binding {
    fn follow(
        &mut self,
        bodies: &mut RigidBodySet,
        entity: Entity<'_>,
        context: &NetworkApplyContext,
    ) -> Option<CorrectionOutcome> {
        let (body, mut state) = (bodies.get_mut(self.handle)?, entity.body::<Space>()?);
        self.ride = None;
        // Some correctors apply this flag, which must not undo what the room's events have set.
        state.kinematic = entity.is_kinematic();
        let was_asleep = body.is_sleeping();
        let outcome = if entity.is_mine() {
            set_kinematic(body, state.kinematic);
            correct_rigid_body(body, &state, context)
        } else {
            self.follower.correct(body, &state, context)
        };
        if !was_asleep {
            leave_sleep_to_the_island(body);
        }
        Some(outcome)
    }
}

/// A body that is put to sleep beside an awake one still falls, and through the floor. In a room the
/// awake one may be this peer's own for as long as it likes, so the body is only made ready to sleep.
fn leave_sleep_to_the_island(body: &mut RigidBody) {
    if body.is_sleeping() && body.is_dynamic() {
        body.wake_up(false);
    }
}

/// Two owners' bodies that touch would keep each other awake for ever, each through its replica. So a body
/// is sent as asleep once only its neighbours keep it awake.
fn capture_own(body: &RigidBody) -> RigidBodyNetState<Space> {
    let state = capture_rigid_body(body);
    if !body.activation().is_eligible_for_sleep() {
        return state;
    }
    state.with_velocities(Default::default(), Default::default()).with_asleep(true)
}

/// A body that is let go flies on as it was moved.
fn set_kinematic(body: &mut RigidBody, kinematic: bool) {
    let (linear, angular) = (body.linear_velocity(), body.angular_velocity());
    let was_kinematic = body.is_kinematic();
    body.set_kinematic(kinematic);
    if was_kinematic && !kinematic {
        body.set_linear_velocity(linear);
        body.set_angular_velocity(angular);
    }
}

/// Where the coming step will leave a body, as far as that is known.
fn after_step(body: &RigidBody, dt: Duration) -> RigidBodyNetState<Space> {
    let pose = match body.kind() {
        BodyKind::KinematicPosition => *body.next_position(),
        _ => body.predict_position_using_velocity(dt.as_secs_f32()),
    };
    RigidBodyNetState::new(pose.translation.into(), rotation_from_engine(&pose.rotation))
}
