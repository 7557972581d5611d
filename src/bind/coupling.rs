//! Finds the replicas that joints tie to a body with another owner.
//!
//! Correcting such a replica drags this peer's own body along, whose replica then drags the other owner's. A corrector that
//! closes an error within a round trip feeds on that echo, and two kinematic replicas hold each other's bodies
//! fast. Blending a dynamic body does neither. A third peer does the same, as its two owners' states never quite fit.

use std::fmt::Debug;
use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::bodies::BoundBodies;
use super::engine::Engine;
use crate::room::{Entity, Room};
use crate::state::{CorrectionTuning, Dim, NetworkApplyContext};

/// The highest gains, times the age that snapshots reach. Much more, and the echo grows.
const POSITION_GAIN: f32 = 0.5;
const VELOCITY_GAIN: f32 = 0.2;
const ROTATION_GAIN: f32 = 0.3;
/// A snap of one body wrenches its joints, so it takes this many times the usual error.
const SNAP_DISTANCE: f32 = 5.0;

/// The bodies that a pull from a joint between two owners reaches. One that is fixed, held or attached passes none on.
pub(super) fn coupled<E: Engine<Dim = D, Handle = H>, D: Dim, H: Copy + Debug + Eq + Hash>(
    bodies: &BoundBodies<D, H>,
    room: &Room,
    engine: &E,
) -> FxHashSet<H> {
    let entity_of = |handle: H| room.entity(bodies.id(handle)?);
    let gives_way = |handle: H| match entity_of(handle) {
        Some(entity) => {
            !entity.is_mine()
                && entity.attachment().is_none()
                && entity.body::<D>().is_some_and(|state| !state.kinematic)
        }
        None => engine.state(handle).is_some_and(|state| !state.kinematic),
    };
    let at_border = |entity: Entity| {
        let handle = bodies.handle(entity.id())?;
        let mut owners = engine.joints(handle).filter_map(|joint| entity_of(joint.other)?.owner());
        owners.any(|owner| entity.owner().is_some_and(|own| own != owner)).then_some(handle)
    };
    let mut to_visit: Vec<H> = room.entities().filter_map(at_border).collect();
    let mut coupled = FxHashSet::default();
    while let Some(handle) = to_visit.pop() {
        let others = engine.joints(handle).map(|joint| joint.other);
        to_visit.extend(others.filter(|&other| gives_way(other) && coupled.insert(other)));
    }
    coupled
}

/// The later the snapshots, the more gently a coupled replica is blended.
pub(super) fn coupled_tuning(context: &NetworkApplyContext) -> CorrectionTuning {
    let tuning = context.tuning;
    let lateness =
        context.cadence.map_or(0.0, |cadence| cadence.lateness).max(context.age.as_secs_f32().min(1.0));
    // A target that stopped at the usual limit would brake both owners' bodies on a slow link.
    (tuning.with_extrapolate_max(tuning.extrapolate_max().max(tuning.coast_max())))
        .with_position_gain(tuning.position_gain().min(POSITION_GAIN / lateness))
        .and_then(|gentle| gentle.with_velocity_gain(tuning.velocity_gain().min(VELOCITY_GAIN / lateness)))
        .and_then(|gentle| gentle.with_rotation_gain(tuning.rotation_gain().min(ROTATION_GAIN / lateness)))
        .and_then(|gentle| gentle.with_snap_distance(tuning.snap_distance() * SNAP_DISTANCE))
        .unwrap_or(tuning)
}

/// Whether a coupled replica has coasted for as long as it may, and now only goes along with its joints.
pub(super) fn is_abandoned(context: &NetworkApplyContext) -> bool {
    let coast_max = context.tuning.coast_max();
    !context.snap && !coast_max.is_zero() && context.since_received.is_some_and(|silence| silence > coast_max)
}
