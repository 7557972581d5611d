//! Applies the messages of a peer that knows nothing of streams, in which each item has its own order.

use std::collections::HashMap;
use std::time::Duration;

use super::items::{apply_item, check_limits, has_changed};
use crate::delivery::{Arrival, Window};
use crate::format::json::{Item, StateMessage};
use crate::format::receive_error::ReceiveError;
use crate::format::target::Target;
use crate::state::Timestamp;
use crate::world::{RemovalReason, Replica};

/// Such a peer has no nonce, so only a silence this long lets its counter start again.
const RESTART_SILENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct ForeignPeer {
    /// The names that the application has lately had forgotten.
    forgotten: HashMap<String, Forgotten>,
}

/// When an entity was forgotten, on our clock and on the peer's.
#[derive(Clone, Copy, Debug)]
struct Forgotten {
    at: Timestamp,
    remote_at: Timestamp,
}

impl Forgotten {
    /// Whether an item is of that entity. One that was captured later is of a new entity by the same name.
    fn covers(&self, item: &Item, now: Timestamp) -> bool {
        is_recent(self.at, now) && item.captured_at <= self.remote_at
    }
}

impl ForeignPeer {
    pub fn forget(&mut self, name: &str, target: &Target) {
        let now = target.now;
        // Sweeping only when the map would grow keeps a burst of despawns linear.
        if self.forgotten.len() == self.forgotten.capacity() {
            self.forgotten.retain(|_, forgotten| is_recent(forgotten.at, now));
        }
        self.forgotten
            .insert(name.to_owned(), Forgotten { at: now, remote_at: target.inbound.clock.to_remote(now) });
    }

    /// Returns whether the message was news.
    pub fn apply(&mut self, message: &StateMessage, target: &mut Target) -> Result<bool, ReceiveError> {
        let (now, is_after_silence) = (target.now, target.inbound.silence(target.now) > RESTART_SILENCE);
        // Its counters mean nothing beside a stream's, so it can only take the place of one that has ended.
        let replaces_stream = target.inbound.current.is_some();
        if replaces_stream && !is_after_silence {
            return Ok(false);
        }
        check_limits(target, message, u64::MAX, replaces_stream)?;
        if replaces_stream {
            target.inbound.close();
            target.inbound.clock.restart();
            target.replicas.restart();
        }
        if let Some(number) = message.number() {
            count_message(&mut target.inbound.window, number, is_after_silence);
        }
        target.inbound.heard_at = Some(now);
        for name in message.removed() {
            if let Some(id) = target.replicas.find(name).map(|known| known.id) {
                target.replicas.remove(id, RemovalReason::Despawned);
            }
        }
        for item in message.items() {
            if self.forgotten.get(&item.name).is_some_and(|forgotten| forgotten.covers(item, now)) {
                continue;
            }
            let known = target.replicas.find(&item.name);
            if known.is_none_or(|known| supersedes(item, known, now)) {
                apply_item(target, known.map(|known| known.id), item, item.sequence, item.captured_at);
                target.inbound.clock.hear_state(now, item.captured_at);
            }
        }
        Ok(message.items().is_empty() || has_changed(&target.replicas))
    }
}

/// The parts of a split message share their number, which only serves the loss statistics.
fn count_message(window: &mut Window, number: u64, is_after_silence: bool) {
    let starts_again = match window.classify(number) {
        Arrival::Newest => false,
        Arrival::Late | Arrival::Duplicate => is_after_silence,
        Arrival::TooOld | Arrival::TooFarAhead => true,
    };
    if starts_again {
        *window = Window::default();
    }
    window.insert(number);
}

fn is_recent(at: Timestamp, now: Timestamp) -> bool {
    now.distance(at) <= RESTART_SILENCE
}

fn supersedes(item: &Item, known: &Replica, now: Timestamp) -> bool {
    let attributes = &known.details.attributes;
    if item.attributes.owner != attributes.owner {
        return item.attributes.epoch >= attributes.epoch;
    }
    let has_restarted =
        now.since(known.received_at) > RESTART_SILENCE && known.sequence.saturating_sub(item.sequence) > 64;
    item.sequence > known.sequence || has_restarted
}
