//! The tickets that have been given out, and not used yet.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use crate::delivery::next_nonce;

/// Beyond so many tickets of one address, or addresses besides those of a full server, the oldest are void. Their
/// clients are given others when they ask again.
const MAX_TICKETS_EACH: usize = 4;
const SPARE_ADDRESSES: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub client_nonce: u32,
    /// Never zero.
    pub number: u32,
    /// What entities name the client by, as their holder.
    pub player: u32,
}

#[derive(Debug)]
struct Applicant {
    /// Its key in the queue.
    place: u64,
    tickets: Vec<Ticket>,
}

#[derive(Debug)]
pub(super) struct Admission<A> {
    applicants: HashMap<A, Applicant>,
    queue: BTreeMap<u64, A>,
    max_addresses: usize,
    nonce: u32,
    issued: u64,
}

impl<A: Clone + Eq + Hash> Admission<A> {
    pub fn new(nonce: u32, max_peers: usize) -> Self {
        let max_addresses = max_peers.saturating_add(SPARE_ADDRESSES);
        Self { applicants: HashMap::new(), queue: BTreeMap::new(), max_addresses, nonce, issued: 0 }
    }

    /// The ticket of a client, which is a new one unless it has asked before.
    pub fn ticket_for(&mut self, address: &A, client_nonce: u32) -> Ticket {
        if self.queue.len() == self.max_addresses
            && !self.applicants.contains_key(address)
            && let Some((_, oldest)) = self.queue.pop_first()
        {
            self.applicants.remove(&oldest);
        }
        let Applicant { tickets, .. } = self.applicants.entry(address.clone()).or_insert_with(|| {
            self.queue.insert(self.issued, address.clone());
            Applicant { place: self.issued, tickets: Vec::new() }
        });
        if let Some(&ticket) = tickets.iter().find(|ticket| ticket.client_nonce == client_nonce) {
            return ticket;
        }
        if tickets.len() == MAX_TICKETS_EACH {
            tickets.remove(0);
        }
        self.nonce = next_nonce(self.nonce);
        self.issued += 1;
        let ticket = Ticket { client_nonce, number: self.nonce.max(1), player: self.issued as u32 };
        tickets.push(ticket);
        ticket
    }

    /// Voids all tickets of an address, so that a late hello of an earlier client cannot replace the one that joins.
    pub fn use_up(&mut self, address: &A) {
        if let Some(applicant) = self.applicants.remove(address) {
            self.queue.remove(&applicant.place);
        }
    }
}
