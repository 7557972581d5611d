//! Moves one replica in the way that its update calls for, and hides a change of that way or of its owner.

use std::fmt::Debug;
use std::hash::Hash;

use glam::Vec3;

use super::binding::{Binding, Update, Way};
use super::bodies::BoundBodies;
use super::engine::Engine;
use super::{draw, ride};
use crate::correct::internals::{Access, Kinematics, Offset};
use crate::correct::{CorrectionOutcome, Follower, Interpolation};
use crate::state::{CorrectionTuning, Dim, EntityId, NetworkApplyContext};

impl<D: Dim, H: Copy + Debug + Eq + Hash> BoundBodies<D, H> {
    /// Stops following an entity, and keeps it drawn where it is. Returns that place, as the centre of mass's.
    pub(super) fn let_go<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        id: EntityId,
    ) -> Option<Kinematics> {
        let placed = draw::alone(&self.bindings, engine, id);
        let binding = self.bindings.get_mut(&id)?;
        binding.follower.reset();
        binding.playback = None;
        binding.blend = None;
        binding.last = None;
        binding.carrier = None;
        binding.seat = None;
        binding.has_new_owner = false;
        let [body, drawn] =
            placed.map(|placed| [placed.body, placed.drawn].map(|pose| pose.shifted(binding.center)))?;
        binding.glide = Offset::between(&body, &drawn);
        Some(drawn)
    }

    pub(super) fn follow<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        update: &Update<D>,
    ) -> Option<CorrectionOutcome> {
        let Update { id, state, mut context, way, .. } = *update;
        let binding = self.bindings.get_mut(&id)?;
        let last_way = binding.last.map(|last| last.way);
        let changes = (binding.has_new_owner && !update.is_stale) || last_way.is_some_and(|last| last != way);
        let was_held = binding.last.is_some_and(|last| last.state.kinematic && !state.kinematic);
        let was_behind =
            binding.interpolation().is_some() || (was_held && !self.groups.contains(binding.handle));
        let place = changes.then(|| self.let_go(engine, id)).flatten();
        // A teleport that crosses a claim is undone by it, and nobody marks the way back as a jump.
        let latest = Kinematics::of(&state);
        let is_far = |place: Kinematics| {
            place.position.distance(latest.position) > longest_glide(latest.linear, &context.tuning)
        };
        context.snap |= !matches!(way, Way::Riding(_) | Way::Coupled) && place.is_some_and(is_far);
        let place = place.filter(|_| !context.snap);

        let binding = self.bindings.get_mut(&id)?;
        if way == Way::Coupled {
            binding.blend.get_or_insert_with(Follower::blend);
            binding.set_kinematic(engine, false);
        } else if way != Way::Follower && binding.playback.is_none() {
            let settings = binding.follower.playback().map(|playback| *playback.settings());
            binding.playback =
                Some(Box::new(Interpolation::new().with_settings(settings.unwrap_or_default())));
        }
        if context.snap {
            binding.glide = Offset::default();
        }
        if let Way::Riding(carrier) = way {
            return ride::follow(&mut self.bindings, &mut self.writes, engine, update, carrier, place);
        }
        binding.carrier = None;
        let is_played = binding.interpolation().is_some();
        if let Some(place) = place.filter(|_| is_played) {
            // Playback goes on from wherever it finds the body.
            binding.with_view(engine, &mut self.writes, |_, view| Access::new(view).set_pose(&place));
            binding.glide = Offset::default();
        }
        // A body that was played back or held is in the past, and has to jump to the present, unless joints hold it.
        let leaps = place.filter(|_| was_behind && !is_played && way != Way::Coupled);
        context.snap |= leaps.is_some();
        let outcome =
            binding.with_view(engine, &mut self.writes, |binding, view| match &mut binding.playback {
                Some(playback) => playback.correct(view, &state, &context),
                None => {
                    binding.blend.as_mut().unwrap_or(&mut binding.follower).correct(view, &state, &context)
                }
            })?;
        let Some(place) = leaps else { return Some(outcome) };
        Some(binding.hide_leap(engine, &place, &Kinematics::of(&state), &context))
    }
}

impl<D: Dim, H: Copy> Binding<D, H> {
    /// After the coming step, draws the body where it would have got to from `place` at the velocities of `motion`.
    pub(super) fn hide_leap<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        place: &Kinematics,
        motion: &Kinematics,
        context: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let dt = context.dt;
        let expected = Kinematics { linear: motion.linear, angular: motion.angular, ..*place };
        let expected = expected.advanced(dt.as_secs_f32(), Vec3::ZERO);
        let glide =
            self.after_step(engine, dt).map(|body| Offset::between(&body.shifted(self.center), &expected));
        self.start_glide(glide.unwrap_or_default(), motion.linear, &context.tuning)
    }

    /// Hides an offset, unless it is so long that the body was teleported meanwhile.
    pub(super) fn start_glide(
        &mut self,
        glide: Offset,
        velocity: Vec3,
        tuning: &CorrectionTuning,
    ) -> CorrectionOutcome {
        let is_hidden = glide.is_within(longest_glide(velocity, tuning), f32::MAX);
        self.glide = if is_hidden { glide } else { Offset::default() };
        if is_hidden { CorrectionOutcome::Blend } else { CorrectionOutcome::Snap }
    }
}

/// The furthest that two peers' delays can set a body's places apart.
pub(super) fn longest_glide(velocity: Vec3, tuning: &CorrectionTuning) -> f32 {
    tuning.snap_distance()
        + 2.0 * velocity.length() * tuning.coast_max().max(tuning.extrapolate_max()).as_secs_f32()
}
