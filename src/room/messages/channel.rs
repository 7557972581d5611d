//! The messages between two linked peers, until either gives up on them or restarts. Times are the room's uptime.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::record::Letter;
use crate::delivery::{Ack, IncomingMessages, OutgoingMessages, QueueFull, queued_bytes};
use crate::room::notices::Mention;
use crate::state::limits::MAX_QUEUED_BYTES;
use crate::state::{Message, PeerId, Timestamp};

/// An unreliable message keeps its entity's removal back until it is sent, but for no longer than this.
const UNRELIABLE_MENTION_TIME: Duration = Duration::from_millis(250);

/// A reliable letter of a spoke's that the relay passes on. The ticket for each recipient has a clone.
#[derive(Debug)]
pub struct Origin {
    pub spoke: PeerId,
    /// The relay's token of the channel that it came in, and its number there.
    pub token: u32,
    pub number: u64,
}

/// Who has to be told if a reliable message fails.
#[derive(Clone, Debug)]
pub enum Author {
    /// This peer's application. `behind_relay` is the recipient if that is not the other end of the link.
    Local {
        message: Message,
        behind_relay: Option<String>,
    },
    Spoke(Arc<Origin>),
}

/// A message that is ready for any number of channels.
#[derive(Debug)]
pub struct Outbound {
    pub record: Bytes,
    /// An unreliable message has none.
    pub author: Option<Author>,
    pub mention: Option<Mention>,
}

/// A reliable message that is not known to have reached all its recipients.
#[derive(Debug)]
struct Ticket {
    /// Among the channel's reliable records.
    number: u64,
    author: Author,
    /// How often the relay has reported it, which is limited so that a relay cannot pile up events.
    failures: usize,
    mention: Option<Mention>,
    cost: usize,
    queued_at: Duration,
}

/// A letter that has arrived.
#[derive(Debug)]
pub struct Arrival {
    pub letter: Letter,
    /// An unreliable one has none.
    pub number: Option<u64>,
    /// What it counts as toward the limit on unread messages.
    pub cost: usize,
    pub arrived_at: Duration,
}

/// A reliable letter that waits at the relay for its entity, or for space.
#[derive(Debug)]
pub struct Held {
    pub arrival: Arrival,
    pub mention: Option<Mention>,
}

/// What the relay keeps of one spoke's reliable letters.
#[derive(Debug, Default)]
pub struct Transit {
    pub held: VecDeque<Held>,
    pub held_bytes: usize,
    /// From the oldest that some recipient still lacks.
    pub forwarded: VecDeque<Arc<Origin>>,
}

#[derive(Debug)]
struct UnsentMention {
    _mention: Mention,
    until: Duration,
}

#[derive(Debug)]
pub struct Channel {
    pub token: u32,
    /// The other end's token, once that end is known to have this one's.
    pub partner: Option<u32>,
    pub outgoing: OutgoingMessages,
    pub incoming: IncomingMessages,
    pub transit: Transit,
    /// At a spoke, the count that the relay has settled. Elsewhere an acknowledgement settles a message.
    settled: Option<u64>,
    tickets: VecDeque<Ticket>,
    ticket_bytes: usize,
    unsent_mentions: VecDeque<UnsentMention>,
    highest_acked: Option<u64>,
    /// When a new frame was last acknowledged, or there was nothing to wait for.
    progress_at: Duration,
}

impl Channel {
    pub fn new(token: u32, is_to_relay: bool, uptime: Duration) -> Self {
        Self {
            token,
            partner: None,
            outgoing: OutgoingMessages::default(),
            incoming: IncomingMessages::default(),
            transit: Transit::default(),
            settled: is_to_relay.then_some(0),
            tickets: VecDeque::new(),
            ticket_bytes: 0,
            unsent_mentions: VecDeque::new(),
            highest_acked: None,
            progress_at: uptime,
        }
    }

    /// What the packets from the end with one token to the end with the other are marked with.
    pub fn id(from: u32, to: u32) -> u32 {
        crc32fast::hash([from.to_le_bytes(), to.to_le_bytes()].as_flattened())
    }

    /// Whether the relay may pass on another reliable message. The last one can exceed the limit, or small
    /// ones would never leave space for a large one.
    pub fn has_space(&self) -> bool {
        self.ticket_bytes < MAX_QUEUED_BYTES
    }

