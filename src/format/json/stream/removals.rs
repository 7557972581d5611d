use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::world::RemovalReason;

#[derive(Clone, Copy, Debug)]
struct Removal {
    ticket: u64,
    incarnation: u8,
    reason: RemovalReason,
}

/// A removal's place in a queue. If its name has another ticket by now, or none, it is passed over.
#[derive(Debug)]
struct Ticket {
    number: u64,
    name: String,
}

/// The removals that a peer is still to acknowledge. They go by name, as JSON has no entity numbers.
#[derive(Debug, Default)]
pub(super) struct PendingRemovals {
    names: HashMap<String, Removal>,
    next_ticket: u64,
    /// Those of despawned entities, and those of entities out of range.
    waiting: [VecDeque<Ticket>; 2],
    /// By the packet that carries them.
    sent: BTreeMap<u64, Vec<Ticket>>,
}

impl PendingRemovals {
    pub fn add(&mut self, name: &str, incarnation: u8, reason: RemovalReason) {
        self.names.insert(name.to_owned(), Removal { ticket: self.next_ticket, incarnation, reason });
        self.queue(Ticket { number: self.next_ticket, name: name.to_owned() });
        self.next_ticket += 1;
    }

    fn queue(&mut self, ticket: Ticket) {
        if let Some(removal) = self.get(&ticket) {
            self.waiting[usize::from(removal.reason == RemovalReason::OutOfRange)].push_back(ticket);
        }
    }

    fn get(&self, ticket: &Ticket) -> Option<Removal> {
        self.names.get(&ticket.name).filter(|removal| removal.ticket == ticket.number).copied()
    }

    /// The incarnation for a new entity, which differs from any that the peer may still have by this name.
    pub fn next_incarnation(&self, name: &str) -> u8 {
        self.names.get(name).map_or(0, |removal| removal.incarnation.wrapping_add(1))
    }

    /// Whether the peer is still to learn that an entity of this name left its range.
    pub fn is_leaving(&self, name: &str) -> bool {
        self.names.get(name).is_some_and(|removal| removal.reason == RemovalReason::OutOfRange)
    }

    /// An entity of this name is being sent, which replaces the removed one.
    pub fn cancel(&mut self, name: &str) {
        self.names.remove(name);
    }

    /// Whether the next message's removals are of entities out of range. A message has only one kind.
    pub fn are_next_out_of_range(&self) -> bool {
        !self.waiting[1].is_empty()
    }

    /// Offers each waiting name of the next kind until one is declined. Returns whether any was taken.
    pub fn send(&mut self, sequence: u64, mut push: impl FnMut(&str) -> bool) -> bool {
        let kind = usize::from(self.are_next_out_of_range());
        while let Some(ticket) = self.waiting[kind].pop_front() {
            if self.get(&ticket).is_none() {
                continue;
            }
            if !push(&ticket.name) {
                self.waiting[kind].push_front(ticket);
                break;
            }
            self.sent.entry(sequence).or_default().push(ticket);
        }
        self.sent.contains_key(&sequence)
    }

    pub fn arrived(&mut self, sequence: u64) {
        for ticket in self.sent.remove(&sequence).unwrap_or_default() {
            if self.get(&ticket).is_some() {
                self.names.remove(&ticket.name);
            }
        }
    }

    pub fn lost(&mut self, sequence: u64) {
        self.sent.remove(&sequence).unwrap_or_default().into_iter().for_each(|ticket| self.queue(ticket));
    }

    pub fn are_waiting(&self) -> bool {
        self.waiting.iter().any(|waiting| !waiting.is_empty())
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}
