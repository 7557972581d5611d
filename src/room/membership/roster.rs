//! All peers, and what follows from which of them are heard.

use std::collections::HashMap;
use std::mem;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use bytes::Bytes;

use super::peer::{Peer, Presence};
use crate::room::config::{Role, RoomConfig};
use crate::room::error::RoomError;
use crate::room::wire;
use crate::state::{PeerId, Timestamp};

#[derive(Debug)]
pub struct Membership {
    pub local_name: String,
    pub role: Role,
    timeout: Duration,
    max_peers: usize,
    /// Indexed by the sender's own handles.
    slots: Vec<Option<Peer>>,
    by_name: HashMap<String, PeerId>,
    /// The slot whose receiver gave the last packet.
    cursor: usize,
    /// When this peer last found itself cut off, until it has heard others for a while.
    isolated_at: Option<Duration>,
    /// The list of members may differ from what the application was told.
    has_changed: bool,
    pub is_leaving: bool,
    /// This peer is leaving, but its goodbye waits for messages that are still on their way.
    pub has_last_words: bool,
}

impl Membership {
    pub fn new(name: &str, config: &RoomConfig) -> Self {
        Self {
            local_name: name.to_owned(),
            role: config.role_of(name),
            timeout: config.timeout,
            max_peers: config.max_peers,
            slots: Vec::new(),
            by_name: HashMap::new(),
            cursor: 0,
            isolated_at: None,
            has_changed: false,
            is_leaving: false,
            has_last_words: false,
        }
    }

    pub fn check_addable(&self, name: &str, relay: Option<&str>) -> Result<(), RoomError> {
        if !wire::is_peer_name(name) {
            return Err(RoomError::BadName { name: name.to_owned(), expected: wire::PEER_NAME_RULE });
        }
        if name == self.local_name || self.find(name).is_some() {
            return Err(RoomError::NameTaken(name.to_owned()));
        }
        if let Some(relay) = relay.filter(|&relay| self.role == Role::Spoke && relay != name) {
            return Err(RoomError::NotTheRelay(relay.to_owned()));
        }
        if self.len() + 1 >= self.max_peers {
            return Err(RoomError::TooManyPeers(self.max_peers));
        }
        Ok(())
    }

    pub fn insert(&mut self, peer: Peer) {
        let index = peer.id.index();
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        debug_assert!(self.slots[index].is_none(), "the sender gave out a handle that is in use");
        self.by_name.insert(peer.name.clone(), peer.id);
        self.slots[index] = Some(peer);
    }

    pub fn remove(&mut self, id: PeerId) {
        if let Some(peer) = self.slots[id.index()].take() {
            self.by_name.remove(&peer.name);
        }
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn get(&self, id: PeerId) -> Option<&Peer> {
        self.slots.get(id.index())?.as_ref().filter(|peer| peer.id == id)
    }

    pub fn find(&self, name: &str) -> Option<PeerId> {
        self.by_name.get(name).copied()
    }

    pub fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.slots.iter().flatten()
    }

