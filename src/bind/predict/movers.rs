//! The characters that a client follows rather than predicts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::track::kinematics;
use crate::bind::draw::MAX_ANCESTORS;
use crate::correct::internals::Kinematics;
use crate::correct::{Interpolation, Mover, Pose, StepBlend, capture_mover, correct_mover};
use crate::room::to_world_frame;
use crate::state::math::lift_vector;
use crate::state::{Dim, EntityId, MoverNetState, NetState, NetworkApplyContext, RigidBodyNetState};
use crate::stream::Receiver;

#[derive(Debug)]
struct Followed<D: Dim> {
    playback: Option<Interpolation<D>>,
    /// `None` until the step after a jump.
    drawn: Option<StepBlend<D>>,
    is_moving: bool,
}

#[derive(Debug)]
pub(super) struct FollowedMovers<D: Dim> {
    /// Where bodies are interpolated, characters are too, so that a player sees all of them at one time.
    template: Option<Interpolation<D>>,
    followed: BTreeMap<EntityId, Followed<D>>,
}

impl<D: Dim> FollowedMovers<D> {
    pub fn new(template: Option<Interpolation<D>>) -> Self {
        Self { template, followed: BTreeMap::new() }
    }

    /// Whether the game has to step them. Those that are played back are only put in their places.
    pub fn need_steps(&self) -> bool {
        self.template.is_none()
    }

    pub fn follow(
        &mut self,
        id: EntityId,
        mover: &mut dyn Mover<Dim = D>,
        state: &MoverNetState<D>,
        context: &NetworkApplyContext,
    ) {
        let followed = self.followed.entry(id).or_insert_with(|| Followed::new(&self.template, None));
        let motion = kinematics(&(*state).into());
        followed.is_moving = !motion.is_still();
        let Some(playback) = &mut followed.playback else {
            correct_mover(mover, state, context);
            followed.drawn.take_if(|_| context.snap);
            return;
        };
        let place = followed.drawn.map(|_| kinematics(&capture_mover(mover).into()));
        let body = motion.to_state(&RigidBodyNetState { kinematic: true, ..RigidBodyNetState::default() });
        if let Some(frame) = playback.sample_from(place.filter(Kinematics::is_finite), &body, context) {
            let Pose { position, rotation } = frame.motion.pose::<D>();
            mover.restore(&MoverNetState { position, rotation, ..*state });
            followed.drawn.take_if(|_| frame.jumped);
        }
    }

    /// Takes over a character that has been predicted, and drawn so.
    pub fn insert(&mut self, id: EntityId, drawn: Option<StepBlend<D>>) {
        self.followed.insert(id, Followed::new(&self.template, drawn));
    }

    /// Returns how it was drawn.
    pub fn remove(&mut self, id: EntityId) -> Option<StepBlend<D>> {
        self.followed.remove(&id)?.drawn
    }

    pub fn clear(&mut self) {
        self.followed.clear();
    }

    /// Takes each character's pose after the step, and forgets those that have none.
    pub fn finish_step(&mut self, mut pose_of: impl FnMut(EntityId) -> Option<Pose<D>>) {
        self.followed.retain(|&id, followed| {
            pose_of(id).map(|pose| followed.drawn.get_or_insert(StepBlend::new(pose)).push(pose)).is_some()
        });
    }

    /// A receiver stops listing a character that rests at the server, but here a push or a command may have moved it.
    pub fn wake_strays(&self, receiver: &mut Receiver, deadzone: f32) {
        for (&id, drawn) in self.all_drawn() {
            let place = lift_vector::<D>(drawn.at(1.0).position);
            let is_astray =
                |state: MoverNetState<D>| place.distance(lift_vector::<D>(state.position)) > deadzone;
            if state_in_world(receiver, id).is_some_and(is_astray) {
                receiver.wake(id);
            }
        }
    }

    pub fn drawn(&self, id: EntityId) -> Option<&StepBlend<D>> {
        self.followed.get(&id)?.drawn.as_ref()
    }

    pub fn all_drawn(&self) -> impl Iterator<Item = (&EntityId, &StepBlend<D>)> {
        self.followed.iter().filter_map(|(id, followed)| Some((id, followed.drawn.as_ref()?)))
    }

    /// How far behind those that move were played.
    pub fn delays(&self) -> impl Iterator<Item = Duration> {
        let moving = self.followed.values().filter(|followed| followed.is_moving);
        moving.filter_map(|followed| Some(followed.playback.as_ref()?.delay()))
    }
}

impl<D: Dim> Followed<D> {
    fn new(template: &Option<Interpolation<D>>, drawn: Option<StepBlend<D>>) -> Self {
        Self { playback: template.clone(), drawn, is_moving: false }
    }
}

/// A character's latest state in the world, unless one of its ancestors is missing.
pub(super) fn state_in_world<D: Dim>(receiver: &Receiver, id: EntityId) -> Option<MoverNetState<D>> {
    let mut entity = receiver.entity(id)?;
    let mut state = NetState::from(entity.mover::<D>()?);
    for _ in 0..=MAX_ANCESTORS {
        let Some(parent) = &entity.attributes().parent else { return state.mover() };
        entity = receiver.find(parent)?;
        state = to_world_frame(*entity.state(), state);
    }
    None
}
