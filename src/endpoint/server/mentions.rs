//! Keeps the reliable messages about an entity between its spawn and its removal, for one client.
//!
//! The client holds a message until it has the entity. If the entity goes before the client is known to have
//! seen it, a notice says so. And while a message about an entity that has gone may be missing, datagrams carry a
//! fence, which holds back the removals in them.

use std::sync::Arc;

use crate::delivery::OutgoingMessages;
use crate::format::datagram::RecordKind;
use crate::state::EntityId;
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
    is_withdrawn: bool,
}

#[derive(Debug, Default)]
pub(super) struct Mentions(Vec<Mention>);

impl Mentions {
    /// Notes that the last record that was queued is about an entity.
    pub fn note(&mut self, subject: &Subject, outgoing: &OutgoingMessages) {
        let records = outgoing.pushed();
        match self.0.iter_mut().rfind(|it| it.subject.id == subject.id && !it.is_withdrawn) {
            Some(mention) => mention.records = records,
            None => self.0.push(Mention {
                subject: subject.clone(),
                records,
                was_seen: false,
                is_withdrawn: false,
            }),
        }
    }

    /// Call it after each poll of the sender. Returns the fence.
    pub fn settle(
        &mut self,
        outgoing: &mut OutgoingMessages,
        sight: impl Fn(EntityId) -> Sight,
    ) -> Option<u64> {
        self.0.retain_mut(|mention| {
            if !mention.is_withdrawn {
                let sight = sight(mention.subject.id);
                // A stream that restarts withdraws everything, and shows it again.
                mention.is_withdrawn = sight == Sight::None || mention.was_seen && sight == Sight::Coming;
                mention.was_seen |= sight == Sight::Acknowledged;
                if mention.is_withdrawn && !mention.was_seen {
                    let Subject { serial, name, .. } = &mention.subject;
                    outgoing.push_notice(RecordKind::Unseen { serial: *serial }.record(name.as_bytes()));
                }
            }
            mention.records > outgoing.delivered() || !(mention.was_seen || mention.is_withdrawn)
        });
        self.0.iter().filter(|mention| mention.is_withdrawn).map(|mention| mention.records).max()
    }
}
