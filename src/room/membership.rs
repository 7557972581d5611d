//! Who is in the room: arrivals, greetings and departures.

use super::peer::{Peer, Presence};
use super::table::Custody;
use super::wire::{self, Greeting, Name};
use super::{Role, Room, RoomError};
use crate::{EntityId, PeerId, Receiver, Stats};

impl Room {
    /// Starts to exchange packets with a peer, whose name the transport vouches for.
    ///
    /// In a mesh, each peer adds every other. In a star, the relay adds every other and they add the relay.
    pub fn add_peer(&mut self, name: &str) -> Result<PeerId, RoomError> {
        if !wire::is_peer_name(name) {
            return Err(RoomError::BadName { name: name.to_owned(), expected: wire::PEER_NAME_RULE });
        }
        if name == self.name || self.find_peer(name).is_some() {
            return Err(RoomError::NameTaken(name.to_owned()));
        }
        if let Some(relay) =
            self.config.relay.as_ref().filter(|&relay| self.role == Role::Spoke && relay != name)
        {
            return Err(RoomError::NotTheRelay(relay.clone()));
        }
        if self.peers.iter().count() + 1 >= self.config.max_peers {
            return Err(RoomError::TooManyPeers(self.config.max_peers));
        }
        // A peer that is added again has to see a new receiver, even where the nonce is fixed.
        let config = self.config.for_streams().with_nonce(self.births.u32(..));
        let receiver = Receiver::new(&config).expect("the sender accepted the same settings");
        let id = self.outbox.add_peer()?;
        let greeting = self.outbox.post_notice(Name::To(name), Some(id))?;
        self.peers.insert(Peer::new(id, name, receiver, greeting, self.clock.awake));
        Ok(id)
    }

    /// Forgets a peer that will not return. What it owned is taken over without waiting for its silence.
    ///
    /// A peer that has left or fallen silent keeps its place until this is called.
    pub fn remove_peer(&mut self, id: PeerId) -> Result<(), RoomError> {
        self.peers.get(id).ok_or(RoomError::UnknownPeer)?;
        self.part_with(id, Presence::Left);
        if let Some(peer) = self.peers.remove(id) {
            for notice in peer.vetoes_out.into_values().chain([peer.greeting_notice]) {
                self.outbox.withdraw_notice(notice, 0);
            }
        }
        Ok(self.outbox.remove_peer(id)?)
    }

    /// The peer that was added under this name.
    pub fn find_peer(&self, name: &str) -> Option<PeerId> {
        self.peers.iter().find(|peer| peer.name == name).map(|peer| peer.id)
    }

    /// The name that a peer was added under.
    pub fn peer_name(&self, id: PeerId) -> Option<&str> {
        Some(&self.peers.get(id)?.name)
    }

    /// The names of the other peers that are in the room now, those behind a relay included.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        let present = self.peers.iter().filter(|peer| peer.is_present());
        present.flat_map(|peer| [&peer.name].into_iter().chain(&peer.members)).map(String::as_str)
    }

    /// The statistics of the stream to a peer.
    pub fn stats_to(&self, id: PeerId) -> Option<Stats> {
        self.outbox.sender.stats(id)
    }

    /// The statistics of the stream from a peer.
    pub fn stats_from(&self, id: PeerId) -> Option<Stats> {
        Some(self.peers.get(id)?.receiver.stats())
    }

    /// Tells the others that this peer goes, so that they take over at once.
    ///
    /// Keep exchanging packets until [`has_left`](Self::has_left). To come back, make a new room.
    pub fn leave(&mut self) {
        self.is_leaving = true;
        self.update_greetings();
    }

    /// Whether every peer that is still heard has acknowledged [`leave`](Self::leave), and all before it.
    pub fn has_left(&self) -> bool {
        self.is_leaving
            && self.peers.iter().all(|peer| peer.is_gone() || self.outbox.sender.is_acknowledged(peer.id))
    }

    #[cfg(any(feature = "rapier2d", feature = "rapier3d"))]
    pub(crate) fn is_leaving(&self) -> bool {
        self.is_leaving
    }

    /// Marks a peer as present, and gives all that its stream holds, which now counts again.
    pub(super) fn welcome(&mut self, id: PeerId) -> Vec<EntityId> {
        let peer = &mut self.peers[id];
        (peer.presence, peer.arrived_at) = (Presence::Present, self.clock.awake);
        if self.role == Role::Relay {
            peer.member_notice = self.outbox.post_notice(Name::Member(&peer.name), None).ok();
        }
        self.bulletin.members_changed = true;
        peer.offers()
    }

    pub(super) fn part_with(&mut self, id: PeerId, presence: Presence) {
        let peer = &mut self.peers[id];
        if std::mem::replace(&mut peer.presence, presence) == presence {
            return;
        }
        if let Some(notice) = peer.member_notice.take() {
            self.outbox.withdraw_notice(notice, 0);
        }
        self.bulletin.members_changed = true;
        let silent = (presence == Presence::Silent).then_some(id);
        self.abandon_all(silent, |custody| matches!(custody, Custody::Followed { peer, .. } if peer == id));
    }

    pub(super) fn update_greetings(&mut self) {
        let patience = 2 * self.config.timeout;
        let unsettled = || self.table.unsettled.iter().map(|&id| &self.table[id]);
        let restoring = self.may_claim()
            && unsettled().any(|entry| matches!(entry.custody, Custody::Unclaimed { restoring: true, .. }));
        // A joiner would claim, at their starting poses, the bodies that are between two owners.
        let has_orphans = self.may_claim()
            && unsettled().any(|entry| match entry.custody {
                Custody::Withdrawn { since, .. } | Custody::Abandoned { since, .. } => {
                    !entry.record.transient && self.clock.since(since) < patience
                }
                custody => custody.is_local(),
            });
        // So would it those of a peer that has crashed unnoticed.
        let all_heard_since =
            self.peers.iter().filter(|peer| peer.is_present()).filter_map(|peer| peer.heard_at).min();
        for peer in self.peers.iter_mut() {
            let may_speak = peer.is_present()
                && !has_orphans
                && (!restoring || peer.greeting_in.restoring)
                && (self.role == Role::Relay || all_heard_since >= Some(peer.arrived_at));
            let sum = (may_speak && !peer.greeting_in.heard).then(|| {
                let posted = self.table.iter().filter_map(|(_, entry)| entry.posted);
                let hidden = posted.filter(|posted| posted.hidden_from == Some(peer.id));
                hidden.fold(self.outbox.sum, |sum, posted| sum.wrapping_sub(posted.weight))
            });
            let greeting = Greeting { sum, heard: peer.has_spoken, restoring, left: self.is_leaving };
            if greeting != peer.greeting_out
                && self.outbox.write_notice(peer.greeting_notice, wire::write(&greeting)).is_ok()
            {
                peer.greeting_out = greeting;
            }
        }
    }
}
