//! The entities that unread messages are about. One that is removed lingers until those have been read.

use std::collections::BTreeMap;

use super::entry::Entry;
use crate::room::wire::Identity;
use crate::state::EntityId;

#[derive(Debug, Default)]
pub struct Pins {
    counts: BTreeMap<Identity, usize>,
    lingering: BTreeMap<Identity, EntityId>,
    /// They have lingered, and no message is about them any more.
    released: Vec<EntityId>,
}

impl Pins {
    pub fn add(&mut self, identity: &Identity) {
        *self.counts.entry(identity.clone()).or_default() += 1;
    }

    pub fn remove(&mut self, identity: &Identity) {
        let count = self.counts.get_mut(identity).expect("only what was pinned is unpinned");
        *count -= 1;
        if *count == 0 {
            self.counts.remove(identity);
            self.released.extend(self.lingering.remove(identity));
        }
    }

    /// Returns whether an entity that is being removed has to linger.
    pub fn keep(&mut self, id: EntityId, entry: &Entry) -> bool {
        if self.counts.is_empty() {
            return false;
        }
        // A transient entity can return and go again while its first life lingers.
        let identity = entry.identity();
        self.counts.contains_key(&identity) && *self.lingering.entry(identity).or_insert(id) == id
    }

    pub fn lingering(&self, identity: &Identity) -> Option<EntityId> {
        self.lingering.get(identity).copied()
    }

    pub fn all_lingering(&self) -> impl Iterator<Item = &Identity> {
        self.lingering.keys()
    }

    pub fn pop_released(&mut self) -> Option<EntityId> {
        self.released.pop()
    }
}
