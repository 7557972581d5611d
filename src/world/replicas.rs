//! The latest that is known of each entity, whichever format brought it.

use std::collections::HashMap;
use std::time::Duration;

use super::event::{Event, RemovalReason};
use super::replica_fields::ReplicaFields;
use crate::state::fields::{FieldError, FieldFault, Row, Schema, Values, split_data};
use crate::state::{
    Attributes, CorrectionTuning, EntityId, InputTrail, NetState, Slots, Timestamp, grow_slowly,
};

/// How long a replica is still corrected after it has come to rest, in seconds of ticks.
const SETTLING: f32 = 2.0;

/// A state as a packet brought it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Snapshot {
    pub state: NetState,
    pub captured_at: Timestamp,
    pub received_at: Timestamp,
    pub sequence: u64,
}

#[derive(Debug)]
pub(crate) struct Replica {
    pub id: EntityId,
    pub state: NetState,
    pub captured_at: Timestamp,
    pub received_at: Timestamp,
    pub sequence: u64,
    pub snap: bool,
    /// Whether it is in the list of active replicas, and the seconds of ticks since it was last disturbed.
    is_active: bool,
    calm_for: f32,
    pub last_tick: LastTick,
    /// What most updates leave alone is kept out of their way.
    pub details: Box<Details>,
}

/// What the last tick saw of a replica's snapshot, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LastTick {
    pub age: f32,
    /// The time between that snapshot and the one before.
    pub interval: f32,
    pub was_moving: bool,
}

#[derive(Debug)]
pub(crate) struct Details {
    pub name: String,
    pub incarnation: u8,
    pub attributes: Attributes,
    input_count: Option<u16>,
    pub tuning: Option<CorrectionTuning>,
    pub fields: Option<Box<ReplicaFields>>,
}

impl Details {
    fn field_bytes(&self) -> usize {
        self.fields.as_ref().map_or(0, |fields| fields.bytes_held())
    }
}

impl Replica {
    /// The memory of a replica of this name, without its attributes.
    pub fn bytes_for(name: &str) -> usize {
        const NAME_ENTRY: usize = 2 * size_of::<(String, EntityId)>();
        size_of::<Self>() + size_of::<Details>() + NAME_ENTRY + 2 * name.len()
    }

    /// Its memory without the game's fields, which an update that replaces all else may keep.
    pub fn bytes(&self) -> usize {
        Self::bytes_for(&self.details.name) + attribute_bytes(&self.details.attributes)
    }

