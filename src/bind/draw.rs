//! Works out the poses to draw. Each corrector hides its own body's jumps, which would pull jointed and attached
//! bodies apart, so each of those is drawn from the body that it hangs on.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::binding::Binding;
use super::engine::{BodySource, Joint};
use super::groups::Groups;
use crate::correct::internals::Kinematics;
use crate::correct::{CorrectionOutcome, StepBlend};
use crate::state::math::{lift_vector, lower_vector};
use crate::state::{CorrectionTuning, Dim, EntityId};

/// A room allows no more, and a stream's parents may form a circle.
pub(super) const MAX_ANCESTORS: usize = 16;
/// A joint whose anchors are this share of the snap distance apart, here and at the owner, has come off.
const TORN: f32 = 0.25;

type Bindings<S> = BTreeMap<EntityId, Binding<<S as BodySource>::Dim, <S as BodySource>::Handle>>;

/// Where a body's origin is, and where it is drawn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    pub body: Kinematics,
    pub drawn: Kinematics,
    /// Its latest snapshot, unless that is relative to a parent.
    sent: Option<Kinematics>,
    /// Whether the way there must not be drawn.
    has_jumped: bool,
}

/// An entity and its carriers, without regard to joints.
pub(super) fn alone<S: BodySource>(bindings: &Bindings<S>, source: &S, id: EntityId) -> Option<Placed> {
    place(bindings, source, &FxHashMap::default(), id, MAX_ANCESTORS)
}

fn place<S: BodySource>(
    bindings: &Bindings<S>,
    source: &S,
    jointed: &FxHashMap<S::Handle, Placed>,
    id: EntityId,
    ancestors: usize,
) -> Option<Placed> {
    let binding = bindings.get(&id)?;
    if let Some(placed) = jointed.get(&binding.handle) {
        return Some(*placed);
    }
    let body = Kinematics::of(&source.state(binding.handle)?);
    let carrier = binding.carrier.zip(ancestors.checked_sub(1));
    let mut drawn = match carrier.and_then(|(carrier, left)| place(bindings, source, jointed, carrier, left))
    {
        Some(carrier) => binding.seat.unwrap_or_else(|| body.within(&carrier.body)).placed_in(&carrier.drawn),
        None => binding.follower.drawn(&body),
    };
    if !binding.glide.is_zero() {
        drawn = binding.glide.applied_to(&drawn.shifted(binding.center)).shifted(-binding.center);
    }
    let sent = binding.last.filter(|_| binding.carrier.is_none()).map(|last| Kinematics::of(&last.state));
    Some(Placed { body, drawn, sent, has_jumped: binding.outcome == Some(CorrectionOutcome::Snap) })
}

/// Adds the last step's pose to each `active` entity.
pub(super) fn record<S: BodySource>(
    bindings: &mut Bindings<S>,
    active: &[EntityId],
    groups: &Groups<S::Dim, S::Handle>,
    source: &S,
    tuning: &CorrectionTuning,
) {
    let mut jointed = FxHashMap::default();
    for member in groups.in_order() {
        let own = match member.id {
            Some(id) => place(bindings, source, &jointed, id, MAX_ANCESTORS),
            None => source.state(member.handle).map(|state| Kinematics::of(&state)).map(|body| Placed {
                body,
                drawn: body,
                sent: None,
                has_jumped: false,
            }),
        };
        let Some(mut own) = own else { continue };
        if let Some((joint, parent)) =
            member.joint.and_then(|joint| Some((joint, jointed.get(&joint.other)?)))
        {
            own = hang(&own, &joint, parent, tuning);
        }
        jointed.insert(member.handle, own);
    }
    for &id in active {
        let placed = place(bindings, source, &jointed, id, MAX_ANCESTORS);
        let Some(binding) = bindings.get_mut(&id) else { continue };
        let is_free = binding.carrier.is_none() && !groups.contains(binding.handle);
        let drawn = |placed: Placed| {
            if is_free { short_of_scenery(source, binding, &placed, tuning) } else { placed.drawn }
        };
        let pose = placed.filter(|_| source.is_enabled(binding.handle)).map(|placed| drawn(placed).pose());
        let has_jumped = placed.is_some_and(|placed| placed.has_jumped);
        let last = binding.drawn.filter(|_| !has_jumped);
        binding.drawn = pose.map(|pose| last.map_or(StepBlend::new(pose), |last| last.with_latest(pose)));
    }
}

/// A body may bounce while its picture still trails it, which would put the picture in the wall.
fn short_of_scenery<S: BodySource>(
    source: &S,
    binding: &Binding<S::Dim, S::Handle>,
    placed: &Placed,
    tuning: &CorrectionTuning,
) -> Kinematics {
    let [body, drawn] = [placed.body, placed.drawn].map(|pose| pose.shifted(binding.center).position);
    let sweep = || source.sweep(binding.handle, lower_vector::<S::Dim>(body), lower_vector::<S::Dim>(drawn));
    let share = (body.distance(drawn) > tuning.deadzone())
        .then(sweep)
        .flatten()
        .filter(|share| (0.0..1.0).contains(share));
    share.map_or(placed.drawn, |share| Kinematics {
        position: placed.drawn.position + (body - drawn) * (1.0 - share),
        ..placed.drawn
    })
}

/// Where to draw a body so that its joint to the `parent` holds.
fn hang<D: Dim, H>(own: &Placed, joint: &Joint<D, H>, parent: &Placed, tuning: &CorrectionTuning) -> Placed {
    let (anchor, parent_anchor) = (lift_vector::<D>(joint.anchor), lift_vector::<D>(joint.other_anchor));
    let is_torn = |own: Kinematics, parent: Kinematics| {
        own.shifted(anchor).position.distance(parent.shifted(parent_anchor).position)
            > TORN * tuning.snap_distance()
    };
    let is_torn_at_owner = || own.sent.zip(parent.sent).is_none_or(|(own, parent)| is_torn(own, parent));
    if joint.locks_position && is_torn(own.body, parent.body) && is_torn_at_owner() {
        return *own;
    }
    let carried = own.body.within(&parent.body).placed_in(&parent.drawn);
    let rotation = if joint.locks_rotation { carried.rotation } else { own.drawn.rotation };
    let at_joint =
        if joint.locks_position { parent.drawn.shifted(parent_anchor) } else { carried.shifted(anchor) };
    let drawn = Kinematics { position: at_joint.position, rotation, ..own.drawn }.shifted(-anchor);
    // Frames between steps would part the joint if only one of its bodies were blended.
    let has_jumped = parent.has_jumped || (own.has_jumped && !joint.locks_position);
    Placed { drawn, has_jumped, ..*own }
}
