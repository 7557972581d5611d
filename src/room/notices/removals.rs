//! The removals that a peer remembers, and repeats to every other.
//!
//! A removal is a notice in every outgoing stream until all peers have it. Soon after it is only a tombstone,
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

/// How often a notice is checked for whether every peer has it. A younger one is probably still in flight.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// How long a removal is known by name at the least, so that a save made soon after it includes it.
const MIN_LIFETIME: Duration = Duration::from_millis(1500);
/// How long a peer that has just arrived may acknowledge notices without reading them, as it probes this one.
const ARRIVAL_TIME: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Removals {
    /// By the name of the notice.
    named: BTreeMap<Arc<str>, Removal>,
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
    /// It is `None` once every peer has it, or if this peer was leaving.
    notice: Option<Notice>,
    posted_at: Duration,
    /// The notice is still to be posted, after some messages about the entity.
    is_withheld: bool,
    /// At a spoke: the relay has told every other spoke.
    is_relayed: bool,
    /// At a spoke: since when the relay's stream has lacked the notice.
    lacking_since: Option<Duration>,
}

impl Removal {
    fn new(notice: Option<Notice>, posted_at: Duration) -> Self {
        Self { notice, posted_at, is_withheld: false, is_relayed: false, lacking_since: None }
    }

    /// Returns whether the other spokes have it. A spoke cannot see that, but the relay keeps its own notice
    /// until they do. A relay that has a tombstone posts none, so a long `wait` for it counts too.
    fn update_relayed(&mut self, is_lacking: bool, uptime: Duration, wait: Duration) -> bool {
        self.lacking_since = is_lacking.then(|| self.lacking_since.unwrap_or(uptime));
        self.is_relayed |= self.lacking_since.is_some_and(|since| since + wait <= uptime);
        self.is_relayed
    }
}

#[derive(Debug)]
struct Check {
    name: Arc<str>,
    due: Duration,
}

impl Removals {
    pub fn new(config: &RoomConfig) -> Self {
        Self {
            named: BTreeMap::new(),
            checks: VecDeque::new(),
            tombstones: Tombstones::new(8 * config.timeout),
            limit: config.max_removals,
            relay_wait: 4 * config.timeout,
        }
    }

    /// The number of removals that are known by name.
    pub fn len(&self) -> usize {
        self.named.len()
    }

    /// The names of their notices.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(|name| &**name)
    }

    pub fn contains(&self, removal: Name<'_>) -> bool {
        self.is_named(removal) || self.has_tombstone(removal)
    }

    fn is_named(&self, removal: Name<'_>) -> bool {
        !self.named.is_empty() && self.named.contains_key(removal.text().as_str())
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

    /// Posts the notice again if it was taken down, because some peer has not heard of it.
    pub fn repeat(
        &mut self,
        removal: Name<'_>,
        uptime: Duration,
        publisher: &mut Publisher,
    ) -> Result<(), RoomError> {
        if !self.has_tombstone(removal) {
            return Ok(());
        }
        let Some(named) = self.named.get_mut(removal.text().as_str()) else {
            return self.post(removal, uptime, publisher);
        };
        if named.notice.is_none() && !named.is_withheld {
            *named = Removal::new(publisher.post(removal)?, uptime);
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
        self.named.insert(name, Removal::new(notice, uptime));
        Ok(())
    }

    /// Takes back a notice that has just been posted, until [`disclose`](Self::disclose).
    pub fn withhold(&mut self, removal: Name<'_>, publisher: &mut Publisher) {
        if let Some(named) = self.named.get_mut(removal.text().as_str()) {
            named.notice.take().into_iter().for_each(|notice| publisher.take_down(notice));
            named.is_withheld = true;
        }
    }

    pub fn disclose(&mut self, removal: Name<'_>, uptime: Duration, publisher: &mut Publisher) {
        if let Some(named) = self.named.get_mut(removal.text().as_str()).filter(|named| named.is_withheld) {
            let notice = publisher.post(removal);
            debug_assert!(notice.is_ok(), "the streams have space for every remembered removal");
            *named = Removal::new(notice.ok().flatten(), uptime);
        }
    }

    /// Lets live entities go ahead of the notices so far, for the sake of a peer that has to catch up on both.
    pub fn demote(&self, uptime: Duration, publisher: &mut Publisher) {
        let old = self.named.values().filter(|removal| removal.posted_at + CHECK_INTERVAL <= uptime);
        old.filter_map(|removal| removal.notice).for_each(|notice| publisher.demote(notice));
    }

    /// The relay has taken down its notice of this name, so every spoke has it.
    pub fn note_relayed(&mut self, name: &str) {
        if let Some(removal) = self.named.get_mut(name) {
            removal.is_relayed = true;
        }
    }

    /// Takes down the notices that every peer has, and forgets old names and tombstones.
    pub fn expire(&mut self, uptime: Duration, membership: &Membership, publisher: &mut Publisher) {
        self.tombstones.expire(uptime);
        while let Some(Check { name, .. }) = self.checks.pop_front_if(|check| check.due <= uptime) {
            let (Some(removal), Some(Name::Gone { birth, entity })) =
                (self.named.get_mut(&name), Name::parse(&name))
            else {
                debug_assert!(false, "{name:?} is not a remembered removal");
                continue;
            };
            if let Some(notice) = removal.notice {
                let has_it = |peer: &Peer| {
                    peer.arrived_at + ARRIVAL_TIME <= uptime
                        && publisher.is_delivered(peer.id, notice)
                        && !offers(peer, birth, entity)
                };
                let is_known = if membership.role == Role::Spoke {
                    let relay = membership.peers().find(|relay| !relay.has_left() && has_it(relay));
                    let is_lacking =
                        relay.is_some_and(|relay| relay.is_synced && relay.receiver.find(&name).is_none());
                    removal.update_relayed(is_lacking, uptime, self.relay_wait) && relay.is_some()
                } else {
                    // A peer that has left can only return with a new room.
                    membership.peers().all(|peer| peer.has_left() || has_it(peer))
                };
                if is_known {
                    publisher.take_down(notice);
                    removal.notice = None;
                }
            }
            let is_over = removal.notice.is_none() && !removal.is_withheld;
            if is_over {
                self.tombstones.insert(birth, entity, uptime);
            }
            if is_over && removal.posted_at + MIN_LIFETIME <= uptime {
                self.named.remove(&name);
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