    pub fn peers_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.slots.iter_mut().flatten()
    }

    /// The peers that pass the test, as a list for a loop that changes the room.
    pub fn select(&self, test: impl Fn(&Peer) -> bool) -> Vec<PeerId> {
        self.peers().filter(|peer| test(peer)).map(|peer| peer.id).collect()
    }

    /// The next acknowledgement or ping. The search goes on from the last, so draining them all is linear.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(PeerId, Bytes)> {
        let start = mem::take(&mut self.cursor);
        (start..self.slots.len()).chain(0..start).find_map(|index| {
            let peer = self.slots[index].as_mut()?;
            let packet = peer.receiver.poll_transmit(now)?;
            self.cursor = index;
            Some((peer.id, packet))
        })
    }

    /// The names of the other peers that are in the room now, those behind a relay included.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let present = self.peers().filter(|peer| peer.is_present());
        let relayed = self.peers().filter(|peer| self.role == Role::Spoke && peer.is_present());
        present.map(|peer| &peer.name).chain(relayed.flat_map(|relay| &relay.hears)).map(String::as_str)
    }

    /// Whether this is one of the [`names`](Self::names).
    pub fn is_member(&self, name: &str) -> bool {
        match self.find(name) {
            Some(id) => self[id].is_present(),
            None => {
                self.role == Role::Spoke && self.peers().any(|it| it.is_present() && it.hears.contains(name))
            }
        }
    }

    pub fn says_goodbye(&self) -> bool {
        self.is_leaving && !self.has_last_words
    }

    /// Whether [`names`](Self::names) may have changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        mem::take(&mut self.has_changed)
    }

    /// Returns whether that is a change.
    pub fn set_presence(&mut self, id: PeerId, presence: Presence) -> bool {
        let peer = &mut self[id];
        peer.was_indirect =
            presence == Presence::Indirect || (peer.was_indirect && presence == Presence::Silent);
        let is_change = mem::replace(&mut peer.presence, presence) != presence;
        self.has_changed |= is_change;
        is_change
    }

    /// Takes a peer's word that it hears another. Returns false if the notice does not count.
    pub fn note_hears(&mut self, witness: PeerId, name: &str) -> bool {
        if self.role == Role::Relay || self[witness].hears.len() >= self.max_peers {
            return false;
        }
        if name != self.local_name && name != self[witness].name {
            self.has_changed |= self[witness].hears.insert(name.to_owned());
        }
        true
    }

    pub fn note_no_longer_hears(&mut self, witness: PeerId, name: &str) {
        self.has_changed |= self[witness].hears.remove(name);
    }

    /// Whether this peer can vouch for that one, and trust what it says it hears. It stops a quarter of the
    /// timeout early, so that the others know in time and a crash is noticed no later for it.
    pub fn is_heard_lately(&self, peer: &Peer, uptime: Duration) -> bool {
        peer.is_heard() && peer.silence(uptime) < self.timeout * 3 / 4
    }

    /// Whether another peer of the mesh hears this one.
    pub fn is_heard_by_another(&self, id: PeerId, uptime: Duration) -> bool {
        let vouches =
            |witness: &Peer| self.is_heard_lately(witness, uptime) && witness.hears.contains(&self[id].name);
        self.role == Role::Mesh && self.peers().any(vouches)
    }

    /// Whether the link from a peer is broken while it is still in the room for the others.
    fn is_out_of_reach(&self, peer: &Peer, uptime: Duration) -> bool {
        !peer.is_expected() && !peer.has_left() && self.is_heard_by_another(peer.id, uptime)
    }

    /// Whether some peer may have made claims that every peer but this one has heard.
    pub fn has_peer_out_of_reach(&self, uptime: Duration) -> bool {
        self.peers().any(|peer| self.is_out_of_reach(peer, uptime))
    }

    /// The peers that have been silent here for the whole timeout, and do not count as gone yet.
    pub fn timed_out(&self, uptime: Duration) -> Vec<PeerId> {
        self.select(|peer| !peer.is_gone() && peer.silence(uptime) >= self.timeout)
    }

    /// When several peers or the relay fall silent together, the fault is most likely this peer's own link.
    pub fn update_isolation(&mut self, uptime: Duration) {
        let heard_within = |span| {
            let heard = self.peers().filter(|peer| !peer.has_left() && peer.heard_at.is_some());
            heard.filter(|peer| peer.silence(uptime) < span).count()
        };
        if heard_within(self.timeout / 2) > 0 {
            self.isolated_at.take_if(|at| uptime.saturating_sub(*at) >= self.timeout / 2);
            return;
        }
        let is_own_fault = match self.role {
            Role::Mesh => heard_within(self.timeout) >= 2,
            Role::Spoke => heard_within(self.timeout) >= 1,
            Role::Relay => false,
        };
        if is_own_fault || self.isolated_at.is_some() {
            self.isolated_at = Some(uptime);
        }
    }

    /// Whether a silent peer is probably still in the room, and only this peer cannot hear it.
    pub fn is_probably_alive(&self, silent: PeerId, uptime: Duration) -> bool {
        let Some(peer) = self.get(silent).filter(|peer| !peer.has_left()) else { return false };
        self.isolated_at.is_some() || self.is_out_of_reach(peer, uptime)
    }

    /// False for a spoke that has not added its relay. It has nobody to wait for, yet it is not alone.
    pub fn has_joined(&self) -> bool {
        self.role != Role::Spoke || !self.by_name.is_empty()
    }

    /// Whether every peer has said what it owns, or has left.
    pub fn is_fully_synced(&self) -> bool {
        self.peers().all(|peer| peer.is_synced || peer.has_left())
    }

    /// Whether some peer that has not timed out is still to say what it owns.
    pub fn awaits_sync(&self) -> bool {
        !self.has_joined() || self.peers().any(|peer| !peer.is_synced && peer.is_expected())
    }

    /// How long this peer leaves an entity of `former`'s to the others before it takes it over.
    ///
    /// The successor does not wait. The others step in after a while, in case it lacks the entity. A peer
    /// whose copy is stale, because it could not hear the `silent` owner, comes last.
    pub fn takeover_delay(&self, former: &str, silent: Option<PeerId>) -> Duration {
        if silent.and_then(|id| self.get(id)).is_some_and(|peer| peer.was_indirect) {
            self.timeout
        } else if self.is_successor_of(former) {
            Duration::ZERO
        } else {
            self.timeout / 2
        }
    }

    fn is_successor_of(&self, former: &str) -> bool {
        let mut rivals = self.names().filter(|&name| name != former);
        former != self.local_name
            && match self.role {
                Role::Relay => true,
                Role::Spoke => rivals.next().is_none(),
                Role::Mesh => rivals.all(|rival| self.local_name.encode_utf16().lt(rival.encode_utf16())),
            }
    }
}

/// For ids that the room itself has just looked up. A caller's id goes through [`Membership::get`] first.
impl Index<PeerId> for Membership {
    type Output = Peer;

    fn index(&self, id: PeerId) -> &Peer {
        self.slots[id.index()].as_ref().expect("the id is of a known peer")
    }
}

impl IndexMut<PeerId> for Membership {
    fn index_mut(&mut self, id: PeerId) -> &mut Peer {
        self.slots[id.index()].as_mut().expect("the id is of a known peer")
    }
}