    pub fn push(&mut self, outbound: &Outbound, uptime: Duration) -> Result<(), QueueFull> {
        let Outbound { record, author, mention } = outbound;
        if self.is_drained() {
            self.progress_at = uptime;
        }
        let Some(author) = author else {
            self.outgoing.push(record.clone(), false)?;
            let until = uptime + UNRELIABLE_MENTION_TIME;
            self.unsent_mentions.extend(mention.clone().map(|_mention| UnsentMention { _mention, until }));
            return Ok(());
        };
        let cost = queued_bytes(record.len());
        match author {
            Author::Local { .. } if self.ticket_bytes + cost > MAX_QUEUED_BYTES => return Err(QueueFull),
            _ => debug_assert!(self.has_space()),
        }
        let (number, author, mention) = (self.outgoing.pushed(), author.clone(), mention.clone());
        self.tickets.push_back(Ticket { number, author, failures: 0, mention, cost, queued_at: uptime });
        self.ticket_bytes += cost;
        self.outgoing.push_notice(record.clone());
        Ok(())
    }

    /// Returns false if the ack is for a frame that was never sent.
    pub fn acknowledge(&mut self, now: Timestamp, ack: &Ack, uptime: Duration) -> bool {
        let is_sound = self.outgoing.acknowledge(now, ack);
        if is_sound && Some(ack.highest) > self.highest_acked {
            (self.highest_acked, self.progress_at) = (Some(ack.highest), uptime);
        }
        is_sound
    }

    /// Takes the relay's word for so many letters. Returns false if there have not been that many.
    pub fn note_settled(&mut self, count: u64) -> bool {
        let is_sound = count <= self.outgoing.pushed();
        if is_sound {
            self.settled = self.settled.max(Some(count));
        }
        is_sound
    }

    /// Takes the relay's word that a letter has failed for one recipient, of at most `max_peers`. Gives its message.
    pub fn note_failed(&mut self, number: u64, max_peers: usize) -> Option<Message> {
        let place = self.tickets.binary_search_by_key(&number, |ticket| ticket.number).ok()?;
        let Ticket { author: Author::Local { message, .. }, failures, .. } = &mut self.tickets[place] else {
            return None;
        };
        *failures += 1;
        (*failures < max_peers).then(|| message.clone())
    }

    /// How many of the reliable records have reached all their recipients.
    fn arrived(&self) -> u64 {
        self.outgoing.delivered().min(self.settled.unwrap_or(u64::MAX))
    }

    /// Forgets the messages that have arrived. One about an entity that `is_coming` is kept for up to `patience`,
    /// so that the entity is not removed before it has been seen.
    pub fn settle(&mut self, uptime: Duration, patience: Duration, mut is_coming: impl FnMut(&str) -> bool) {
        let arrived = self.arrived();
        let mut is_done = |ticket: &mut Ticket| {
            ticket.number < arrived
                && (ticket.queued_at + patience <= uptime
                    || !ticket.mention.as_ref().is_some_and(|entity| is_coming(&entity.name)))
        };
        while let Some(ticket) = self.tickets.pop_front_if(&mut is_done) {
            self.ticket_bytes -= ticket.cost;
        }
        let is_all_sent = !self.outgoing.is_waiting();
        while self.unsent_mentions.pop_front_if(|unsent| is_all_sent || unsent.until <= uptime).is_some() {}
        if self.is_drained() {
            self.progress_at = uptime;
        }
    }

    /// The reliable records that the other end has yet to acknowledge.
    pub fn unacknowledged(&self) -> u64 {
        self.outgoing.pushed() - self.outgoing.delivered()
    }

    fn is_drained(&self) -> bool {
        self.unacknowledged() == 0 && !self.outgoing.is_waiting()
    }

    /// Whether no message is on its way to or through the other end.
    pub fn is_idle(&self) -> bool {
        self.is_drained() && self.tickets.is_empty() && self.transit.held.is_empty()
    }

    /// Since when the other end has taken nothing of what waits for it.
    pub fn stalled_since(&self) -> Option<Duration> {
        (!self.is_drained()).then_some(self.progress_at)
    }

    /// The authors of the messages that may not have arrived, in order.
    pub fn into_failures(self) -> impl Iterator<Item = Author> {
        let arrived = self.arrived();
        self.tickets.into_iter().filter(move |ticket| ticket.number >= arrived).map(|ticket| ticket.author)
    }
}
