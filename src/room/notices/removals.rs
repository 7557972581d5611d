//! The removals that a peer remembers, and repeats to every other.
//!
//! A removal is a notice in every outgoing stream until all peers have it. After that it is only a tombstone,
//! which becomes a notice again if some peer still offers the entity. A joiner brings the scene's bodies
//! along, so their notices stay for good.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::tombstones::Tombstones;
use crate::room::config::{Role, RoomConfig};
use crate::room::error::RoomError;
use crate::room::membership::{Membership, Peer};
use crate::room::publisher::{Notice, Publisher};
use crate::room::wire::{self, Name, Record};

/// How often a notice is checked for whether every peer has it, and so the least time that it stays. That
/// leaves time to add a joiner that other peers have added already.
const CHECK_INTERVAL: Duration = Duration::from_millis(1500);
/// A notice younger than this is probably still on its way to the peers that see the entity.
const IN_FLIGHT: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Removals {
    /// By the name of the notice.
    posted: BTreeMap<Arc<str>, Removal>,
    /// The notices of run-time entities, in the order of their next checks.
    checks: VecDeque<Check>,
    tombstones: Tombstones,
    limit: usize,
    /// How long a relay's stream has to lack a notice that was never seen in it, for a spoke to forget it.
    relay_wait: Duration,
}

/// Times are the room's uptime.
#[derive(Debug)]
struct Removal {
    /// It is `None` if this peer was leaving.
    notice: Option<Notice>,
    posted_at: Duration,
    /// At a spoke, when it can assume that the relay has told every other spoke.
    relayed_at: Option<Duration>,
}

#[derive(Debug)]
struct Check {
    name: Arc<str>,
    due: Duration,
}

impl Removals {
    pub fn new(config: &RoomConfig) -> Self {
        Self {
            posted: BTreeMap::new(),
            checks: VecDeque::new(),
            tombstones: Tombstones::new(8 * config.timeout),
            limit: config.max_removals,
            relay_wait: 4 * config.timeout,
        }
    }

    /// The number of notices.
    pub fn len(&self) -> usize {
        self.posted.len()
    }

    /// The names of the notices.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.posted.keys().map(|name| &**name)
    }

    pub fn contains(&self, removal: Name<'_>) -> bool {
        self.is_posted(removal) || self.has_tombstone(removal)
    }

    fn is_posted(&self, removal: Name<'_>) -> bool {
        !self.posted.is_empty() && self.posted.contains_key(removal.text().as_str())
    }

    fn has_tombstone(&self, removal: Name<'_>) -> bool {
        matches!(removal, Name::Gone { birth, entity } if self.tombstones.contains(birth, entity))
    }

    /// Whether the entity was removed, or this lap of its epochs is void.
    pub fn rule_out(&self, entity: &str, Record { birth, lap, .. }: Record) -> bool {
        self.contains(Name::Gone { birth, entity }) || self.contains(Name::Void { birth, lap, entity })
    }

    pub fn remember(
        &mut self,
        removal: Name<'_>,
        uptime: Duration,
        publisher: &mut Publisher,
    ) -> Result<(), RoomError> {
        if self.contains(removal) { Ok(()) } else { self.post(removal, uptime, publisher) }
    }

    /// Posts the notice again if only its tombstone is left, because some peer has not heard of it.
    pub fn repeat(
        &mut self,
        removal: Name<'_>,
        uptime: Duration,
        publisher: &mut Publisher,
    ) -> Result<(), RoomError> {
        if self.has_tombstone(removal) && !self.is_posted(removal) {
            self.post(removal, uptime, publisher)?;
        }
        Ok(())
    }

    fn post(
        &mut self,
        removal: Name<'_>,
        uptime: Duration,
        publisher: &mut Publisher,
    ) -> Result<(), RoomError> {
        if self.len() >= self.limit {
            return Err(RoomError::TooManyRemovals(self.limit));
        }
        let notice = publisher.post(removal)?;
        let name: Arc<str> = removal.text().into();
        if matches!(removal, Name::Gone { birth: 1.., .. }) {
            self.checks.push_back(Check { name: name.clone(), due: uptime + CHECK_INTERVAL });
        }
        self.posted.insert(name, Removal { notice, posted_at: uptime, relayed_at: None });
        Ok(())
    }

    /// Lets live entities go ahead of the notices so far, for the sake of a peer that has to catch up on both.
    pub fn demote(&self, uptime: Duration, publisher: &mut Publisher) {
        let old = self.posted.values().filter(|removal| removal.posted_at + IN_FLIGHT <= uptime);
        old.filter_map(|removal| removal.notice).for_each(|notice| publisher.demote(notice));
    }

    /// The relay has taken down its notice of this name, so every spoke has it.
    pub fn note_relayed(&mut self, name: &str, uptime: Duration) {
        if let Some(removal) = self.posted.get_mut(name) {
            removal.relayed_at = Some(uptime);
        }
    }

    /// Turns the notices that every peer has into tombstones, and drops old tombstones.
    pub fn expire(&mut self, uptime: Duration, membership: &Membership, publisher: &mut Publisher) {
        self.tombstones.expire(uptime);
        while let Some(Check { name, .. }) = self.checks.pop_front_if(|check| check.due <= uptime) {
            let (Some(removal), Some(Name::Gone { birth, entity })) =
                (self.posted.get_mut(&name), Name::parse(&name))
            else {
                debug_assert!(false, "{name:?} is not a posted removal");
                continue;
            };
            let has_it = |peer: &Peer| {
                removal.notice.is_none_or(|notice| publisher.is_delivered(peer.id, notice))
                    && !offers(peer, birth, entity)
            };
            let is_known = if membership.role == Role::Spoke {
                // A spoke cannot tell whether the other spokes have it, but the relay keeps it until they do.
                let is_dropped =
                    |relay: &Peer| has_it(relay) && !relay.has_left() && relay.receiver.find(&name).is_none();
                let relay = membership.peers().find(|relay| is_dropped(relay));
                removal.relayed_at = relay.filter(|relay| !relay.has_restarted).and_then(|relay| {
                    removal.relayed_at.or(relay.is_synced.then_some(uptime + self.relay_wait))
                });
                removal.relayed_at.is_some_and(|at| at <= uptime)
            } else {
                // A peer that has left can only return with a new room.
                membership.peers().all(|peer| peer.has_left() || has_it(peer))
            };
            if is_known {
                removal.notice.into_iter().for_each(|notice| publisher.take_down(notice));
                self.posted.remove(&name);
                self.tombstones.insert(birth, entity, uptime);
            } else {
                self.checks.push_back(Check { name, due: uptime + CHECK_INTERVAL });
            }
        }
    }
}

/// Whether the peer's stream still holds the entity. If that peer fell silent now, the offer would count
/// again whenever it returned.
fn offers(peer: &Peer, birth: u32, entity: &str) -> bool {
    let record = peer.receiver.find(entity).and_then(|offer| wire::read::<Record>(offer.attributes()));
    record.is_some_and(|record| record.birth == birth)
}
