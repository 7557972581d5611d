//! What this peer tells the others: the entities that it answers for, and its notices.

use super::table::Entry;
use super::wire::{self, MAX_PEER_NAME_BYTES, Name, Record};
use crate::limits::MAX_EPOCH;
use crate::{
    Attributes, Config, EntityId, NetState, Payload, PeerId, SendError, Sender, SettingError, Timestamp,
};

/// Enough for a body or a notice in JSON, with the longest peer names.
const MIN_PACKET_BYTES: usize = 1000;
/// Notices are small and settle who may send what, so a tight budget serves them first.
const NOTICE_PRIORITY: f32 = 16.0;

/// An entity's place in the outgoing streams.
#[derive(Clone, Copy, Debug)]
pub struct Posted {
    pub id: EntityId,
    pub weight: u32,
    /// The peer that a relay has it from, and does not send it back to.
    pub hidden_from: Option<PeerId>,
}

#[derive(Debug)]
pub struct Outbox {
    pub sender: Sender,
    name: String,
    /// Sends nothing. It tries out what any later owner would have to send.
    trial: Sender,
    /// The notices that are for one peer alone.
    private: Vec<EntityId>,
    peers: Vec<PeerId>,
    /// The sum of the weights of all that is posted.
    pub sum: u32,
}

impl Outbox {
    pub fn new(name: &str, config: &Config) -> Result<Self, SettingError> {
        config.check()?;
        let (longest, mtu, budget) =
            ("x".repeat(MAX_PEER_NAME_BYTES), config.mtu, config.budget.unwrap_or(u32::MAX));
        SettingError::require(mtu >= MIN_PACKET_BYTES, "mtu", "at least 1000 in a room", mtu)?;
        // A stream keeps each entity within half its budget.
        let is_enough = budget as usize / 2 >= MIN_PACKET_BYTES;
        SettingError::require(is_enough, "budget", "at least 2000 bytes a second in a room", budget)?;
        Ok(Self {
            sender: Sender::new(name, config)?,
            name: name.to_owned(),
            trial: Sender::new(&longest, config)?,
            private: Vec::new(),
            peers: Vec::new(),
            sum: 0,
        })
    }

    /// Refuses an entity that would not fit a packet of some other peer, which could then never own it.
    pub fn check_sendable(
        &mut self,
        name: &str,
        state: NetState,
        attributes: &Attributes,
    ) -> Result<(), SendError> {
        let longest = "x".repeat(MAX_PEER_NAME_BYTES);
        let worst = Attributes {
            owner: longest.clone(),
            epoch: MAX_EPOCH,
            holder: Some(longest),
            room: wire::write(&Record::LONGEST),
            ..attributes.clone()
        };
        self.try_out(name, |trial, id| {
            trial.set_attributes(id, &worst).and(trial.set_state(id, Timestamp::ZERO, state))
        })
    }

    pub fn check_priority(&mut self, priority: f32) -> Result<(), SendError> {
        self.try_out("trial", |trial, id| trial.set_priority(id, priority))
    }

    fn try_out(
        &mut self,
        name: &str,
        attempt: impl FnOnce(&mut Sender, EntityId) -> Result<(), SendError>,
    ) -> Result<(), SendError> {
        let id = self.trial.spawn(name)?;
        let outcome = attempt(&mut self.trial, id);
        self.trial.despawn(id).and(outcome)
    }

    pub fn add_peer(&mut self) -> Result<PeerId, SendError> {
        let peer = self.sender.add_peer()?;
        self.peers.push(peer);
        self.private.iter().try_for_each(|&id| self.sender.set_relevant(peer, id, false))?;
        Ok(peer)
    }

    pub fn remove_peer(&mut self, peer: PeerId) -> Result<(), SendError> {
        self.peers.retain(|&other| other != peer);
        self.sender.remove_peer(peer)
    }

    /// Sends the entity as it now is. If that is refused, it is no longer sent at all.
    pub fn post(&mut self, entry: &mut Entry, hidden_from: Option<PeerId>) -> Result<(), SendError> {
        let outcome = self.try_post(entry, hidden_from);
        if outcome.is_err() {
            self.withdraw(entry);
        }
        outcome
    }

    fn try_post(&mut self, entry: &mut Entry, hidden_from: Option<PeerId>) -> Result<(), SendError> {
        let posted = match &mut entry.posted {
            Some(posted) => posted,
            unposted => {
                let (id, weight) = (self.sender.spawn(&entry.name)?, wire::weight(&entry.name));
                self.sum = self.sum.wrapping_add(weight);
                let posted = unposted.insert(Posted { id, weight, hidden_from: None });
                entry.priority.map_or(Ok(()), |priority| self.sender.set_priority(id, priority))?;
                posted
            }
        };
        if posted.hidden_from != hidden_from {
            for (peer, relevant) in [(posted.hidden_from, true), (hidden_from, false)] {
                if let Some(peer) = peer.filter(|peer| self.peers.contains(peer)) {
                    self.sender.set_relevant(peer, posted.id, relevant)?;
                }
            }
            posted.hidden_from = hidden_from;
        }
        self.sender.set_attributes(posted.id, &entry.attributes)?;
        self.sender.set_state(posted.id, entry.captured_at, entry.state)
    }

    pub fn withdraw(&mut self, entry: &mut Entry) {
        if let Some(posted) = entry.posted.take() {
            self.withdraw_notice(posted.id, posted.weight);
        }
    }

    /// Posts a notice for every peer, or `only` for one.
    pub fn post_notice(&mut self, name: Name<'_>, only: Option<PeerId>) -> Result<EntityId, SendError> {
        let name = name.text();
        let (id, weight) = (self.sender.spawn(&name)?, wire::weight(&name));
        self.sum = self.sum.wrapping_add(weight);
        if let Some(only) = only {
            self.private.push(id);
            self.sender.set_priority(id, NOTICE_PRIORITY)?;
            for &peer in self.peers.iter().filter(|&&peer| peer != only) {
                self.sender.set_relevant(peer, id, false)?;
            }
        }
        Ok(id)
    }

    pub fn write_notice(&mut self, id: EntityId, room: Option<Payload>) -> Result<(), SendError> {
        self.sender.set_attributes(id, &Attributes { room, ..Attributes::new(&self.name) })
    }

    pub fn withdraw_notice(&mut self, id: EntityId, weight: u32) {
        if self.sender.despawn(id).is_ok() {
            self.sum = self.sum.wrapping_sub(weight);
            self.private.retain(|&other| other != id);
        }
    }
}
