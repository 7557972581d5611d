//! Puts a client's events in order: an entity's spawn, the messages about it, and then its removal.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::event::ClientEvent;
use crate::state::{EntityId, Message, Timestamp};
use crate::stream::{Event, Receiver, RemovalReason};

/// No message waits longer than this for playback, which stands still while the game does not tick.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// A message that has arrived.
#[derive(Debug)]
pub(super) struct Held {
    pub message: Message,
    /// That of the entity that it is about, until that has been found.
    pub serial: Option<u64>,
    /// The time of playback that it waits for, on the server's clock.
    pub time: Option<Timestamp>,
    pub arrived_at: Timestamp,
    pub record_bytes: usize,
}

#[derive(Debug)]
struct Removal {
    id: EntityId,
    name: String,
    reason: RemovalReason,
    /// It waits until this many reliable records have arrived.
    fence: u64,
}

#[derive(Debug)]
pub(super) struct Queued {
    pub event: ClientEvent,
    /// The length of the record that brought it, if one did.
    pub record_bytes: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Inbox {
    reliable: VecDeque<Held>,
    /// How many have been taken from its front.
    handed_over: usize,
    /// By the serial number of the entity that they wait for, where they are, counted from the first ever.
    waiting: HashMap<u64, VecDeque<usize>>,
    unreliable: VecDeque<Held>,
    entities: HashMap<u64, EntityId>,
    /// How many messages about each entity the game has yet to read.
    unread: HashMap<EntityId, usize>,
    removals: Vec<Removal>,
    events: VecDeque<Queued>,
}

/// What a server numbers an entity by.
pub(super) fn serial_of(receiver: &Receiver, id: EntityId) -> Option<u64> {
    receiver.entity(id)?.attributes().epoch.try_into().ok()
}

impl Inbox {
    pub fn len(&self) -> usize {
        self.events.len() + self.removals.len()
    }

    pub fn push(&mut self, event: ClientEvent) {
        self.events.push_back(Queued { event, record_bytes: None });
    }

    pub fn pop(&mut self) -> Option<Queued> {
        let queued = self.events.pop_front()?;
        if let ClientEvent::Message(Message { entity: Some(id), .. }) = &queued.event
            && let Some(count) = self.unread.remove(id).filter(|&count| count > 1)
        {
            self.unread.insert(*id, count - 1);
        }
        Some(queued)
    }

    /// Takes an event of the stream, from a datagram with this fence.
    pub fn hear(&mut self, event: Event, fence: u64, receiver: &Receiver) {
        match event {
            Event::Spawned(id) => {
                self.push(ClientEvent::Spawned(id));
                if let Some(serial) = serial_of(receiver, id) {
                    self.entities.insert(serial, id);
                    self.resolve(serial, id);
                }
            }
            Event::Removed { id, name, reason } => self.removals.push(Removal { id, name, reason, fence }),
            Event::Fields { id, changed } => self.push(ClientEvent::Fields { id, changed }),
            Event::Input { .. } | Event::Restarted => {}
        }
    }

    fn resolve(&mut self, serial: u64, id: EntityId) {
        for place in self.waiting.remove(&serial).unwrap_or_default() {
            let held = &mut self.reliable[place - self.handed_over];
            (held.serial, held.message.entity) = (None, Some(id));
            *self.unread.entry(id).or_default() += 1;
        }
    }

    /// Returns false if the message is unreliable and its entity is not here, so that it counts as lost.
    pub fn hold(&mut self, mut held: Held) -> bool {
        if let Some(&id) = held.serial.and_then(|serial| self.entities.get(&serial)) {
            (held.serial, held.message.entity) = (None, Some(id));
            *self.unread.entry(id).or_default() += 1;
        }
        match held.message.is_reliable {
            true => {
                let place = self.handed_over + self.reliable.len();
                held.serial.into_iter().for_each(|it| self.waiting.entry(it).or_default().push_back(place));
                self.reliable.push_back(held);
            }
            false if held.serial.is_none() => self.unreliable.push_back(held),
            false => return false,
        }
        true
    }

    /// An entity came and went unseen. If messages wait for it, it is here without a state for as long as they are.
    pub fn hear_unseen(&mut self, serial: u64, name: String, receiver: &mut Receiver) {
        if self.waiting.contains_key(&serial) {
            let id = receiver.spawn_removed(name.clone());
            self.push(ClientEvent::Spawned(id));
            self.resolve(serial, id);
            self.removals.push(Removal { id, name, reason: RemovalReason::Despawned, fence: 0 });
        }
    }

    /// Queues the messages whose turn it is, with playback at this time. Under `pressure` none waits at all, since
    /// what it waits for may be behind it.
    pub fn hand_over(&mut self, now: Timestamp, playback: Option<Timestamp>, pressure: bool) {
        let is_due = |held: &Held| {
            let is_reached = held.time.is_none_or(|time| playback.is_some_and(|playback| playback >= time));
            pressure || held.serial.is_none() && (is_reached || now.distance(held.arrived_at) > MAX_WAIT)
        };
        let queued = |held: Held| Queued {
            event: ClientEvent::Message(held.message),
            record_bytes: Some(held.record_bytes),
        };
        while let Some(held) = self.reliable.pop_front_if(|held| is_due(held)) {
            self.handed_over += 1;
            if let Some(Entry::Occupied(mut places)) = held.serial.map(|serial| self.waiting.entry(serial)) {
                places.get_mut().pop_front();
                if places.get().is_empty() {
                    places.remove();
                }
            }
            self.events.push_back(queued(held));
        }
        let (due, waiting): (VecDeque<_>, _) =
            std::mem::take(&mut self.unreliable).into_iter().partition(is_due);
        self.unreliable = waiting;
        self.events.extend(due.into_iter().map(queued));
    }

    /// Whether what fills the session's inbox is all held here, so that the game cannot make space by reading.
    pub fn is_stuck(&self) -> bool {
        self.events.is_empty() && self.reliable.front().is_some_and(|held| held.serial.is_some())
    }

    /// Lets go of the removed entities that no message can still be about.
    pub fn release(&mut self, records: u64, receiver: &mut Receiver) {
        let is_free =
            |removal: &mut Removal| removal.fence <= records && !self.unread.contains_key(&removal.id);
        for Removal { id, name, reason, .. } in self.removals.extract_if(.., is_free) {
            if let Some(serial) =
                serial_of(receiver, id).filter(|serial| self.entities.get(serial) == Some(&id))
            {
                self.entities.remove(&serial);
            }
            receiver.release(id);
            self.events
                .push_back(Queued { event: ClientEvent::Removed { id, name, reason }, record_bytes: None });
        }
    }
}
