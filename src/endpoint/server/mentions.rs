//! Keeps the reliable messages about an entity between its spawn and its removal, for one client.
//!
//! The client holds a message until it has the entity. If the entity goes before the client is known to have
//! seen it, a notice says so. And while a message about an entity that has gone may be missing, datagrams carry a
//! fence, which holds back the removals in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::delivery::{OutgoingMessages, queued_bytes};
use crate::format::datagram::RecordKind;
use crate::state::EntityId;
use crate::state::limits::MAX_QUEUED_BYTES;
use crate::stream::Sight;

/// An entity as a message names it.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub id: EntityId,
    pub serial: u64,
    pub name: Arc<str>,
}

#[derive(Debug)]
struct Mention {
    subject: Subject,
    /// The client has the message once it has this many records.
    records: u64,
    was_seen: bool,
    /// What had been queued before the first message.
    bytes_before: u64,
}

#[derive(Debug, Default)]
pub(super) struct Mentions {
    /// Those of the entities that the client still sees, by their serial numbers.
    open: BTreeMap<u64, Mention>,
    /// The client has every message about the others once it has this many records.
    fence: u64,
    /// What had been queued before the first message that the client may be holding for a spawn.
    held_from: Option<u64>,
}

impl Mentions {
    /// Whether the client could hold one more record behind those that wait for a spawn. With a full inbox it
    /// would refuse the notice that they may be waiting for.
    pub fn has_space(&self, record: &[u8], outgoing: &OutgoingMessages) -> bool {
        let end = outgoing.pushed_bytes() + queued_bytes(record.len()) as u64;
        self.held_from.is_none_or(|start| end - start < MAX_QUEUED_BYTES as u64)
    }

    /// Notes that this record, which was the last to be queued, is about an entity.
    pub fn note(&mut self, subject: &Subject, record: &[u8], outgoing: &OutgoingMessages) {
        let bytes_before = outgoing.pushed_bytes() - queued_bytes(record.len()) as u64;
        let first = || Mention { subject: subject.clone(), records: 0, was_seen: false, bytes_before };
        self.open.entry(subject.serial).or_insert_with(first).records = outgoing.pushed();
        self.held_from.get_or_insert(bytes_before);
    }

    /// Call it after each poll of the sender. Returns the fence.
    pub fn settle(
        &mut self,
        outgoing: &mut OutgoingMessages,
        sight: impl Fn(EntityId) -> Sight,
    ) -> Option<u64> {
        self.open.retain(|_, mention| {
            let sight = sight(mention.subject.id);
            // A stream that restarts withdraws everything, and shows it again.
            if sight == Sight::None || mention.was_seen && sight == Sight::Coming {
                let Subject { serial, name, .. } = &mention.subject;
                if !mention.was_seen {
                    outgoing.push_notice(RecordKind::Unseen { serial: *serial }.record(name.as_bytes()));
                }
                self.fence = self.fence.max(mention.records);
                return false;
            }
            mention.was_seen |= sight == Sight::Acknowledged;
            mention.records > outgoing.delivered() || !mention.was_seen
        });
        self.held_from = self.open.values().filter(|it| !it.was_seen).map(|it| it.bytes_before).min();
        Some(self.fence).filter(|&fence| fence > outgoing.delivered())
    }

    /// The stream has ended, so no message can wait for a spawn any more.
    pub fn withdraw_all(&mut self, outgoing: &mut OutgoingMessages) {
        self.settle(outgoing, |_| Sight::None);
    }
}
