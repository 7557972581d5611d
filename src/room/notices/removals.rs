//! The removals that a peer remembers, and repeats to every other.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use crate::room::config::{Role, RoomConfig};
use crate::room::error::RoomError;
use crate::room::membership::Membership;
use crate::room::publisher::{Notice, Publisher};
use crate::room::wire::{Name, Record};

#[derive(Debug)]
pub struct Removals {
    notices: BTreeSet<String>,
    /// Those of run-time entities. A joiner brings the scene's bodies along, so theirs stay.
    expiring: VecDeque<Expiring>,
    limit: usize,
    period: Duration,
}

#[derive(Debug)]
struct Expiring {
    name: String,
    notice: Option<Notice>,
    checked_at: Duration,
    was_known: bool,
}

impl Removals {
    pub fn new(config: &RoomConfig) -> Self {
        let period = 4 * config.timeout;
        Self { notices: BTreeSet::new(), expiring: VecDeque::new(), limit: config.max_removals, period }
    }

    pub fn len(&self) -> usize {
        self.notices.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.notices.iter().map(String::as_str)
    }

    pub fn contains(&self, notice: Name<'_>) -> bool {
        !self.notices.is_empty() && self.notices.contains(&notice.text())
    }

    /// Whether the entity was removed, or this lap of its epochs is void.
    pub fn rule_out(&self, entity: &str, Record { birth, lap, .. }: Record) -> bool {
        self.contains(Name::Gone { birth, entity }) || self.contains(Name::Void { birth, lap, entity })
    }

    pub fn remember(
        &mut self,
        name: Name<'_>,
        uptime: Duration,
        publisher: &mut Publisher,
    ) -> Result<(), RoomError> {
        if self.contains(name) {
            return Ok(());
        }
        if self.len() >= self.limit {
            return Err(RoomError::TooManyRemovals(self.limit));
        }
        let notice = publisher.post(name)?;
        self.notices.insert(name.text());
        if matches!(name, Name::Gone { birth: 1.., .. }) {
            self.expiring.push_back(Expiring {
                name: name.text(),
                notice,
                checked_at: uptime,
                was_known: false,
            });
        }
        Ok(())
    }

    /// Checks each removal of a run-time entity once a period, and forgets it the second time in a row
    /// that every peer has it. One check could come before a relay's own notice had arrived.
    pub fn expire(&mut self, uptime: Duration, membership: &Membership, publisher: &mut Publisher) {
        while let Some(removal) =
            self.expiring.pop_front_if(|removal| removal.checked_at + self.period <= uptime)
        {
            // A spoke cannot tell whether the other spokes have it, but the relay keeps it until they do.
            let is_known = membership.has_joined()
                && membership.peers().all(|peer| {
                    let is_relayed = membership.role == Role::Spoke
                        && !(peer.is_synced && peer.receiver.find(&removal.name).is_none());
                    !is_relayed && removal.notice.is_none_or(|notice| publisher.is_delivered(peer.id, notice))
                });
            if is_known && removal.was_known {
                self.notices.remove(&removal.name);
                removal.notice.into_iter().for_each(|notice| publisher.take_down(notice));
            } else {
                self.expiring.push_back(Expiring { checked_at: uptime, was_known: is_known, ..removal });
            }
        }
    }
}
