//! Puts replicas to sleep, in a way that also suits engines in which a whole island sleeps at once.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::binding::Binding;
use super::engine::Engine;
use crate::correct::CorrectionOutcome;
use crate::state::EntityId;

/// Carries out what the correctors asked for, unless it would freeze a body that should move.
pub(super) fn settle<E: Engine>(
    bindings: &mut BTreeMap<EntityId, Binding<E::Dim, E::Handle>>,
    ids: &FxHashMap<E::Handle, EntityId>,
    active: &[EntityId],
    engine: &mut E,
    is_shared: bool,
) {
    let mut may_sleep = FxHashMap::default();
    for id in active {
        let Some(binding) = bindings.get_mut(id).filter(|binding| binding.wants_sleep) else { continue };
        binding.wants_sleep = false;
        let handle = binding.handle;
        let rests = |other: E::Handle| match ids.get(&other).and_then(|id| bindings.get(id)?.last) {
            _ if other == handle => true,
            // A replica that has yet to reach its place must not be stopped either.
            Some(last) => {
                let outcome = bindings.get(&last.id).and_then(|binding| binding.outcome);
                last.state.asleep && outcome != Some(CorrectionOutcome::Blend)
            }
            None => engine.is_ready_to_sleep(other) || engine.state(other).is_none_or(|state| state.asleep),
        };
        let verdict = may_sleep.get(&handle).copied().unwrap_or_else(|| {
            let verdict = engine.island(handle).all(rests);
            may_sleep.extend(engine.island(handle).map(|other| (other, verdict)));
            verdict
        });
        if verdict {
            let was_asleep = engine.edit(handle, |body| {
                let was_asleep = body.is_asleep();
                body.sleep();
                was_asleep
            });
            if is_shared && was_asleep == Some(false) {
                engine.relax_sleep(handle);
            }
        }
    }
}
