//! The removals that a peer remembers, and repeats to every other.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::RoomError;
use super::outbox::Outbox;
use super::wire::{self, Name, Record};
use crate::EntityId;

#[derive(Debug)]
pub struct Removals {
    notices: BTreeSet<String>,
    /// Those of run-time entities. A joiner brings the scene's bodies along, so theirs stay.
    passing: VecDeque<Passing>,
    limit: usize,
}

#[derive(Debug)]
struct Passing {
    name: String,
    notice: EntityId,
    looked_at: Duration,
    was_known: bool,
}

impl Removals {
    pub fn new(limit: usize) -> Self {
        Self { notices: BTreeSet::new(), passing: VecDeque::new(), limit }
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
        notice: Name<'_>,
        awake: Duration,
        outbox: &mut Outbox,
    ) -> Result<(), RoomError> {
        if self.contains(notice) {
            return Ok(());
        }
        if self.len() >= self.limit {
            return Err(RoomError::TooManyRemovals(self.limit));
        }
        let posted = outbox.post_notice(notice, None)?;
        self.notices.insert(notice.text());
        if matches!(notice, Name::Gone { birth: 1.., .. }) {
            self.passing.push_back(Passing {
                name: notice.text(),
                notice: posted,
                looked_at: awake,
                was_known: false,
            });
        }
        Ok(())
    }

    /// Looks at each removal of a run-time entity once a `period`, and forgets it the second time in a row
    /// that every peer has it. One look could come before a relay's own notice had arrived.
    pub fn forget(
        &mut self,
        (awake, period): (Duration, Duration),
        outbox: &mut Outbox,
        known_to_all: impl Fn(&Outbox, &str, EntityId) -> bool,
    ) {
        while let Some(removal) = self.passing.pop_front_if(|removal| removal.looked_at + period <= awake) {
            let is_known = known_to_all(outbox, &removal.name, removal.notice);
            if is_known && removal.was_known {
                self.notices.remove(&removal.name);
                outbox.withdraw_notice(removal.notice, wire::weight(&removal.name));
            } else {
                self.passing.push_back(Passing { looked_at: awake, was_known: is_known, ..removal });
            }
        }
    }
}