    #[inline(always)]
    fn activate(&mut self, active: &mut Vec<u32>) {
        self.calm_for = 0.0;
        if !std::mem::replace(&mut self.is_active, true) {
            active.push(self.id.index);
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Replicas {
    pub slots: Vec<Option<Replica>>,
    ids: Slots,
    names: HashMap<String, EntityId>,
    /// The slots of the replicas that may need correcting.
    active: Vec<u32>,
    bytes: usize,
    /// Whether a replica that is removed only loses its name, and stays until it is [released](Self::release).
    pub keeps_removed: bool,
    /// How many have ever been released.
    pub removals: u64,
    /// What the last packet did.
    pub events: Vec<Event>,
    pub updated: Vec<EntityId>,
    pub refused_fields: Vec<FieldError>,
    /// The game's fields as this end declares them, and as the stream does if this end does not.
    pub declared_schema: Option<Schema>,
    pub adopted_schema: Option<Schema>,
    /// Where fields are read from data, kept so that they allocate nothing.
    field_draft: Values,
}

impl Replicas {
    pub fn new(declared_schema: Option<Schema>) -> Self {
        Self { declared_schema, ..Self::default() }
    }

    pub fn schema(&self) -> Option<&Schema> {
        self.declared_schema.as_ref().or(self.adopted_schema.as_ref())
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn bytes_held(&self) -> usize {
        self.bytes
    }

    #[inline(always)]
    pub fn get(&self, id: EntityId) -> Option<&Replica> {
        self.slots.get(id.index())?.as_ref().filter(|replica| replica.id == id)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut Replica> {
        self.slots.get_mut(id.index())?.as_mut().filter(|replica| replica.id == id)
    }

    pub fn find(&self, name: &str) -> Option<&Replica> {
        self.get(*self.names.get(name)?)
    }

    /// Adds an entity, in place of any other of its name.
    pub fn spawn(&mut self, name: String, incarnation: u8) -> EntityId {
        if let Some(&other) = self.names.get(&name) {
            self.remove(other, RemovalReason::Despawned);
        }
        let id = self.insert(name.clone(), incarnation);
        self.names.insert(name, id);
        self.events.push(Event::Spawned(id));
        id
    }

    /// Adds a replica that cannot be found by its name.
    pub fn insert(&mut self, name: String, incarnation: u8) -> EntityId {
        let id = EntityId::from(self.ids.insert());
        if id.index() == self.slots.len() {
            grow_slowly(&mut self.slots);
            self.slots.push(None);
        }
        self.bytes += Replica::bytes_for(&name);
        let details = Details {
            name,
            incarnation,
            attributes: Attributes::default(),
            input_count: None,
            tuning: None,
            fields: None,
        };
        let (state, time) = (NetState::Empty, Timestamp::ZERO);
        let details = Box::new(details);
        self.slots[id.index()] = Some(Replica {
            id,
            state,
            captured_at: time,
            received_at: time,
            sequence: 0,
            snap: true,
            is_active: false,
            calm_for: 0.0,
            last_tick: LastTick::default(),
            details,
        });
        id
    }

    pub fn remove(&mut self, id: EntityId, reason: RemovalReason) {
        let replica = self.slots.get(id.index()).and_then(Option::as_ref);
        let is_named = |name: &&String| self.names.get(*name) == Some(&id);
        let name = replica.map(|replica| &replica.details.name).filter(is_named);
        if let Some((name, _)) = name.and_then(|name| self.names.remove_entry(name)) {
            self.events.push(Event::Removed { id, name, reason });
            if !self.keeps_removed {
                self.release(id);
            }
        }
    }

    /// Frees a replica that has been removed.
    pub fn release(&mut self, id: EntityId) {
        let slot = self.slots.get_mut(id.index());
        if let Some(replica) = slot.and_then(|slot| slot.take_if(|replica| replica.id == id)) {
            debug_assert_ne!(self.names.get(&replica.details.name), Some(&id));
            self.ids.remove(id.index);
            self.bytes -= replica.bytes() + replica.details.field_bytes();
            self.removals += 1;
        }
        // Only a caller that ticks the active replicas empties their list.
        if self.active.len() > 2 * self.ids.len() + 64 {
            self.sort_active();
            self.names.shrink_to(2 * self.names.len());
        }
    }

    pub fn restart(&mut self) {
        self.events.push(Event::Restarted);
        for index in 0..self.slots.len() {
            if let Some(id) = self.slots[index].as_ref().map(|replica| replica.id) {
                self.remove(id, RemovalReason::Restarted);
            }
        }
    }

    #[inline(always)]
    pub fn set_state(&mut self, id: EntityId, snapshot: Snapshot) {
        if let Some(replica) = self.slots[id.index()].as_mut().filter(|replica| replica.id == id) {
            replica.activate(&mut self.active);
            // The first real state is a first sight, even if the entity was known without one.
            replica.snap |= matches!(replica.state, NetState::Empty);
            replica.state = snapshot.state;
            replica.captured_at = snapshot.captured_at;
            replica.received_at = snapshot.received_at;
            replica.sequence = snapshot.sequence;
            self.updated.push(id);
        }
    }

    /// Changes an entity's attributes, and notes a teleport or new inputs. `inputs` came with the input.
    pub fn edit(&mut self, id: EntityId, inputs: Inputs, change: impl FnOnce(&mut Attributes)) {
        let Some(replica) = self.slots[id.index()].as_mut().filter(|replica| replica.id == id) else {
            return;
        };
        let details = &mut *replica.details;
        let (teleports, before) = (details.attributes.teleports, details.attributes.input.clone());
        self.bytes -= attribute_bytes(&details.attributes);
        change(&mut details.attributes);
        self.bytes += attribute_bytes(&details.attributes);
        replica.snap |= details.attributes.teleports != teleports;

        let latest = &details.attributes.input;
        let (count, earlier) = match inputs {
            Inputs::Unchanged => (details.input_count.unwrap_or(0), &[][..]),
            Inputs::Counted(trail) | Inputs::MaybeCounted(trail) => (trail.count, &trail.earlier[..]),
        };
        let new = match details.input_count.replace(count) {
            Some(known) => usize::from(count.wrapping_sub(known)),
            // A count of zero says that the input is older than this peer's sight of the entity.
            None if count == 0 && matches!(inputs, Inputs::Counted(_)) => return,
            None if earlier.is_empty() => 0,
            None => earlier.len() + 1,
        };
        let missed = &earlier[earlier.len().saturating_sub(new.saturating_sub(1))..];
        let latest = Some(latest).filter(|latest| new > 0 || **latest != before);
        self.events
            .extend(missed.iter().chain(latest).map(|input| Event::Input { id, input: input.clone() }));
    }

    /// Gives an entity the fields that it had at a time on the sender's clock.
    pub fn set_fields(&mut self, id: EntityId, schema: &Schema, time: Timestamp, row: Row) {
        let Some(replica) = self.slots[id.index()].as_mut().filter(|replica| replica.id == id) else {
            return;
        };
        let details = &mut *replica.details;
        if details.fields.is_none() && row.set.is_empty() {
            return;
        }
        self.bytes -= details.field_bytes();
        let fields = details.fields.get_or_insert_with(|| Box::new(ReplicaFields::new(schema)));
        let changed = fields.timeline.record(time, row);
        self.bytes += details.field_bytes();
        if !changed.is_empty() {
            self.events.push(Event::Fields { id, changed });
        }
    }

    /// Takes the declared fields out of data that has just been replaced, by a format that has them as its keys.
    #[inline]
    pub fn lift_fields(&mut self, id: EntityId, time: Timestamp) {
        if let Some(schema) = self.declared_schema.take() {
            self.split_fields(id, &schema, time);
            self.declared_schema = Some(schema);
        }
    }

    fn split_fields(&mut self, id: EntityId, schema: &Schema, time: Timestamp) {
        let Some(replica) = self.slots[id.index()].as_ref().filter(|replica| replica.id == id) else {
            return;
        };
        let Details { name, attributes, fields, .. } = &*replica.details;
        let source = attributes.data.clone();
        let rest = match fields {
            None if source.is_none() => return,
            Some(fields) if fields.source == source => fields.rest.clone(),
            _ => {
                let mut draft = std::mem::take(&mut self.field_draft);
                draft.reset(schema, fields.as_ref().map_or(Row::default(), |it| it.timeline.latest()));
                let refuse = |fault: FieldFault| self.refused_fields.push(fault.of(name));
                let rest = split_data(schema, source.as_ref(), &mut draft, refuse);
                self.set_fields(id, schema, time, draft.row());
                self.field_draft = draft;
                rest
            }
        };
        let Some(replica) = &mut self.slots[id.index()] else { return };
        self.bytes -= replica.bytes() + replica.details.field_bytes();
        if let Some(fields) = &mut replica.details.fields {
            (fields.source, fields.rest) = (source, rest.clone());
        }
        replica.details.attributes.data = rest;
        self.bytes += replica.bytes() + replica.details.field_bytes();
    }

    /// Has a replica corrected for a while, although it is at rest. Returns whether it exists.
    pub fn activate(&mut self, id: EntityId) -> bool {
        let replica =
            self.slots.get_mut(id.index()).and_then(Option::as_mut).filter(|replica| replica.id == id);
        replica.map(|replica| replica.activate(&mut self.active)).is_some()
    }

    /// The replicas that the next [`tick_active`](Self::tick_active) will list, in any order and perhaps twice.
    pub fn active(&self) -> impl Iterator<Item = &Replica> {
        self.active.iter().filter_map(|&index| self.slots[index as usize].as_ref()).filter(|it| it.is_active)
    }

    pub fn is_active(&self, id: EntityId) -> bool {
        self.get(id).is_some_and(|replica| replica.is_active)
    }

    fn sort_active(&mut self) {
        self.active
            .retain(|&index| self.slots[index as usize].as_ref().is_some_and(|replica| replica.is_active));
        self.active.sort_unstable();
        self.active.dedup();
    }

    /// The replicas that may need correcting in a tick of length `dt`, in the order of their slots.
    pub fn tick_active(&mut self, dt: Duration) -> impl Iterator<Item = &mut Replica> {
        self.sort_active();
        let (mut slots, mut next) = (self.slots.iter_mut(), 0);
        self.active.iter().filter_map(move |&index| {
            let replica = slots.nth((index - std::mem::replace(&mut next, index + 1)) as usize)?.as_mut()?;
            let is_calm = replica.state.is_at_rest() && replica.details.attributes.input.is_none();
            replica.calm_for = if is_calm { replica.calm_for + dt.as_secs_f32() } else { 0.0 };
            replica.is_active = replica.calm_for < SETTLING;
            Some(replica)
        })
    }
}

/// What an update says of its entity's inputs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Inputs<'a> {
    Unchanged,
    Counted(&'a InputTrail),
    /// From a peer that may change its input without counting.
    MaybeCounted(&'a InputTrail),
}

/// The memory that attributes hold on the heap.
pub(crate) fn attribute_bytes(attributes: &Attributes) -> usize {
    /// What it takes to share a payload's bytes.
    const PAYLOAD_OVERHEAD: usize = 48;
    let Attributes { owner, holder, parent, data, input, description, room, .. } = attributes;
    let names = [holder, parent].into_iter().flatten().chain([owner]).map(String::len);
    let payloads = [data, input, description, room].into_iter().flatten();
    names.chain(payloads.map(|payload| payload.as_bytes().len() + PAYLOAD_OVERHEAD)).sum()
}
