//! One entity's body and corrector.

use std::time::Duration;

use glam::Vec3;

use super::engine::Engine;
use super::view::{Reading, View, Write};
use crate::correct::internals::{Kinematics, Offset, Probe};
use crate::correct::{Body, CorrectionOutcome, Follower, Interpolation, Pose, StepBlend};
use crate::state::math::lift_vector;
use crate::state::{Dim, EntityId, NetworkApplyContext, RigidBodyNetState};

/// What a replica is to follow on one tick.
#[derive(Clone, Copy, Debug)]
pub(super) struct Update<D: Dim> {
    pub id: EntityId,
    /// Relative to the parent, if there is one.
    pub state: RigidBodyNetState<D>,
    pub context: NetworkApplyContext,
    pub way: Way,
    /// It only repeats the last one, for want of news.
    pub is_stale: bool,
}

/// How a replica follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Way {
    Follower,
    /// By interpolation, whatever its follower is.
    Playback,
    Riding(EntityId),
    /// As a dynamic body that is blended, whatever its follower is, since a joint ties it to another owner's.
    Coupled,
}

impl<D: Dim> Update<D> {
    /// The same on the next tick, if nothing new has come.
    pub fn aged(mut self, dt: Duration) -> Self {
        let context = &mut self.context;
        context.age = context.age.saturating_add(context.dt);
        context.dt = dt;
        context.snap = false;
        Self { is_stale: true, ..self }
    }
}

#[derive(Debug)]
pub(super) struct Binding<D: Dim, H> {
    pub handle: H,
    pub follower: Follower<D>,
    /// These take the follower's place while the way calls for them.
    pub playback: Option<Box<Interpolation<D>>>,
    pub blend: Option<Follower<D>>,
    /// What it followed last.
    pub last: Option<Update<D>>,
    pub outcome: Option<CorrectionOutcome>,
    /// Its next update comes from another owner.
    pub has_new_owner: bool,
    /// For how long it has kept a jump back, for the rest of its group.
    pub waited: Option<Duration>,
    /// The entity that it is drawn with, and for a replica its pose in that one's frame.
    pub carrier: Option<EntityId>,
    pub seat: Option<Kinematics>,
    /// Hides a change of owner or parent.
    pub glide: Offset,
    /// `None` while it is hidden.
    pub drawn: Option<StepBlend<D>>,
    /// The centre of mass in its frame, as it was last read.
    pub center: Vec3,
    pub wants_sleep: bool,
    pub was_written: bool,
    /// It was made kinematic, though it may be a link.
    pub is_unproven: bool,
    pub probe: Probe,
    /// The state that it would have, if it were not being probed.
    pub true_state: Option<RigidBodyNetState<D>>,
}

impl<D: Dim, H: Copy> Binding<D, H> {
    pub fn new(handle: H, follower: Follower<D>) -> Self {
        Self {
            handle,
            follower,
            playback: None,
            blend: None,
            last: None,
            outcome: None,
            has_new_owner: false,
            waited: None,
            carrier: None,
            seat: None,
            glide: Offset::default(),
            drawn: None,
            center: Vec3::ZERO,
            wants_sleep: false,
            was_written: false,
            is_unproven: false,
            probe: Probe::Idle,
            true_state: None,
        }
    }

    /// The interpolation that moves it, if one does.
    pub fn interpolation(&mut self) -> Option<&mut Interpolation<D>> {
        self.playback.as_deref_mut().or(self.blend.as_mut().unwrap_or(&mut self.follower).playback())
    }

    /// Lets `change` work on the body, unless that is gone.
    pub fn with_view<E: Engine<Dim = D, Handle = H>, R>(
        &mut self,
        engine: &mut E,
        writes: &mut Vec<Write<D>>,
        change: impl FnOnce(&mut Self, &mut View<E>) -> R,
    ) -> Option<R> {
        let handle = self.handle;
        let reading = engine.edit(handle, Reading::of)?;
        self.center = lift_vector::<D>(reading.center);
        let known = engine.is_link(handle);
        let is_link = known.unwrap_or(matches!(self.probe, Probe::FoundLink { .. }));
        let result = change(self, &mut View { engine, handle, reading, is_link, writes });
        if writes.is_empty() {
            return Some(result);
        }
        self.was_written = true;
        for write in writes.iter() {
            match write {
                Write::Sleep => self.wants_sleep = true,
                Write::Wake => self.wants_sleep = false,
                Write::Kinematic(kinematic) => self.is_unproven = *kinematic && known.is_none(),
                _ => {}
            }
        }
        engine.edit(handle, |body| writes.drain(..).for_each(|write| write.apply(body)));
        Some(result)
    }

    pub fn set_kinematic<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, kinematic: bool) {
        self.with_view(engine, &mut Vec::new(), |_, view| {
            (!kinematic || !view.is_link) && view.set_kinematic(kinematic)
        });
    }

    /// Where the coming step will leave the body, as far as that is known. The position is the origin's.
    pub fn after_step<E: Engine<Dim = D, Handle = H>>(&self, engine: &E, dt: Duration) -> Option<Kinematics> {
        let state = engine.state(self.handle)?;
        let now = Kinematics::of(&state);
        Some(match engine.next_pose(self.handle) {
            Some(Pose { position, rotation, .. }) => {
                Kinematics::of(&RigidBodyNetState { position, rotation, ..state })
            }
            None => now.shifted(self.center).advanced(dt.as_secs_f32(), Vec3::ZERO).shifted(-self.center),
        })
    }
}
