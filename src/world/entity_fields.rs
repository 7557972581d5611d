//! The game's fields of one of the sender's entities, and what each peer may see of them.

use std::sync::{Arc, OnceLock};

use crate::state::Attributes;
use crate::state::fields::{Declaration, FieldSet, Row, Rows, Schema, Stored, Values, merge_data};

/// The most earlier versions that are kept, and how many of them make way at once.
const MAX_VERSIONS: usize = 32;
const DROPPED_VERSIONS: usize = 4;

/// The round that a change is stamped with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    pub round: u64,
    /// How many rounds back a peer's baselines may lie, if the format builds on earlier fields.
    pub reach: Option<u64>,
}

#[derive(Debug)]
struct Version {
    since: u64,
    holder: Option<Arc<str>>,
}

#[derive(Debug)]
pub(crate) struct EntityFields {
    schema: Schema,
    values: Values,
    /// What they were before, oldest first.
    earlier: Rows<Version>,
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
            earlier: Rows::new(schema),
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
        self.row().hiding(self.hidden(self.is_holder(peer)))
    }

    /// Those that it saw at the end of a round before the last change; none if that is no longer known.
    #[inline]
    pub fn row_as_of(&self, round: u64, peer: Option<&str>) -> Row<'_> {
        debug_assert!(round < self.changed);
        let versions = self.earlier.labels();
        versions.iter().rposition(|version| version.since <= round).map_or(Row::default(), |place| {
            let was_holder = peer.is_some() && versions[place].holder.as_deref() == peer;
            self.earlier.row(place).hiding(self.hidden(was_holder))
        })
    }

    #[inline]
    fn hidden(&self, is_holder: bool) -> FieldSet {
        if is_holder { FieldSet::default() } else { self.schema.holder_only() }
    }

    #[inline]
    pub fn size_bound(&self) -> usize {
        self.size_bound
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
    pub(super) fn put(&mut self, field: &Declaration, value: Option<Stored>, stamp: Stamp) {
        self.note_change(stamp, !field.is_holder_only());
        self.values.put(field, value);
    }

    pub(super) fn note_attributes(&mut self, attributes: &Attributes, stamp: Stamp) {
        self.forget_merged();
        let holder = attributes.holder.as_deref();
        if !self.schema.holder_only().is_empty() && self.holder.as_deref() != holder {
            self.note_change(stamp, true);
            self.holder = holder.map(Arc::from);
        }
    }

    #[inline]
    fn note_change(&mut self, Stamp { round, reach }: Stamp, is_for_all: bool) {
        if let Some(reach) = reach.filter(|_| (1..round).contains(&self.changed)) {
            self.keep_version(round.saturating_sub(reach));
        }
        self.forget_merged();
        self.changed = round;
        if is_for_all {
            self.changed_for_all = round;
        }
    }

    fn keep_version(&mut self, oldest_round: u64) {
        if self.earlier.is_full() {
            let passed = self.earlier.labels().partition_point(|version| version.since <= oldest_round);
            let excess = if self.earlier.len() >= MAX_VERSIONS { DROPPED_VERSIONS } else { 0 };
            self.earlier.remove(0..passed.saturating_sub(1).max(excess));
        }
        self.earlier.push(Version { since: self.changed, holder: self.holder.clone() }, self.values.row());
    }

    #[inline]
    fn forget_merged(&mut self) {
        self.merged_for_holder.take();
        self.merged_for_others.take();
    }
}
