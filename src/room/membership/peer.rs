//! One peer that this one exchanges packets with.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use crate::room::wire::{self, Greeting, Handshake};
use crate::state::{EntityId, PeerId};
use crate::stream::Receiver;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Added, and not heard yet.
    Awaited,
    Present,
    /// Not heard here for the timeout, but another peer of the mesh still hears it. It keeps its entities.
    Indirect,
    Silent,
    Left,
}

/// Times are the room's uptime.
#[derive(Debug)]
pub struct Peer {
    pub id: PeerId,
    pub name: String,
    pub receiver: Receiver,
    pub(super) presence: Presence,
    added_at: Duration,
    pub heard_at: Option<Duration>,
    /// When its present stream was first heard.
    pub arrived_at: Duration,
    /// Everything that it owned when it wrote its greeting has arrived.
    pub is_synced: bool,
    /// Its stream began anew, and is not synced yet.
    pub has_restarted: bool,
    pub greeting: Greeting,
    /// What its present stream says of the channel for messages.
    pub handshake: Option<Handshake>,
    /// Its present stream has said that it leaves.
    pub said_goodbye: bool,
    /// The sum of the checksums of the names in its stream, as received.
    sum: u32,
    checksums: HashMap<EntityId, u32>,
    /// Its removal notices that were applied, and must not be learnt again once they are forgotten here.
    pub applied_removals: BTreeSet<EntityId>,
    /// The other peers that it says it hears.
    pub(super) hears: BTreeSet<String>,
    /// It has been `Indirect` since it was last heard, so the others know its entities better.
    pub(super) was_indirect: bool,
    /// Something in its stream was passed over for lack of space.
    pub has_backlog: bool,
}

impl Peer {
    pub fn new(id: PeerId, name: &str, receiver: Receiver, uptime: Duration) -> Self {
        Self {
            id,
            name: name.to_owned(),
            receiver,
            presence: Presence::Awaited,
            added_at: uptime,
            heard_at: None,
            arrived_at: uptime,
            is_synced: false,
            has_restarted: false,
            greeting: Greeting::default(),
            handshake: None,
            said_goodbye: false,
            sum: 0,
            checksums: HashMap::new(),
            applied_removals: BTreeSet::new(),
            hears: BTreeSet::new(),
            was_indirect: false,
            has_backlog: false,
        }
    }

    /// All that its stream holds.
    pub fn stream_entities(&self) -> Vec<EntityId> {
        self.receiver.entities().map(|entity| entity.id()).collect()
    }

    /// An entity that came and went in one packet has no name any more, and adds nothing to the sum.
    pub fn note_spawn(&mut self, id: EntityId) {
        let checksum = self.receiver.entity(id).map_or(0, |entity| wire::checksum(entity.name()));
        self.checksums.insert(id, checksum);
        self.sum = self.sum.wrapping_add(checksum);
    }

    pub fn note_despawn(&mut self, id: EntityId) {
        self.sum = self.sum.wrapping_sub(self.checksums.remove(&id).unwrap_or(0));
        self.applied_removals.remove(&id);
    }

    pub fn note_restart(&mut self, uptime: Duration) {
        self.is_synced = false;
        self.has_restarted = true;
        self.arrived_at = uptime;
        self.said_goodbye = false;
    }

    /// Whether a packet of its present stream, if that is live, brings it into the room.
    pub fn can_arrive(&self) -> bool {
        !self.is_heard() && !self.said_goodbye
    }

    /// Whether all that its greeting counts has arrived.
    pub fn matches_greeting(&self) -> bool {
        self.greeting.sum == Some(self.sum)
    }

    /// Whether it is in the room, so that its claims count.
    pub fn is_present(&self) -> bool {
        matches!(self.presence, Presence::Present | Presence::Indirect)
    }

    /// Whether it is in the room and its packets arrive here.
    pub fn is_heard(&self) -> bool {
        self.presence == Presence::Present
    }

    /// Whether an answer from it is worth waiting for.
    pub fn is_expected(&self) -> bool {
        matches!(self.presence, Presence::Awaited | Presence::Present)
    }

    pub fn has_left(&self) -> bool {
        self.presence == Presence::Left
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.presence, Presence::Silent | Presence::Left)
    }

    pub fn silence(&self, uptime: Duration) -> Duration {
        uptime.saturating_sub(self.heard_at.unwrap_or(self.added_at))
    }
}
