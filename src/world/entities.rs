//! The owner's entities, as all peers see them. Their states are kept by the format, in its own precision.
//!
//! Changes are stamped with the *round* in which they will first be sent. A peer that has acknowledged an
//! entity as of some round therefore lacks exactly what has a later stamp.

use std::collections::HashMap;

use super::attribute_set::AttributeSet;
use crate::state::{Attributes, EntityId, Field, InputTrail, Payload, Problem, Slots, StateError, Timestamp};

/// The rounds of an entity's last changes, which every update reads.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stamps {
    /// Of any kind.
    pub changed: u64,
    pub attributes_changed: u64,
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
    pub priority: f32,
}

/// All of an entity that takes space in a packet, besides its state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Description<'a> {
    /// The name of the peer that sends it.
    pub sender: &'a str,
    pub name: &'a str,
    pub attributes: &'a Attributes,
    pub inputs: &'a InputTrail,
}

#[derive(Debug)]
pub(crate) struct World {
    /// The sender's name.
    pub name: String,
    pub ids: Slots,
    pub stamps: Vec<Stamps>,
    pub details: Vec<Details>,
    names: HashMap<String, u32>,
    /// The round that changes are now stamped with.
    pub round: u64,
    /// The entities that have changed in it.
    pub changed: Vec<u32>,
    /// The entities that changed in the round before, in order.
    pub last_changed: Vec<u32>,
    /// The latest capture time given in this round.
    pub captured_at: Option<Timestamp>,
}

impl Details {
    /// The attributes that a peer lacks if it has the entity as of a round.
    pub fn changed_after(&self, round: u64) -> AttributeSet {
        AttributeSet::from_fn(|field| self.field_rounds[field] > round)
    }

    /// The earlier inputs that a peer has not had as of a round.
    pub fn inputs_after(&self, round: u64) -> &[Option<Payload>] {
        let known =
            if round == 0 { usize::MAX } else { self.input_rounds.partition_point(|&set| set <= round) };
        self.inputs.earlier.get(known..).unwrap_or_default()
    }
}

impl World {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ids: Slots::default(),
            stamps: Vec::new(),
            details: Vec::new(),
            names: HashMap::new(),
            round: 1,
            changed: Vec::new(),
            last_changed: Vec::new(),
            captured_at: None,
        }
    }

    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.names.get(name).map(|&index| self.ids.handle(index).into())
    }

    pub fn spawn(&mut self, name: &str) -> EntityId {
        debug_assert!(!self.names.contains_key(name));
        let id = EntityId::from(self.ids.insert());
        if id.index() == self.stamps.len() {
            self.stamps.push(Stamps::default());
            self.details.push(Details::default());
        }
        self.names.insert(name.to_owned(), id.index);
        let attributes = Attributes::new(&self.name);
        self.details[id.index()] =
            Details { name: name.to_owned(), attributes, priority: 1.0, ..Details::default() };
        self.stamps[id.index()].attributes_changed = self.round;
        self.touch(id.index);
        id
    }

    pub fn despawn(&mut self, index: u32) {
        self.names.remove(&std::mem::take(&mut self.details[index as usize]).name);
        self.ids.remove(index);
    }

    /// Notes that an entity has a new state.
    #[inline(always)]
    pub fn note_capture(&mut self, index: u32, captured_at: Timestamp) {
        self.captured_at = Some(captured_at);
        self.touch(index);
    }

    #[inline(always)]
    fn touch(&mut self, index: u32) {
        if std::mem::replace(&mut self.stamps[index as usize].changed, self.round) != self.round {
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
        let check_with = |inputs: &InputTrail| check_size(Description { sender, name, attributes, inputs });
        let count = details.inputs.count.wrapping_add(fields.contains(AttributeSet::INPUT).into());
        (attributes.check())
            .and_then(|()| check_with(&InputTrail { count, earlier: Vec::new() }))
            .map_err(|fault| StateError::new(name, fault))?;

        if fields.contains(AttributeSet::INPUT) {
            details.inputs.count = count;
            details.inputs.earlier.push(details.attributes.input.take());
            details.input_rounds.push(details.field_rounds[AttributeSet::INPUT]);
        }
        // Earlier inputs are only insurance, so they give way to whatever has to fit.
        while !details.inputs.earlier.is_empty()
            && (details.inputs.earlier.len() > InputTrail::MAX_EARLIER
                || check_with(&details.inputs).is_err())
        {
            details.inputs.earlier.remove(0);
            details.input_rounds.remove(0);
        }
        details.attributes.copy_from(attributes);
        for field in (0..AttributeSet::COUNT).filter(|&field| fields.contains(field)) {
            details.field_rounds[field] = self.round;
        }
        self.stamps[index as usize].attributes_changed = self.round;
        self.touch(index);
        Ok(())
    }

    /// The newest round that peers can be sent.
    pub fn closed_round(&self) -> u64 {
        self.round - 1
    }

    /// Stamps later changes with the next round. A round without changes stays open, because acks count
    /// for only so many rounds, which a caller that polls in a busy loop must not use up.
    pub fn close_round(&mut self) {
        if !self.changed.is_empty() {
            self.round += 1;
            self.last_changed.clear();
            self.last_changed.append(&mut self.changed);
            self.last_changed.sort_unstable();
        }
    }
}
