//! The vetoes against other peers' claims, and theirs against this peer's.

use std::collections::BTreeMap;

use crate::room::publisher::{Notice, Publisher};
use crate::room::wire::{self, MAX_VETOES_PER_PEER, Name, Veto};
use crate::state::{EntityId, PeerId};

/// A veto that was lifted may still be here when the next arrives, so more are kept than are sent.
const MAX_RECEIVED_PER_PEER: usize = 4 * MAX_VETOES_PER_PEER;

#[derive(Debug, Default)]
pub struct Vetoes {
    /// By claimant and by the name of the entity.
    posted: BTreeMap<PeerId, BTreeMap<String, Notice>>,
    /// By sender and by the notice's handle in its stream.
    received: BTreeMap<PeerId, BTreeMap<EntityId, Veto>>,
    last_number: u64,
}

impl Vetoes {
    /// Returns false if there is no space to tell the claimant now.
    pub fn post(&mut self, claimant: PeerId, veto: &Veto, publisher: &mut Publisher) -> bool {
        let posted = self.posted.entry(claimant).or_default();
        if !posted.contains_key(&veto.entity) && posted.len() < MAX_VETOES_PER_PEER {
            self.last_number += 1;
            let notice = publisher.post_to(claimant, Name::Veto(self.last_number));
            posted.extend(notice.map(|notice| (veto.entity.clone(), notice)));
        }
        posted.get(&veto.entity).is_some_and(|&notice| publisher.write(notice, wire::write(veto)).is_ok())
    }

    pub fn lift(&mut self, claimant: PeerId, entity: &str, publisher: &mut Publisher) {
        if let Some(notice) = self.posted.get_mut(&claimant).and_then(|posted| posted.remove(entity)) {
            publisher.take_down(notice);
        }
    }

    /// Returns false if the peer has sent too many.
    pub fn receive(&mut self, from: PeerId, notice: EntityId, veto: Option<Veto>) -> bool {
        let received = self.received.entry(from).or_default();
        let has_space = received.len() < MAX_RECEIVED_PER_PEER;
        received.extend(veto.filter(|_| has_space).map(|veto| (notice, veto)));
        has_space
    }

    pub fn forget_received(&mut self, from: PeerId, notice: EntityId) {
        if let Some(received) = self.received.get_mut(&from) {
            received.remove(&notice);
        }
    }

    pub fn received(&self) -> impl Iterator<Item = (PeerId, &Veto)> {
        self.received.iter().flat_map(|(&from, vetoes)| vetoes.values().map(move |veto| (from, veto)))
    }

    pub fn remove_peer(&mut self, peer: PeerId, publisher: &mut Publisher) {
        self.received.remove(&peer);
        let posted = self.posted.remove(&peer).unwrap_or_default();
        posted.into_values().for_each(|notice| publisher.take_down(notice));
    }
}
