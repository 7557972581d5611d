//! The entities that outgoing messages are about, and the removals that wait for those messages.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::room::entities::Published;
use crate::room::wire::Identity;

/// Each message about an entity has a clone of this for as long as it is on its way.
pub type Mention = Arc<Identity>;

/// A removal that the other peers have not been told of.
#[derive(Debug)]
pub struct Withheld {
    pub entity: Identity,
    /// It stays in the streams, so that every peer gets to see the entity.
    pub offer: Option<Published>,
    /// The room's uptime at which it is told in any case.
    pub deadline: Duration,
}

#[derive(Debug, Default)]
pub struct Mentions {
    mentions: BTreeSet<Mention>,
    withheld: Vec<Withheld>,
}

impl Mentions {
    pub fn mention(&mut self, entity: &Identity) -> Mention {
        let mention = self.mentions.get(entity).cloned().unwrap_or_else(|| Arc::new(entity.clone()));
        self.mentions.insert(mention.clone());
        mention
    }

    /// Whether a message about the entity is on its way.
    pub fn is_mentioned(&self, entity: &Identity) -> bool {
        self.mentions.get(entity).is_some_and(is_in_use)
    }

    pub fn withhold(&mut self, removal: Withheld) {
        self.withheld.push(removal);
    }

    pub fn is_withholding(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// The removals that have nothing more to wait for.
    pub fn take_due(&mut self, uptime: Duration) -> Vec<Withheld> {
        self.mentions.retain(is_in_use);
        let is_due = |it: &mut Withheld| it.deadline <= uptime || !self.mentions.contains(&it.entity);
        self.withheld.extract_if(.., is_due).collect()
    }
}

/// One clone is the set's own.
fn is_in_use(mention: &Mention) -> bool {
    Arc::strong_count(mention) > 1
}
