//! The tickets that have been given out, and not used yet.

use std::collections::VecDeque;

use crate::delivery::next_nonce;

/// Beyond this many, the oldest is void, and its client is given another when it asks again.
const MAX_TICKETS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub client_nonce: u32,
    /// Never zero.
    pub number: u32,
    /// What entities name the client by, as their holder.
    pub player: u32,
}

#[derive(Debug)]
pub(super) struct Admission<A> {
    tickets: VecDeque<(A, Ticket)>,
    nonce: u32,
    next_player: u32,
}

impl<A: Clone + Eq> Admission<A> {
    pub fn new(nonce: u32) -> Self {
        Self { tickets: VecDeque::new(), nonce, next_player: 0 }
    }

    /// The ticket of a client, which is a new one unless it has asked before.
    pub fn ticket_for(&mut self, address: &A, client_nonce: u32) -> Ticket {
        let known = self.tickets.iter().find(|(to, it)| it.client_nonce == client_nonce && to == address);
        if let Some(&(_, ticket)) = known {
            return ticket;
        }
        if self.tickets.len() == MAX_TICKETS {
            self.tickets.pop_front();
        }
        self.nonce = next_nonce(self.nonce);
        self.next_player = self.next_player.wrapping_add(1);
        let ticket = Ticket { client_nonce, number: self.nonce.max(1), player: self.next_player };
        self.tickets.push_back((address.clone(), ticket));
        ticket
    }

    /// Voids all tickets of an address, so that a late hello of an earlier client cannot replace the one that joins.
    pub fn use_up(&mut self, address: &A) {
        self.tickets.retain(|(to, _)| to != address);
    }
}
