//! The owner's entities, as all peers see them. Their states are kept by the format, in its own precision.
//!
//! Changes are stamped with the *round* in which they will first be sent. A peer that has acknowledged an
//! entity as of some round therefore lacks exactly what has a later stamp.

use std::collections::HashMap;

use super::apart::{Separable, choose_apart};
use super::attribute_set::AttributeSet;
use super::entity_fields::{EntityFields, Stamp};
use super::interest::Visibility;
use crate::state::fields::{Declaration, Schema, Stored};
use crate::state::{Attributes, EntityId, Field, InputTrail, Payload, Problem, Slots, StateError, Timestamp};

/// What every update reads of an entity.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Status {
    /// The rounds of its last change of any kind, and of its attributes.
    pub changed: u64,
    pub attributes_changed: u64,
    /// How many peers should have it.
    pub watchers: u32,
    pub priority: f32,
    pub visibility: Visibility,
    pub has_parent: bool,
    /// Whether one of the game's fields was ever set.
    pub has_fields: bool,
}

/// What most updates leave alone.
#[derive(Debug, Default)]
pub(crate) struct Details {
    pub name: String,
    pub attributes: Attributes,
    field_rounds: [u64; AttributeSet::COUNT],
    pub inputs: InputTrail,
    /// The round in which each of the earlier inputs was set.
    input_rounds: Vec<u64>,
    pub fields: Option<Box<EntityFields>>,
    /// The payloads that it would not fit a packet with.
    pub apart: AttributeSet,
}

/// All of an entity that takes space in a packet, besides its state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Description<'a> {
    /// The name of the peer that sends it.
    pub sender: &'a str,
    pub name: &'a str,
    pub attributes: &'a Attributes,
    pub inputs: &'a InputTrail,
    /// The most that the game's fields add.
    pub field_bytes: usize,
    /// The payloads that it only refers to.
    pub apart: AttributeSet,
}

impl Description<'_> {
    /// How much smaller it is for that.
    pub fn saving(&self) -> usize {
        let apart = Separable::ALL.into_iter().filter(|payload| self.apart.contains(payload.field()));
        apart.map(|payload| payload.saving(self.attributes)).sum()
    }
}

#[derive(Debug)]
pub(crate) struct World {
    /// The sender's name.
    pub name: String,
    pub ids: Slots,
    pub status: Vec<Status>,
    pub details: Vec<Details>,
    names: HashMap<String, u32>,
    /// The round that changes are now stamped with.
    pub round: u64,
    /// The entities that have changed in it.
    pub changed: Vec<u32>,
    /// The entities that changed in the round before, in order.
    pub last_changed: Vec<u32>,
    /// The entities that have come, gone, or changed their visibility or parent in this round.
    pub reclassified: Vec<u32>,
    pub is_hidden_by_default: bool,
    /// The payloads that every peer can be sent apart from their entity, and how many entities need that.
    pub separable: AttributeSet,
    pub large_entities: usize,
    /// The last round in which any input changed.
    pub input_round: Option<u64>,
    /// How many rounds back the peers' fields may lie, if the format codes against earlier ones.
    pub field_reach: Option<u64>,
    /// The latest capture time given in this round.
    pub captured_at: Option<Timestamp>,
}

impl Details {
    /// The attributes that a peer lacks if it has the entity as of a round.
    pub fn changed_after(&self, round: u64) -> AttributeSet {
        AttributeSet::from_fn(|field| self.field_rounds[field] > round)
    }

    /// The attributes for a peer whose format has the game's fields as keys of the data.
    #[inline]
    pub fn attributes_with_fields(&self, peer: Option<&str>) -> &Attributes {
        self.fields.as_ref().map_or(&self.attributes, |fields| fields.merged_for(peer, &self.attributes))
    }

    pub fn field_bytes(&self) -> usize {
        self.fields.as_ref().map_or(0, |fields| fields.size_bound)
    }

    pub fn describe<'a>(&'a self, sender: &'a str) -> Description<'a> {
        let Self { name, attributes, inputs, .. } = self;
        Description { sender, name, attributes, inputs, field_bytes: self.field_bytes(), apart: self.apart }
    }

    /// Earlier inputs are only insurance, so they give way to whatever has to fit.
    fn trim_inputs(&mut self, sender: &str, fits: impl Fn(Description) -> bool) {
        while !self.inputs.earlier.is_empty()
            && (self.inputs.earlier.len() > InputTrail::MAX_EARLIER || !fits(self.describe(sender)))
        {
            self.inputs.earlier.remove(0);
            self.input_rounds.remove(0);
        }
    }

    /// The round in which an attribute last changed.
    pub fn field_round(&self, field: usize) -> u64 {
        self.field_rounds[field]
    }

    /// The round in which the input last changed.
    pub fn input_round(&self) -> u64 {
        self.field_rounds[AttributeSet::INPUT]
    }

