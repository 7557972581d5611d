//! What a room keeps of another peer's body, mostly for the moment at which it loses that owner.

use std::time::Duration;

use glam::Vec3;

use super::binding::{Binding, Way};
use super::engine::Engine;
use crate::correct::CorrectionOutcome;
use crate::correct::internals::Kinematics;
use crate::state::Dim;
use crate::state::math::lift_vector;

/// A hand may get this much faster from one snapshot to the next and be believed.
const GROWTH: f32 = 1.5;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Replica {
    /// For how long it has slept like its owner.
    pub settled: Duration,
    /// Whether the room's events have asked for a kinematic body.
    pub is_kinematic: bool,
    /// The velocity that its corrector has added to close an error. After a takeover nothing would take that off.
    pub steering: Vec3,
    /// The last two snapshots of a body that is moved by hand, the latest first.
    by_hand: Option<[Kinematics; 2]>,
}

impl Replica {
    /// Call after each correction.
    pub fn observe<E: Engine<Dim = D, Handle = H>, D: Dim, H: Copy>(
        &mut self,
        binding: &Binding<D, H>,
        engine: &E,
    ) {
        self.steering = steering(binding, engine).unwrap_or_default();
        let held = binding.last.filter(|last| last.state.kinematic && !matches!(last.way, Way::Riding(_)));
        self.by_hand = held.map(|last| Kinematics::of(&last.state)).map(|latest| match self.by_hand {
            Some(known) if known[0] == latest => known,
            Some([before, _]) => [latest, before],
            None => [latest, latest.stopped()],
        });
    }

    /// How a held body goes on if its holder vanishes. The latest velocity alone may be that of a jump.
    pub fn dropped(&self) -> Option<Kinematics> {
        self.by_hand.map(|[latest, before]| Kinematics {
            linear: latest.linear.clamp_length_max(GROWTH * before.linear.length()),
            angular: latest.angular.clamp_length_max(GROWTH * before.angular.length()),
            ..latest
        })
    }
}

/// What a replica that has just been corrected has of velocity toward its target. One that a body of this peer's
/// has hit moves away from the target, and keeps all of that.
fn steering<E: Engine<Dim = D, Handle = H>, D: Dim, H: Copy>(
    binding: &Binding<D, H>,
    engine: &E,
) -> Option<Vec3> {
    let follower = binding.blend.as_ref().unwrap_or(&binding.follower);
    if binding.outcome != Some(CorrectionOutcome::Blend) || follower.history().is_some() {
        return None;
    }
    let body = Kinematics::of(&engine.state(binding.handle).filter(|state| !state.kinematic)?);
    let forecast = follower.forecast().and_then(|forecast| forecast.diagnostics());
    let owner = Kinematics::of(&forecast.map_or(binding.last?.state, |forecast| forecast.target));
    let toward = (lift_vector::<D>(follower.target()?.position) - body.position).try_normalize()?;
    Some(toward * (body.linear - owner.linear).dot(toward).max(0.0))
}
