//! The removals that a peer remembers, and repeats to every other.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::RoomError;
use super::outbox::Outbox;
use super::wire::{self, Name, Record};
use crate::EntityId;

#[derive(Debug)]
pub struct Removals {
    notices: BTreeMap<String, EntityId>,
    /// Those of run-time entities, oldest first. A joiner brings the scene's bodies along, so theirs stay.
    passing: VecDeque<(Duration, String)>,
    limit: usize,
}

impl Removals {
    pub fn new(limit: usize) -> Self {
        Self { notices: BTreeMap::new(), passing: VecDeque::new(), limit }
    }

    pub fn len(&self) -> usize {
        self.notices.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.notices.keys().map(String::as_str)
    }

    pub fn contains(&self, notice: Name<'_>) -> bool {
        !self.notices.is_empty() && self.notices.contains_key(&notice.text())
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
        self.notices.insert(notice.text(), outbox.post_notice(notice, None)?);
        if matches!(notice, Name::Gone { birth: 1.., .. }) {
            self.passing.push_back((awake, notice.text()));
        }
        Ok(())
    }

    /// Forgets the removals of run-time entities that were learnt by `cutoff` and that every peer has.
    pub fn forget(
        &mut self,
        cutoff: Duration,
        outbox: &mut Outbox,
        known_to_all: impl Fn(&Outbox, EntityId) -> bool,
    ) {
        while let Some((_, name)) = self.passing.pop_front_if(|(learnt, name)| {
            *learnt <= cutoff && self.notices.get(name).is_none_or(|&id| known_to_all(outbox, id))
        }) {
            if let Some(id) = self.notices.remove(&name) {
                outbox.withdraw_notice(id, wire::weight(&name));
            }
        }
    }
}
