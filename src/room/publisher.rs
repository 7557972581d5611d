//! The outgoing streams: the entities that this peer offers, and its notices.

use std::collections::{BTreeMap, BTreeSet};
use std::num::Wrapping;

use bytes::Bytes;

use super::entities::{Entry, Published};
use super::priorities::{Priorities, Urgency};
use super::wire::{self, MAX_PEER_NAME_BYTES, Name, Record};
use crate::state::fields::Row;
use crate::state::limits::MAX_EPOCH;
use crate::state::{Attributes, EntityId, NetState, Payload, PeerId, SettingError, Timestamp};
use crate::stream::{Carrier, Config, ReceiveError, SendError, Sender, Sight, Stats, Visibility};

/// Enough for a body or a notice in JSON, with the longest peer names.
const MIN_PACKET_BYTES: usize = 1000;

/// Enough of the budget for a packet with a small piece of a message, in any format.
const CARGO_BYTES: usize = 384;

/// A notice's place in the outgoing streams.
#[derive(Clone, Copy, Debug)]
pub struct Notice {
    id: EntityId,
    checksum: u32,
}

#[derive(Debug)]
pub struct Publisher {
    sender: Sender,
    name: String,
    /// The notices that are for one peer alone.
    private: BTreeSet<EntityId>,
    /// The sum of the checksums of all that is published.
    sum: Wrapping<u32>,
    /// For each peer, the part of `sum` that is hidden from it.
    hidden_sums: BTreeMap<PeerId, Wrapping<u32>>,
    priorities: Priorities,
    is_frozen: bool,
}

impl Publisher {
    pub fn new(name: &str, config: &Config) -> Result<Self, SettingError> {
        config.check()?;
        SettingError::require(config.mtu >= MIN_PACKET_BYTES, "mtu", "at least 1000 in a room", config.mtu)?;
        // A stream keeps each entity within half its budget.
        let budget = config.budget.unwrap_or(u32::MAX);
        let is_enough = budget as usize / 2 >= MIN_PACKET_BYTES;
        SettingError::require(is_enough, "budget", "at least 2000 bytes a second in a room", budget)?;
        Ok(Self {
            sender: Sender::new(name, config)?,
            name: name.to_owned(),
            private: BTreeSet::new(),
            sum: Wrapping(0),
            hidden_sums: BTreeMap::new(),
            priorities: Priorities::default(),
            is_frozen: false,
        })
    }

    pub fn add_peer(&mut self) -> Result<PeerId, SendError> {
        let peer = self.sender.add_peer()?;
        self.hidden_sums.insert(peer, Wrapping(0));
        Ok(peer)
    }

    pub fn remove_peer(&mut self, peer: PeerId) -> Result<(), SendError> {
        self.hidden_sums.remove(&peer);
        self.sender.remove_peer(peer)
    }

    /// From now on only private notices change, so that every peer comes to acknowledge all the rest.
    pub fn freeze(&mut self) {
        self.is_frozen = true;
    }

    pub fn is_frozen(&self) -> bool {
        self.is_frozen
    }

    /// Makes changes that were due before the streams were frozen, if they are.
    pub fn catch_up(&mut self, change: impl FnOnce(&mut Self)) {
        let was_frozen = std::mem::take(&mut self.is_frozen);
        change(self);
        self.is_frozen = was_frozen;
    }

    /// Says whether the next poll should leave space in the [`carrier`](Self::carrier) to a peer.
    pub fn expect_cargo(&mut self, peer: PeerId, has_cargo: bool) {
        if let Some(mut carrier) = self.sender.carrier(peer) {
            carrier.keep_space(if has_cargo { CARGO_BYTES } else { 0 });
        }
        if has_cargo {
            self.sender.request_cargo_space(peer);
        }
    }

