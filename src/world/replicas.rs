//! The latest that is known of each entity, whichever format brought it.

use std::collections::HashMap;

use super::event::Event;
use crate::state::{
    Attributes, CorrectionTuning, EntityId, InputTrail, NetState, Slots, Timestamp, grow_slowly,
};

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
    /// What most updates leave alone is kept out of their way.
    pub details: Box<Details>,
}

#[derive(Debug)]
pub(crate) struct Details {
    pub name: String,
    pub incarnation: u8,
    pub attributes: Attributes,
    input_count: Option<u16>,
    pub tuning: Option<CorrectionTuning>,
}

#[derive(Debug, Default)]
pub(crate) struct Replicas {
    pub slots: Vec<Option<Replica>>,
    ids: Slots,
    names: HashMap<String, EntityId>,
    /// What the last packet did.
    pub events: Vec<Event>,
    pub updated: Vec<EntityId>,
}

impl Replicas {
    pub fn len(&self) -> usize {
        self.names.len()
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
            self.remove(other);
        }
        let id = EntityId::from(self.ids.insert());
        if id.index() == self.slots.len() {
            grow_slowly(&mut self.slots);
            self.slots.push(None);
        }
        self.names.insert(name.clone(), id);
        let details =
            Details { name, incarnation, attributes: Attributes::default(), input_count: None, tuning: None };
        let (state, time) = (NetState::Empty, Timestamp::ZERO);
        let details = Box::new(details);
        self.slots[id.index()] = Some(Replica {
            id,
            state,
            captured_at: time,
            received_at: time,
            sequence: 0,
            snap: true,
            details,
        });
        self.events.push(Event::Spawned(id));
        id
    }

    pub fn remove(&mut self, id: EntityId) {
        let slot = self.slots.get_mut(id.index());
        if let Some(replica) = slot.and_then(|slot| slot.take_if(|replica| replica.id == id)) {
            self.names.remove(&replica.details.name);
            self.ids.remove(id.index);
            self.events.push(Event::Removed { id, name: replica.details.name });
        }
    }

    pub fn restart(&mut self) {
        self.events.push(Event::Restarted);
        for index in 0..self.slots.len() {
            if let Some(id) = self.slots[index].as_ref().map(|replica| replica.id) {
                self.remove(id);
            }
        }
    }

    #[inline(always)]
    pub fn set_state(&mut self, id: EntityId, snapshot: Snapshot) {
        if let Some(replica) = self.get_mut(id) {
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
    pub fn edit(&mut self, id: EntityId, inputs: Option<&InputTrail>, change: impl FnOnce(&mut Attributes)) {
        let Some(replica) = self.slots[id.index()].as_mut().filter(|replica| replica.id == id) else {
            return;
        };
        let details = &mut *replica.details;
        let (teleports, input) = (details.attributes.teleports, details.attributes.input.clone());
        change(&mut details.attributes);
        replica.snap |= details.attributes.teleports != teleports;

        let count = inputs.map_or(details.input_count.unwrap_or(0), |inputs| inputs.count);
        let new =
            details.input_count.replace(count).map_or(0, |known| usize::from(count.wrapping_sub(known)));
        let earlier = inputs.map_or(&[][..], |inputs| &inputs.earlier);
        let missed = &earlier[earlier.len().saturating_sub(new.saturating_sub(1))..];
        // A peer that does not count its inputs still changes them.
        let latest = Some(&details.attributes.input).filter(|latest| new > 0 || **latest != input);
        self.events
            .extend(missed.iter().chain(latest).map(|input| Event::Input { id, input: input.clone() }));
    }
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
