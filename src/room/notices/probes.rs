//! Tells a peer that has really returned from a replay of its old packets.
//!
//! Anything in an incoming stream could be old. So a peer that was gone is sent a new notice, the probe, and is
//! believed again once it has acknowledged that. Peers of every release do, as they do any entity.

use std::collections::{BTreeMap, VecDeque};

use crate::room::publisher::{Notice, Publisher};
use crate::room::wire::Name;
use crate::state::PeerId;

/// How many removed peers are recognised when they are added again.
const MAX_FORMER_PEERS: usize = 1024;

#[derive(Debug, Default)]
pub struct Probes {
    /// The peers that have ever answered this one, each with its probe if it has one. A peer that has never
    /// answered is not probed, since it may be unable to.
    peers: BTreeMap<PeerId, Option<Notice>>,
    former_peers: VecDeque<String>,
    last_number: u64,
}

impl Probes {
    pub fn add_peer(&mut self, id: PeerId, name: &str, publisher: &mut Publisher) {
        if let Some(place) = self.former_peers.iter().position(|former| former == name) {
            self.former_peers.remove(place);
            self.note_answer(id);
            self.probe(id, publisher);
        }
    }

    pub fn remove_peer(&mut self, id: PeerId, name: &str, publisher: &mut Publisher) {
        let Some(probe) = self.peers.remove(&id) else { return };
        probe.into_iter().for_each(|notice| publisher.take_down(notice));
        if self.former_peers.len() == MAX_FORMER_PEERS {
            self.former_peers.pop_front();
        }
        self.former_peers.push_back(name.to_owned());
    }

    pub fn note_answer(&mut self, id: PeerId) {
        self.peers.entry(id).or_default();
    }

    /// Has the peer show that it is alive, unless it has been asked to already.
    pub fn probe(&mut self, id: PeerId, publisher: &mut Publisher) {
        if let Some(probe @ None) = self.peers.get_mut(&id) {
            self.last_number += 1;
            *probe = publisher.post_to(id, Name::Probe(self.last_number)).ok();
        }
    }

    /// Whether the peer is still to acknowledge a probe.
    pub fn is_awaited(&self, id: PeerId, publisher: &Publisher) -> bool {
        self.peers.get(&id).copied().flatten().is_some_and(|probe| !publisher.is_delivered(id, probe))
    }

    /// Takes the peer's probe down, and returns whether it had one.
    pub fn finish(&mut self, id: PeerId, publisher: &mut Publisher) -> bool {
        self.peers.get_mut(&id).and_then(Option::take).map(|probe| publisher.take_down(probe)).is_some()
    }
}
