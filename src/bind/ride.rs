//! Replicas whose state is relative to a parent. They are carried by the parent's body in this world.

use std::collections::BTreeMap;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::binding::{Binding, Update, Way};
use super::draw::{self, MAX_ANCESTORS};
use super::engine::Engine;
use super::passengers::Passengers;
use super::view::Write;
use crate::correct::CorrectionOutcome;
use crate::correct::internals::{Access, Kinematics, Offset};
use crate::state::{Dim, EntityId};

/// Puts each rider after its carrier.
pub(super) fn sort_by_depth<D: Dim>(updates: &mut [Update<D>], passengers: &Passengers) {
    let carrier = |update: &Update<D>| {
        if let Way::Riding(carrier) = update.way { Some((update.id, carrier)) } else { None }
    };
    let carriers: FxHashMap<EntityId, EntityId> =
        updates.iter().filter_map(carrier).chain(passengers.with_carriers()).collect();
    if !carriers.is_empty() {
        let ancestors = |id| std::iter::successors(Some(id), |id| carriers.get(id).copied());
        updates.sort_by_cached_key(|update| ancestors(update.id).take(MAX_ANCESTORS + 1).count());
    }
}

/// `place` is where the rider's centre of mass is drawn, if it has just got on.
pub(super) fn follow<E: Engine>(
    bindings: &mut BTreeMap<EntityId, Binding<E::Dim, E::Handle>>,
    writes: &mut Vec<Write<E::Dim>>,
    engine: &mut E,
    update: &Update<E::Dim>,
    carrier_id: EntityId,
    place: Option<Kinematics>,
) -> Option<CorrectionOutcome> {
    let context = &update.context;
    let carrier = bindings.get(&carrier_id)?;
    let (next, has_carrier_jumped) =
        (carrier.after_step(engine, context.dt)?, carrier.outcome == Some(CorrectionOutcome::Snap));
    let carrier = draw::alone(bindings, engine, carrier_id)?;

    let rider = bindings.get_mut(&update.id)?;
    let played = rider.playback.as_mut()?.sample_from(None, &update.state, context)?;
    let last_seat = rider.seat.replace(played.motion);
    rider.carrier = Some(carrier_id);
    // The glide goes by the rider's speed in the world, which playback of its seat knows nothing of.
    let seated = played.motion.placed_in(&carrier.drawn).shifted(rider.center);
    let has_rider_jumped = match place {
        Some(place) => {
            let velocity = carrier.drawn.rotation * played.motion.linear;
            let way = velocity * context.dt.as_secs_f32();
            let glide = Offset::between(&seated, &Kinematics { position: place.position + way, ..place });
            let in_world = next.linear + velocity;
            let faster = if in_world.length() > next.linear.length() { in_world } else { next.linear };
            rider.start_glide(glide, faster, &context.tuning) == CorrectionOutcome::Snap
        }
        None => played.jumped,
    };
    let jumps = has_rider_jumped || has_carrier_jumped;
    rider.with_view(engine, writes, |_, view| {
        let mut body = Access::about(view, Vec3::ZERO);
        body.set_kinematic(true, context);
        // When the carrier is put somewhere else, the rider goes with it at once, and pushes nothing on the way.
        let start = last_seat.filter(|_| !played.jumped).unwrap_or(played.motion).placed_in(&carrier.body);
        if jumps || !Offset::between(&body.local, &start).is_within(context.tuning.deadzone(), f32::MAX) {
            body.set_pose(&start);
            body.local = Kinematics { linear: body.local.linear, angular: body.local.angular, ..start };
        }
        let rests = played.motion.is_still() && next.is_still();
        let outcome = body.drive(&played.motion.placed_in(&next).stopped(), rests && played.asleep, context);
        if jumps { CorrectionOutcome::Snap } else { outcome }
    })
}