    pub fn carrier(&mut self, peer: PeerId) -> Option<Carrier<'_>> {
        self.sender.carrier(peer)
    }

    /// Whether a peer is offered the entity of this name, and has yet to acknowledge any of it.
    pub fn is_coming(&mut self, peer: PeerId, name: &str) -> bool {
        let offer = self.sender.find(name);
        offer.zip(self.sender.carrier(peer)).is_some_and(|(id, carrier)| carrier.sight(id) == Sight::Coming)
    }

    pub fn receive(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), ReceiveError> {
        self.sender.receive(peer, now, packet)
    }

    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(PeerId, Bytes)> {
        self.sender.poll_transmit(now)
    }

    pub fn poll_timeout(&self) -> Option<Timestamp> {
        self.sender.poll_timeout()
    }

    pub fn set_mtu(&mut self, peer: PeerId, mtu: usize) -> Result<(), SendError> {
        self.sender.set_mtu(peer, mtu)
    }

    /// Refuses an entity that would not fit a packet of some other peer, which could then never own it.
    pub fn check_sendable(
        &self,
        name: &str,
        state: NetState,
        attributes: &Attributes,
        fields: Row,
    ) -> Result<(), SendError> {
        let worst = with_longest_claim(attributes);
        self.sender.check_entity(&worst.owner, name, &worst, &state)?;
        Ok(self.sender.check_fields(&worst.owner, name, &worst, fields, fields)?)
    }

    /// The same for an entity that is to have other fields.
    pub fn check_fields(&self, entry: &Entry, fields: Row) -> Result<(), SendError> {
        let worst = with_longest_claim(&entry.attributes);
        Ok(self.sender.check_fields(&worst.owner, &entry.name, &worst, entry.fields.row(), fields)?)
    }

    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        self.sender.stats(peer)
    }

    /// Whether a peer has acknowledged everything as it now is.
    pub fn is_acknowledged(&self, peer: PeerId) -> bool {
        self.sender.is_acknowledged(peer)
    }

    pub fn is_delivered(&self, peer: PeerId, notice: Notice) -> bool {
        self.sender.is_delivered(peer, notice.id)
    }

    /// The sum of the checksums of the names in the stream to a peer.
    pub fn sum_for(&self, peer: PeerId) -> u32 {
        (self.sum - self.hidden_sums.get(&peer).copied().unwrap_or_default()).0
    }

    /// Sends the entity as it now is. If that is refused, it is no longer sent at all.
    pub fn publish(&mut self, entry: &mut Entry, hidden_from: Option<PeerId>) -> Result<(), SendError> {
        // An entity whose removal is withheld keeps its name in the streams, so a namesake has to wait.
        if self.is_frozen || entry.published.is_none() && self.sender.find(&entry.name).is_some() {
            return Ok(());
        }
        self.try_publish(entry, hidden_from).inspect_err(|_| self.withdraw(entry))
    }

    fn try_publish(&mut self, entry: &mut Entry, hidden_from: Option<PeerId>) -> Result<(), SendError> {
        let published = match &mut entry.published {
            Some(published) => published,
            unpublished => {
                let Notice { id, checksum } = self.spawn(&entry.name)?;
                let priority = entry.priority.unwrap_or(Priorities::DEFAULT);
                let published = unpublished.insert(Published { id, checksum, priority, hidden_from: None });
                self.priorities.add(priority);
                self.sender.set_priority(id, priority)?;
                published
            }
        };
        if published.hidden_from != hidden_from {
            if let Some(peer) = self.unhide(published) {
                self.sender.reset_relevant(peer, published.id)?;
            }
            if let Some(peer) = hidden_from {
                self.sender.set_relevant(peer, published.id, false)?;
                self.hidden_sums.entry(peer).and_modify(|sum| *sum += published.checksum);
                published.hidden_from = hidden_from;
            }
        }
        self.sender.set_attributes_and_fields(published.id, &entry.attributes, entry.fields.row())?;
        self.sender.set_state(published.id, entry.captured_at, entry.state)
    }

    /// Counts the entity in every peer's sum again. Gives the peer that it was hidden from, unless removed.
    fn unhide(&mut self, published: &mut Published) -> Option<PeerId> {
        let peer = published.hidden_from.take()?;
        *self.hidden_sums.get_mut(&peer)? -= published.checksum;
        Some(peer)
    }

    pub fn set_state(
        &mut self,
        published: Published,
        now: Timestamp,
        state: NetState,
    ) -> Result<(), SendError> {
        self.sender.set_state(published.id, now, state)
    }

    pub fn set_attributes(&mut self, published: Published, attributes: &Attributes) -> Result<(), SendError> {
        self.sender.set_attributes(published.id, attributes)
    }

    pub fn set_fields(
        &mut self,
        published: Published,
        attributes: &Attributes,
        fields: Row,
    ) -> Result<(), SendError> {
        self.sender.set_attributes_and_fields(published.id, attributes, fields)
    }

    pub fn teleport(&mut self, published: Published) -> Result<(), SendError> {
        self.sender.teleport(published.id)
    }

    /// Copies the teleport counter, which the sender raises in a poll. Returns whether it may yet rise.
    pub fn read_teleports(&self, entry: &mut Entry) -> bool {
        let Some(Published { id, .. }) = entry.published.filter(|_| entry.status.is_local()) else {
            return false;
        };
        if let Some(sent) = self.sender.attributes(id) {
            entry.attributes.teleports = sent.teleports;
        }
        self.sender.is_teleporting(id)
    }

    pub fn cancel_teleport(&mut self, entry: &Entry) {
        if let Some(published) = entry.published {
            self.sender.cancel_teleport(published.id);
        }
    }

    pub fn set_priority(&mut self, entry: &mut Entry, priority: f32) -> Result<(), SendError> {
        SettingError::positive("priority", priority)?;
        entry.priority = Some(priority);
        let Some(published) = &mut entry.published else { return Ok(()) };
        self.priorities.remove(std::mem::replace(&mut published.priority, priority));
        self.priorities.add(priority);
        self.sender.set_priority(published.id, priority)
    }

    pub fn withdraw(&mut self, entry: &mut Entry) {
        entry.published.take().into_iter().for_each(|published| self.withdraw_offer(published));
    }

    pub fn withdraw_offer(&mut self, mut published: Published) {
        if !self.is_frozen {
            self.unhide(&mut published);
            self.priorities.remove(published.priority);
            self.despawn(published.id, published.checksum);
        }
    }

    /// Posts a notice for every peer, unless the streams are frozen.
    pub fn post(&mut self, name: Name<'_>) -> Result<Option<Notice>, SendError> {
        if self.is_frozen {
            return Ok(None);
        }
        let notice = self.spawn(&name.text())?;
        self.set_urgency(notice, Urgency::Normal);
        Ok(Some(notice))
    }

    /// Posts a notice for one peer alone.
    pub fn post_to(&mut self, recipient: PeerId, name: Name<'_>) -> Result<Notice, SendError> {
        let notice = self.spawn(&name.text())?;
        debug_assert_eq!(notice.checksum, 0, "a private notice is in no peer's sum");
        self.private.insert(notice.id);
        self.set_urgency(notice, Urgency::High);
        self.sender.set_visibility(notice.id, Visibility::Hidden)?;
        self.sender.set_relevant(recipient, notice.id, true)?;
        Ok(notice)
    }

    /// Sets the payload of a private notice.
    pub fn write(&mut self, notice: Notice, room: Option<Payload>) -> Result<(), SendError> {
        self.set_urgency(notice, Urgency::High);
        self.sender.set_attributes(notice.id, &Attributes { room, ..Attributes::new(&self.name) })
    }

    /// Sends a notice after the entities, where there is not enough bandwidth for all.
    pub fn demote(&mut self, notice: Notice) {
        self.set_urgency(notice, Urgency::Low);
    }

    fn set_urgency(&mut self, notice: Notice, urgency: Urgency) {
        let set = self.sender.set_priority(notice.id, self.priorities.for_notice(urgency));
        debug_assert!(set.is_ok(), "the notice was taken down");
    }

    pub fn take_down(&mut self, notice: Notice) {
        if self.private.remove(&notice.id) || !self.is_frozen {
            self.despawn(notice.id, notice.checksum);
        }
    }

    fn spawn(&mut self, name: &str) -> Result<Notice, SendError> {
        let notice = Notice { id: self.sender.spawn(name)?, checksum: wire::checksum(name) };
        self.sum += notice.checksum;
        Ok(notice)
    }

    fn despawn(&mut self, id: EntityId, checksum: u32) {
        let despawned = self.sender.despawn(id);
        debug_assert!(despawned.is_ok(), "it was withdrawn twice");
        self.sum -= checksum;
    }
}

fn with_longest_claim(attributes: &Attributes) -> Attributes {
    let longest = "x".repeat(MAX_PEER_NAME_BYTES);
    Attributes {
        owner: longest.clone(),
        epoch: MAX_EPOCH,
        holder: Some(longest),
        room: wire::write(&Record::LONGEST),
        ..attributes.clone()
    }
}
