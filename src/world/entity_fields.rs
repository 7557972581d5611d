//! The game's fields of one of the sender's entities, and what each peer may see of them.

use std::sync::{Arc, OnceLock};

use crate::state::Attributes;
use crate::state::fields::{Declaration, FieldSet, Row, Schema, Stored, Values, merge_data};

#[derive(Debug)]
pub(crate) struct EntityFields {
    schema: Schema,
    values: Values,
    /// The most that they add to the entity in a packet.
    pub(super) size_bound: usize,
    /// The entity's holder, if the schema has fields for the holder only.
    holder: Option<Arc<str>>,
    /// The rounds of the last change that the holder has to hear of, and of the last that every peer has to.
    changed: u64,
    changed_for_all: u64,
    /// The attributes with the fields in their data, for the holder and for the others. They are made when a
    /// format without fields of its own first asks, so version 2 never pays for them.
    merged_for_holder: OnceLock<Box<Attributes>>,
    merged_for_others: OnceLock<Box<Attributes>>,
}

impl EntityFields {
    pub(super) fn new(schema: &Schema, attributes: &Attributes) -> Self {
        let holder = attributes.holder.as_deref().filter(|_| !schema.holder_only().is_empty());
        Self {
            schema: schema.clone(),
            values: Values::new(schema),
            size_bound: 0,
            holder: holder.map(Arc::from),
            changed: 0,
            changed_for_all: 0,
            merged_for_holder: OnceLock::new(),
            merged_for_others: OnceLock::new(),
        }
    }

    /// All of them, as the sender sees them.
    #[inline]
    pub fn row(&self) -> Row<'_> {
        self.values.row()
    }

    #[inline]
    fn is_holder(&self, peer: Option<&str>) -> bool {
        self.holder.is_some() && self.holder.as_deref() == peer
    }

    /// Those that the peer of this name may see.
    #[inline]
    pub fn row_for(&self, peer: Option<&str>) -> Row<'_> {
        self.row().hiding(if self.is_holder(peer) { FieldSet::default() } else { self.schema.holder_only() })
    }

    /// The round of the last change of any.
    pub fn changed(&self) -> u64 {
        self.changed
    }

    /// The round of the last change that a peer has to hear of.
    #[inline]
    pub fn changed_for(&self, peer: Option<&str>) -> u64 {
        if self.is_holder(peer) { self.changed } else { self.changed_for_all }
    }

    /// The entity's attributes, with the fields that a peer may see as keys of their data.
    pub(super) fn merged_for(&self, peer: Option<&str>, attributes: &Attributes) -> &Attributes {
        let merged = if self.is_holder(peer) { &self.merged_for_holder } else { &self.merged_for_others };
        merged.get_or_init(|| {
            let data = merge_data(&self.schema, self.row_for(peer), attributes.data.as_ref());
            let data = data.expect("the data was checked against the fields");
            Box::new(Attributes { data, ..attributes.clone() })
        })
    }

    #[inline]
    pub(super) fn put(&mut self, field: &Declaration, value: Option<Stored>, round: u64) {
        self.note_change(round, !field.is_holder_only());
        self.values.put(field, value);
    }

    pub(super) fn note_attributes(&mut self, attributes: &Attributes, round: u64) {
        self.forget_merged();
        let holder = attributes.holder.as_deref();
        if !self.schema.holder_only().is_empty() && self.holder.as_deref() != holder {
            self.note_change(round, true);
            self.holder = holder.map(Arc::from);
        }
    }

    #[inline]
    fn note_change(&mut self, round: u64, is_for_all: bool) {
        self.forget_merged();
        self.changed = round;
        if is_for_all {
            self.changed_for_all = round;
        }
    }

    #[inline]
    fn forget_merged(&mut self) {
        self.merged_for_holder.take();
        self.merged_for_others.take();
    }
}
