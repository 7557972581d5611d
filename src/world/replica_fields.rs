//! The game's fields of one replica.

use crate::state::Payload;
use crate::state::fields::{Schema, Timeline};

#[derive(Debug)]
pub(crate) struct ReplicaFields {
    pub timeline: Timeline,
    /// The data that they were last read from, if they come as its keys, and its other keys. JSON repeats
    /// it in every item.
    pub(super) source: Option<Payload>,
    pub(super) rest: Option<Payload>,
}

impl ReplicaFields {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { timeline: Timeline::new(schema.clone()), source: None, rest: None }
    }

    pub(super) fn bytes_held(&self) -> usize {
        self.timeline.bytes_held() + self.source.as_ref().map_or(0, |source| source.as_bytes().len())
    }
}
