//! The game's own fields of an entity in a room.

use crate::state::Timestamp;
use crate::state::fields::{FieldSet, Fields, Playback, Row, Schema, Timeline};

/// It takes no memory beyond a pointer until a field is set.
#[derive(Debug, Default)]
pub struct EntryFields(Option<Box<Kept>>);

#[derive(Debug)]
struct Kept {
    /// On this peer's clock, so that playback goes on across a handover.
    timeline: Timeline,
    playback: Option<Playback>,
    /// Those that have changed since the application was last told.
    unannounced: FieldSet,
}

impl EntryFields {
    pub fn read(&self) -> Fields<'_> {
        self.0.as_ref().map_or(Fields::default(), |kept| Fields::replicated(&kept.timeline, kept.playback))
    }

    pub fn row(&self) -> Row<'_> {
        self.read().row
    }

    /// Takes values that this peer has set. Returns the fields that changed.
    pub fn set(&mut self, schema: &Schema, time: Timestamp, row: Row) -> FieldSet {
        if self.0.is_none() && row.set.is_empty() {
            return FieldSet::default();
        }
        let fresh = || {
            let timeline = Timeline::new(schema.clone());
            Box::new(Kept { timeline, playback: None, unannounced: FieldSet::default() })
        };
        self.0.get_or_insert_with(fresh).timeline.record(time, row)
    }

    /// Takes values from another peer or a save. Returns whether the application has to be told.
    pub fn learn(&mut self, schema: &Schema, time: Timestamp, row: Row) -> bool {
        let changed = self.set(schema, time, row);
        if let Some(kept) = &mut self.0 {
            kept.unannounced = kept.unannounced.union(changed);
        }
        !changed.is_empty()
    }

    pub fn take_unannounced(&mut self) -> FieldSet {
        self.0.as_mut().map(|kept| std::mem::take(&mut kept.unannounced)).unwrap_or_default()
    }

    pub fn set_playback(&mut self, playback: Option<Playback>) {
        if let Some(kept) = &mut self.0 {
            kept.playback = playback;
        }
    }
}
