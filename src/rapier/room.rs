use std::time::Duration;

use super::engine::dynamics::{RigidBodyHandle, RigidBodySet};
use super::engine::geometry::NarrowPhase;
use super::{Space, report_contacts};
use crate::bind::{BodySource, RoomBinding};
use crate::correct::{CorrectionOutcome, Follower, Pose};
use crate::room::{Event, Room, RoomError};
use crate::{EntityId, Timestamp};

/// A [`RoomBinding`] that needs only Rapier's `RigidBodySet`.
///
/// It cannot see joints or scenery, so it does not draw jointed bodies as one, correct a multibody's links, calm
/// a joint between two owners, or keep replicas out of thin walls. Give a `RoomBinding` the whole
/// `PhysicsWorld` for those.
#[derive(Debug)]
pub struct RoomBodies(RoomBinding<Space, RigidBodyHandle>);

impl RoomBodies {
    /// Each replica will follow with a copy of this corrector, or by interpolation if it is
    /// [`Following::Kinematic`](crate::room::Following::Kinematic).
    pub fn new(follower: impl Into<Follower<Space>>) -> Self {
        Self(RoomBinding::new(follower))
    }

    /// Ties an entity to its body, which is disabled until the room shows it.
    pub fn bind(&mut self, room: &Room, bodies: &mut RigidBodySet, id: EntityId, handle: RigidBodyHandle) {
        self.0.bind(room, bodies, id, handle);
    }

    /// Applies an event to its body. For [`Event::Removed`] it disables the body and gives its handle, for
    /// the caller to destroy. Events for entities that are not bound do nothing.
    pub fn apply(&mut self, bodies: &mut RigidBodySet, event: &Event) -> Option<RigidBodyHandle> {
        let removed = if let Event::Removed { id, .. } = event { self.handle(*id) } else { None };
        self.0.apply(bodies, event);
        removed.filter(|&handle| bodies.contains(handle))
    }

    /// Moves every replica toward its owner's state, ahead of a step of length `dt`.
    ///
    /// An attached replica rides on its parent's body in this world, so move this peer's own first.
    pub fn correct(&mut self, room: &mut Room, bodies: &mut RigidBodySet, now: Timestamp, dt: Duration) {
        self.0.correct(room, bodies, now, dt);
    }

    /// Gives the room the state of each of this peer's own bodies, after the step.
    ///
    /// If one is refused, the others are still sent, and the first error is returned.
    pub fn capture(&self, room: &mut Room, bodies: &RigidBodySet, now: Timestamp) -> Result<(), RoomError> {
        self.0.capture(room, bodies, now)
    }

    /// Feeds the last step's contacts to the replicas that follow by [`Forecast`](crate::correct::Forecast).
    pub fn report_contacts(&mut self, narrow_phase: &NarrowPhase, bodies: &RigidBodySet) {
        self.0.for_each_forecast(|handle, forecast| report_contacts(narrow_phase, bodies, handle, forecast));
    }

    /// The body of an entity.
    pub fn handle(&self, id: EntityId) -> Option<RigidBodyHandle> {
        self.0.handle(id)
    }

    /// The pose to draw an entity at, or `None` while it is hidden.
    pub fn pose(&self, bodies: &RigidBodySet, id: EntityId) -> Option<Pose<Space>> {
        self.0
            .pose_now(bodies, id)
            .filter(|_| self.handle(id).is_some_and(|handle| bodies.is_enabled(handle)))
    }

    /// What the last [`correct`](Self::correct) did to an entity, or `None` if it was not corrected.
    pub fn outcome(&self, id: EntityId) -> Option<CorrectionOutcome> {
        self.0.outcome(id)
    }

    /// An entity's corrector, for its diagnostics.
    pub fn follower(&self, id: EntityId) -> Option<&Follower<Space>> {
        self.0.follower(id)
    }

    /// An entity's corrector, to change or to replace.
    pub fn follower_mut(&mut self, id: EntityId) -> Option<&mut Follower<Space>> {
        self.0.follower_mut(id)
    }
}