    /// How often the input had changed by the end of a round, as far as its earlier values are kept.
    pub fn input_count_at(&self, round: u64) -> u16 {
        let rounds = self.input_rounds.iter().copied().chain([self.input_round()]);
        self.inputs.count.wrapping_sub(rounds.filter(|&set| set > round).count() as u16)
    }

    /// The same, but without the latest input, which a new stream always tells of.
    pub fn input_count_before_latest(&self, round: u64) -> u16 {
        let count = self.input_count_at(round);
        count.wrapping_sub((count == self.inputs.count && self.input_round() > 0).into())
    }

    /// The inputs for a peer that has the entity as of a round, and is not to hear of the first `old`.
    pub fn inputs_for(&self, round: u64, old: u16) -> PeerInputs<'_> {
        let (count, earlier) = (self.inputs.count.wrapping_sub(old), &self.inputs.earlier);
        let mut known = self.input_rounds.partition_point(|&set| set <= round);
        if round == 0 {
            known = known.max(earlier.len().saturating_sub(usize::from(count).saturating_sub(1)));
        }
        PeerInputs { count, earlier: &earlier[known..] }
    }
}

/// An [`InputTrail`] as one peer is sent it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PeerInputs<'a> {
    pub count: u16,
    pub earlier: &'a [Option<Payload>],
}

