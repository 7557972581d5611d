//! Which of this peer's own bodies are attached to which entity.

use rustc_hash::FxHashMap;

use super::draw::MAX_ANCESTORS;
use crate::state::EntityId;

/// Each carrier's passengers on this tick.
#[derive(Debug, Default)]
pub(super) struct Passengers(FxHashMap<EntityId, Vec<EntityId>>);

impl Passengers {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add(&mut self, passenger: EntityId, carrier: EntityId) {
        self.0.entry(carrier).or_default().push(passenger);
    }

    pub fn has_any(&self, carrier: EntityId) -> bool {
        self.0.contains_key(&carrier)
    }

    /// Each passenger, and then its carrier.
    pub fn with_carriers(&self) -> impl Iterator<Item = (EntityId, EntityId)> {
        self.0.iter().flat_map(|(&carrier, passengers)| passengers.iter().map(move |&id| (id, carrier)))
    }

    /// A carrier's passengers, theirs, and so on.
    pub fn aboard(&self, carrier: EntityId) -> Vec<EntityId> {
        let on = |id: &EntityId| self.0.get(id).into_iter().flatten().copied();
        let next = |level: &Vec<EntityId>| (!level.is_empty()).then(|| level.iter().flat_map(on).collect());
        std::iter::successors(Some(on(&carrier).collect()), next).take(MAX_ANCESTORS).flatten().collect()
    }
}
