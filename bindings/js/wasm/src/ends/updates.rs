use snapwire::{EntityId, NetState, NetworkApplyContext};
use wasm_bindgen::prelude::*;

use crate::convert::rows::{self, Row};

pub struct Update {
    pub id: EntityId,
    pub state: NetState,
    pub context: NetworkApplyContext,
}

/// One tick's states and contexts. They stay here, as a context has more in it than can be read from it.
#[wasm_bindgen]
pub struct Updates(Vec<Update>);

#[wasm_bindgen]
impl Updates {
    pub fn publish(&self) -> usize {
        rows::publish(self.0.iter().map(|Update { id, state, context }| {
            let age = context.age.as_secs_f64() * 1000.0;
            Row::of_state(state).with_id(*id).with_time(age).with_snap(context.snap)
        }))
    }
}

impl Updates {
    pub fn get(&self, index: usize) -> Option<&Update> {
        self.0.get(index)
    }
}

impl FromIterator<Update> for Updates {
    fn from_iter<I: IntoIterator<Item = Update>>(updates: I) -> Self {
        Self(Vec::from_iter(updates))
    }
}
