//! The bodies that this peer simulates: how it takes them over, and what it sends of them.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use super::binding::Way;
use super::bodies::BoundBodies;
use super::catch_up::CatchUp;
use super::engine::Engine;
use super::follow::longest_glide;
use super::replica::Replica;
use super::rest::Rest;
use crate::correct::internals::{Access, Kinematics, Offset};
use crate::correct::{Body, BodyKind, CorrectionOutcome};
use crate::room::Entity;
use crate::state::{CorrectionTuning, Dim, NetworkApplyContext, RigidBodyNetState, Timestamp};

/// What is kept of a body while it is this peer's.
#[derive(Debug, Default)]
pub(super) struct Own<D: Dim> {
    pub rest: Rest<D>,
    catch_up: Option<CatchUp>,
}

impl<D: Dim> Own<D> {
    /// How far in the past the body still is.
    pub fn lag(&self) -> Duration {
        self.catch_up.map_or(Duration::ZERO, |catch_up| catch_up.lag())
    }

    /// Call before each step. `replica` counts only on the tick of a takeover.
    pub fn simulate<E: Engine<Dim = D, Handle = H>, H: Copy + Debug + Eq + Hash>(
        &mut self,
        bodies: &mut BoundBodies<D, H>,
        engine: &mut E,
        entity: Entity<'_>,
        replica: Replica,
        now: Timestamp,
    ) -> Option<()> {
        let id = entity.id();
        let binding = bodies.bindings.get(&id)?;
        let is_new = binding.has_new_owner || binding.last.is_some() || entity.context().is_some();
        if is_new {
            self.catch_up = take_over(bodies, engine, entity, replica, now);
        }
        let carrier = entity.attachment().map(|(parent, _)| parent);
        bodies.change_carrier(engine, id, carrier);
        if carrier.is_some() {
            self.catch_up = None;
        }
        let BoundBodies { bindings, writes, active, dt, tuning, .. } = bodies;
        let binding = bindings.get_mut(&id)?;
        active.push(id);
        if let Some(catch_up) = self.catch_up.filter(|_| !is_new) {
            let context =
                NetworkApplyContext { tuning: *tuning, ..NetworkApplyContext::new(Duration::ZERO, *dt) };
            self.catch_up =
                binding.with_view(engine, writes, |_, view| catch_up.advance(view, &context)).flatten();
        }
        self.rest.observe(
            &engine.state(binding.handle)?,
            engine.is_ready_to_sleep(binding.handle),
            *dt,
            *tuning,
        );
        Some(())
    }
}

/// A dynamic replica already moves as it should. Any other has to start from its latest state.
fn take_over<E: Engine<Dim = D, Handle = H>, D: Dim, H: Copy + Debug + Eq + Hash>(
    bodies: &mut BoundBodies<D, H>,
    engine: &mut E,
    entity: Entity<'_>,
    replica: Replica,
    now: Timestamp,
) -> Option<CatchUp> {
    let (id, dt) = (entity.id(), bodies.dt);
    let last = bodies.bindings.get(&id)?.last;
    let place = bodies.let_go(engine, id).filter(|_| last.is_some());
    let carried = on_stranded_carrier(bodies, engine, entity);
    let BoundBodies { bindings, writes, tuning, .. } = bodies;
    let (binding, state) = (bindings.get_mut(&id)?, entity.body::<D>()?);
    let (way, body) = (last.map(|last| last.way), engine.state(binding.handle)?);
    let dropped = replica.dropped().filter(|_| !entity.is_kinematic());
    let was_driven = dropped.is_some() || (way.is_some() && !entity.is_kinematic() && body.kinematic);
    if !was_driven && (entity.context().is_none() || way == Some(Way::Coupled)) {
        let Kinematics { linear, angular, .. } = Kinematics::of(&body);
        if replica.steering.length_squared() > 0.0 {
            binding.with_view(engine, writes, |_, view| {
                Access::new(view).set_velocities(linear - replica.steering, angular)
            });
        }
        return None;
    }
    binding.set_kinematic(engine, entity.is_kinematic());
    let (here, latest) = (Kinematics::of(&body), dropped.unwrap_or(Kinematics::of(&state)));
    let is_jointed = engine.joints(binding.handle).next().is_some();
    let is_near = here.position.distance(latest.position) <= longest_glide(latest.linear, tuning);
    let (start, is_free) = match way {
        // Its seat is on the parent's body here, which is not where the parent's latest state is.
        Some(Way::Riding(_)) if entity.attachment().is_some() => {
            let Kinematics { linear, angular, .. } = carried.unwrap_or(latest);
            (Kinematics { linear, angular, ..here }, false)
        }
        // Any leap would pull at its joints.
        Some(_) if is_jointed && is_near && dropped.is_none() => (here, false),
        _ => (latest, !is_jointed && !entity.is_kinematic()),
    };
    binding.with_view(engine, writes, |_, view| put(view, &start.to_state(&state)));
    binding.outcome = Some(CorrectionOutcome::Snap);
    binding.glide = Offset::default();
    let context = NetworkApplyContext { tuning: *tuning, ..NetworkApplyContext::new(Duration::ZERO, dt) };
    binding.outcome = Some(binding.hide_leap(engine, &place?, &start, &context));
    is_free.then(|| CatchUp::new(lag_of(now.since(entity.heard_captured_at()), tuning), start))
}

/// A rider's state in the world, if its carrier stands still for want of news. It stood at the last owner too, so
/// the velocity in its old snapshot is no part of the rider's.
fn on_stranded_carrier<E: Engine<Dim = D, Handle = H>, D: Dim, H: Copy>(
    bodies: &BoundBodies<D, H>,
    engine: &E,
    entity: Entity<'_>,
) -> Option<Kinematics> {
    let (parent, relative) = entity.attachment()?;
    let carrier = bodies.bindings.get(&parent)?;
    let (context, body) = (carrier.last?.context, Kinematics::of(&engine.state(carrier.handle)?));
    let is_stranded = body.is_still() && context.age > context.tuning.coast_max();
    is_stranded.then_some(Kinematics::of(&relative.body::<D>()?).placed_in(&body))
}

/// The seconds to make up for. Those that a body stood still for, while its owner was silent, are lost.
fn lag_of(age: Duration, tuning: &CorrectionTuning) -> f32 {
    let is_silent = age > tuning.coast_max();
    (if is_silent { age.min(tuning.extrapolate_max()) } else { age }).as_secs_f32()
}

/// Gives a body exactly this state.
pub(super) fn put<B: Body>(body: &mut B, state: &RigidBodyNetState<B::Dim>) {
    let mut body = Access::new(body);
    if body.kind != BodyKind::Static {
        body.snap(&Kinematics::of(state).shifted(body.center), state.asleep);
    }
}