impl World {
    pub fn new(name: &str, is_hidden_by_default: bool) -> Self {
        Self {
            name: name.to_owned(),
            ids: Slots::default(),
            status: Vec::new(),
            details: Vec::new(),
            names: HashMap::new(),
            round: 1,
            changed: Vec::new(),
            last_changed: Vec::new(),
            reclassified: Vec::new(),
            is_hidden_by_default,
            separable: AttributeSet::default(),
            large_entities: 0,
            input_round: None,
            field_reach: None,
            captured_at: None,
        }
    }

    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.names.get(name).map(|&index| self.ids.handle(index).into())
    }

    pub fn spawn(&mut self, name: &str) -> EntityId {
        debug_assert!(!self.names.contains_key(name));
        let id = EntityId::from(self.ids.insert());
        if id.index() == self.status.len() {
            self.status.push(Status::default());
            self.details.push(Details::default());
        }
        self.names.insert(name.to_owned(), id.index);
        let attributes = Attributes::new(&self.name);
        self.details[id.index()] = Details { name: name.to_owned(), attributes, ..Details::default() };
        let status = &mut self.status[id.index()];
        debug_assert_eq!(status.watchers, 0);
        *status = Status {
            changed: status.changed,
            attributes_changed: self.round,
            priority: 1.0,
            ..Status::default()
        };
        self.touch(id.index);
        self.reclassify(id.index);
        id
    }

    pub fn despawn(&mut self, index: u32) {
        self.large_entities -= usize::from(!self.details[index as usize].apart.is_empty());
        self.names.remove(&std::mem::take(&mut self.details[index as usize]).name);
        self.ids.remove(index);
        self.reclassify(index);
    }

    pub fn set_visibility(&mut self, index: u32, visibility: Visibility) {
        if std::mem::replace(&mut self.status[index as usize].visibility, visibility) != visibility {
            self.reclassify(index);
        }
    }

    fn reclassify(&mut self, index: u32) {
        // Without polls the list is never emptied, and must not grow with every spawn.
        if self.reclassified.len() > 2 * self.status.len() {
            self.reclassified.sort_unstable();
            self.reclassified.dedup();
        }
        self.reclassified.push(index);
    }

    /// Whether this round has anything for the peers to look at.
    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty() || !self.reclassified.is_empty()
    }

    /// Notes that an entity has a new state.
    #[inline(always)]
    pub fn note_capture(&mut self, index: u32, captured_at: Timestamp) {
        self.captured_at = Some(captured_at);
        self.touch(index);
    }

    #[inline(always)]
    fn touch(&mut self, index: u32) {
        if std::mem::replace(&mut self.status[index as usize].changed, self.round) != self.round {
            self.changed.push(index);
        }
    }

    /// Replaces an entity's attributes, unless `check_size` refuses the entity that they would make.
    pub fn set_attributes(
        &mut self,
        index: u32,
        attributes: &Attributes,
        check_size: impl Fn(Description) -> Result<(), (Field, Problem)>,
    ) -> Result<(), StateError> {
        let details = &mut self.details[index as usize];
        let fields = AttributeSet::between(&details.attributes, attributes);
        if fields.is_empty() {
            return Ok(());
        }
        let (sender, name) = (&*self.name, &*details.name);
        let count = details.inputs.count.wrapping_add(fields.contains(AttributeSet::INPUT).into());
        (attributes.check())
            .and_then(|()| {
                check_size(Description {
                    sender,
                    name,
                    attributes,
                    inputs: &InputTrail { count, earlier: Vec::new() },
                    field_bytes: details.field_bytes(),
                    apart: self.separable,
                })
            })
            .map_err(|fault| StateError::new(name, fault))?;

        if fields.contains(AttributeSet::INPUT) {
            self.input_round = Some(self.round);
            details.inputs.count = count;
            details.inputs.earlier.push(details.attributes.input.take());
            details.input_rounds.push(details.field_rounds[AttributeSet::INPUT]);
        }
        details.attributes.copy_from(attributes);
        if let Some(fields) = &mut details.fields {
            fields.note_attributes(attributes, Stamp { round: self.round, reach: self.field_reach });
        }
        for field in (0..AttributeSet::COUNT).filter(|&field| fields.contains(field)) {
            details.field_rounds[field] = self.round;
        }
        // A teleport is counted without a check of sizes, and moves no payload.
        if fields != AttributeSet::default().with(AttributeSet::TELEPORTS) {
            self.set_apart(index, |entity| check_size(entity).is_ok());
        }
        self.details[index as usize].trim_inputs(&self.name, |entity| check_size(entity).is_ok());
        let status = &mut self.status[index as usize];
        status.attributes_changed = self.round;
        status.has_parent = attributes.parent.is_some();
        if fields.contains(AttributeSet::PARENT) {
            self.reclassify(index);
        }
        self.touch(index);
        Ok(())
    }

    /// The game's fields of an entity. For one that has none, this reads only its status.
    #[inline(always)]
    pub fn fields(&self, index: u32) -> Option<&EntityFields> {
        if self.status[index as usize].has_fields {
            self.details[index as usize].fields.as_deref()
        } else {
            None
        }
    }

    /// Gives one of the game's fields another value, which the caller has checked.
    #[inline]
    pub fn put_field(&mut self, index: u32, schema: &Schema, field: &Declaration, value: Option<Stored>) {
        let Details { fields, attributes, .. } = &mut self.details[index as usize];
        let fields = fields.get_or_insert_with(|| Box::new(EntityFields::new(schema, attributes)));
        fields.put(field, value, Stamp { round: self.round, reach: self.field_reach });
        self.status[index as usize].has_fields = true;
        self.touch(index);
    }

    /// Notes the most that an entity's fields now add to it, and drops the earlier inputs that no longer fit.
    pub fn set_field_bytes(&mut self, index: u32, bytes: usize, fits: impl Fn(Description) -> bool) {
        if let Some(fields) = &mut self.details[index as usize].fields {
            fields.size_bound = bytes;
        }
        self.fit(index, fits);
    }

    fn fit(&mut self, index: u32, fits: impl Fn(Description) -> bool) {
        self.set_apart(index, &fits);
        self.details[index as usize].trim_inputs(&self.name, fits);
    }

    /// Decides which of an entity's payloads have to travel apart for it to fit a packet.
    fn set_apart(&mut self, index: u32, fits: impl Fn(Description) -> bool) {
        if self.separable.is_empty() {
            return;
        }
        let details = &mut self.details[index as usize];
        let bare = Description { inputs: &InputTrail::default(), ..details.describe(&self.name) };
        let apart = choose_apart(&details.attributes, |apart| fits(Description { apart, ..bare }));
        self.large_entities += usize::from(!apart.is_empty());
        self.large_entities -= usize::from(!std::mem::replace(&mut details.apart, apart).is_empty());
    }

    /// Has an entity sent again in this round, so that a state which is set in it counts even if it is the same.
    pub fn resend(&mut self, index: u32) {
        self.status[index as usize].attributes_changed = self.round;
        self.touch(index);
    }

    /// Raises an entity's teleport counter, whose size was checked when the teleport was marked.
    pub fn count_teleport(&mut self, index: u32) {
        let mut attributes = self.details[index as usize].attributes.clone();
        attributes.teleports = attributes.teleports.wrapping_add(1);
        let counted = self.set_attributes(index, &attributes, |_| Ok(()));
        debug_assert!(counted.is_ok(), "the other attributes were valid before");
    }

    /// Makes every entity fit packets of another size.
    pub fn refit(&mut self, fits: impl Fn(Description) -> bool) {
        (0..self.details.len() as u32).for_each(|index| self.fit(index, &fits));
    }

    /// The newest round that peers can be sent.
    pub fn closed_round(&self) -> u64 {
        self.round - 1
    }

    /// Status later changes with the next round. A round without changes stays open, because acks count
    /// for only so many rounds, which a caller that polls in a busy loop must not use up.
    pub fn close_round(&mut self) {
        self.reclassified.clear();
        if !self.changed.is_empty() {
            self.round += 1;
            self.last_changed.clear();
            self.last_changed.append(&mut self.changed);
            self.last_changed.sort_unstable();
        }
    }
}
