//! The latest that is known of each entity, whichever format brought it.

use std::collections::HashMap;
use std::time::Duration;

use crate::state::{
    Attributes, CorrectionTuning, Dim, EntityId, InputTrail, MoverNetState, NetState, Payload,
    RigidBodyNetState, Timestamp,
};

/// Input goes neutral once its stream has been silent for this long.
pub(super) const INPUT_TIMEOUT: Duration = Duration::from_millis(600);

/// Something that a packet changed besides states and attributes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// An entity was seen for the first time.
    Spawned(EntityId),
    /// An entity is gone, or no longer relevant to this peer.
    #[non_exhaustive]
    Removed {
        /// The handle that it had.
        id: EntityId,
        /// Its name.
        name: String,
    },
    /// An entity's forwarded input changed. Inputs come in order and once each, including up to three
    /// whose own packets were lost.
    #[non_exhaustive]
    Input {
        /// The entity.
        id: EntityId,
        /// The new input; none is neutral.
        input: Option<Payload>,
    },
    /// The stream began anew, because one of its ends restarted. Every entity is removed next, and those
    /// that the sender still has are spawned again.
    Restarted,
}

#[derive(Debug)]
pub(super) struct Replica {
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
pub(super) struct Details {
    pub name: String,
    pub incarnation: u8,
    pub attributes: Attributes,
    input_count: Option<u16>,
    pub tuning: Option<CorrectionTuning>,
}

/// An entity as a [`Receiver`](crate::Receiver) knows it.
#[derive(Clone, Copy, Debug)]
pub struct Entity<'a> {
    pub(super) replica: &'a Replica,
    pub(super) silent: bool,
}

impl<'a> Entity<'a> {
    /// Its handle.
    pub fn id(self) -> EntityId {
        self.replica.id
    }

    /// The name that its owner gave it.
    pub fn name(self) -> &'a str {
        &self.replica.details.name
    }

    /// Its latest state.
    pub fn state(self) -> &'a NetState {
        &self.replica.state
    }

    /// Its latest state, if it is a rigid body of dimension `D`.
    pub fn body<D: Dim>(self) -> Option<RigidBodyNetState<D>> {
        self.replica.state.body()
    }

    /// Its latest state, if it is a mover of dimension `D`.
    pub fn mover<D: Dim>(self) -> Option<MoverNetState<D>> {
        self.replica.state.mover()
    }

    /// Its latest attributes.
    pub fn attributes(self) -> &'a Attributes {
        &self.replica.details.attributes
    }

    /// The input to drive it with: the latest, or none once the stream has been silent for 600 ms.
    pub fn input(self) -> Option<&'a Payload> {
        self.attributes().input.as_ref().filter(|_| !self.silent)
    }

    /// When its state was captured, on the sender's clock.
    pub fn captured_at(self) -> Timestamp {
        self.replica.captured_at
    }

    /// When its state arrived.
    pub fn received_at(self) -> Timestamp {
        self.replica.received_at
    }

    /// The sequence number that its state came with.
    pub fn sequence(self) -> u64 {
        self.replica.sequence
    }
}

#[derive(Debug, Default)]
pub(super) struct Replicas {
    pub slots: Vec<Option<Replica>>,
    /// The handles that empty slots give out next.
    free: Vec<EntityId>,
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
        let id = self.free.pop().unwrap_or_else(|| {
            crate::stream::make_room(&mut self.slots);
            self.slots.push(None);
            EntityId { index: self.slots.len() as u32 - 1, generation: 0 }
        });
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
            self.free.push(EntityId { generation: id.generation.wrapping_add(1), ..id });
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
    pub fn set_state(
        &mut self,
        id: EntityId,
        state: NetState,
        captured_at: Timestamp,
        (now, sequence): (Timestamp, u64),
    ) {
        if let Some(replica) = self.get_mut(id) {
            // The first real state is a first sight, even if the entity was known without one.
            replica.snap |= matches!(replica.state, NetState::Empty);
            (replica.state, replica.captured_at) = (state, captured_at);
            (replica.received_at, replica.sequence) = (now, sequence);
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
