//! Applies JSON messages, from snapwire or from a peer that knows nothing of streams.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::replicas::Replica;
use super::session::{Relation, Stream};
use super::window::{Arrival, Window};
use super::{Outcome, PacketKind, Receiver};
use crate::json::{self, Item, Kind, Message, StateMessage, StreamHeader};
use crate::state::{EntityId, Timestamp};
use crate::stream::ReceiveError;

/// How many removals are remembered. Packets from before the oldest of them count as stale.
const MAX_TOMBSTONES: usize = 4096;
/// A foreign peer has no nonce, so only a silence this long lets its counter start again.
const FOREIGN_RESTART: Duration = Duration::from_secs(2);

/// Recent removals, which keep a late packet from bringing an entity back.
#[derive(Debug, Default)]
pub(super) struct Tombstones {
    removed_in: HashMap<String, u64>,
    order: VecDeque<(u64, String)>,
    floor: u64,
}

impl Tombstones {
    fn add(&mut self, name: &str, sequence: u64) {
        if self.removed_in.get(name).is_some_and(|&known| known >= sequence) {
            return;
        }
        self.removed_in.insert(name.to_owned(), sequence);
        self.order.push_back((sequence, name.to_owned()));
        if let Some((oldest, name)) =
            (self.order.len() > MAX_TOMBSTONES).then(|| self.order.pop_front()).flatten()
        {
            self.floor = self.floor.max(oldest);
            if self.removed_in.get(&name) == Some(&oldest) {
                self.removed_in.remove(&name);
            }
        }
    }
}

/// The names that the application has lately had forgotten, and when.
#[derive(Debug, Default)]
pub(super) struct Forgotten(HashMap<String, Timestamp>);

impl Forgotten {
    pub fn add(&mut self, name: &str, now: Timestamp) {
        // Sweeping only when the map would grow keeps a burst of despawns linear.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, &mut at| is_recent(at, now));
        }
        self.0.insert(name.to_owned(), now);
    }

    fn contains(&self, name: &str, now: Timestamp) -> bool {
        self.0.get(name).is_some_and(|&at| is_recent(at, now))
    }
}

fn is_recent(at: Timestamp, now: Timestamp) -> bool {
    now.distance(at) <= FOREIGN_RESTART
}

impl Receiver {
    pub(super) fn receive_json(&mut self, now: Timestamp, packet: &[u8]) -> Result<Outcome, ReceiveError> {
        let mut reader = self.reader.take().unwrap_or_default();
        let outcome = reader.read(packet).map_err(ReceiveError::from).and_then(|message| match message {
            Message::State(message) => self.receive_message(now, message),
            Message::Pong { t0, t1, t2 } => {
                if let Some(times) = Timestamp::from_millis_f64(t1).zip(Timestamp::from_millis_f64(t2)) {
                    self.clock.hear_pong(now, |_, sent| sent.as_millis_f64() == t0, times);
                }
                Ok((PacketKind::Pong, None))
            }
            Message::Other if json::kind(packet) != Kind::Feedback => Ok((PacketKind::Application, None)),
            _ => Err(ReceiveError::WrongRecipient),
        });
        self.reader = Some(reader);
        outcome
    }

    fn receive_message(&mut self, now: Timestamp, message: &StateMessage) -> Result<Outcome, ReceiveError> {
        let is_news = match (&message.stream, message.number()) {
            (Some(header), Some(sequence)) => match self.receive_streamed(now, message, header, sequence)? {
                (PacketKind::State, _) => true,
                other => return Ok(other),
            },
            _ => self.receive_foreign(now, message)?,
        };
        self.refused.extend_from_slice(message.refused());
        Ok((if is_news { PacketKind::State } else { PacketKind::Stale }, message.number()))
    }

    /// The entity that a removal in packet `sequence` applies to: one whose state is from an earlier packet.
    fn removable(&self, name: &str, sequence: u64) -> Option<EntityId> {
        self.replicas.find(name).filter(|known| known.sequence < sequence).map(|known| known.id)
    }

    fn check_room(
        &self,
        message: &StateMessage,
        sequence: u64,
        is_new_stream: bool,
    ) -> Result<(), ReceiveError> {
        let (limit, known) = (self.config.max_entities, if is_new_stream { 0 } else { self.replicas.len() });
        if known + message.items().len() <= limit {
            return Ok(());
        }
        let is_known = |name: &str| !is_new_stream && self.replicas.find(name).is_some();
        let arriving = message.items().iter().filter(|item| !is_known(&item.name)).count();
        let mut leaving: Vec<&String> = message
            .removed()
            .iter()
            .filter(|name| !is_new_stream && self.removable(name, sequence).is_some())
            .collect();
        leaving.retain(|name| message.items().iter().all(|item| item.name != **name));
        leaving.sort_unstable();
        leaving.dedup();
        if known + arriving > limit + leaving.len() {
            Err(ReceiveError::TooManyEntities(limit))
        } else {
            Ok(())
        }
    }

    fn receive_streamed(
        &mut self,
        now: Timestamp,
        message: &StateMessage,
        header: &StreamHeader,
        sequence: u64,
    ) -> Result<Outcome, ReceiveError> {
        let relation = self.session.relate_nonce(header.nonce, header.opening);
        if relation == Relation::Unknown {
            self.session.request_reset(header.nonce, sequence);
            return Ok((PacketKind::Stale, None));
        }
        let arrival = match self.session.classify(relation, sequence) {
            Arrival::Late if sequence <= self.tombstones.floor => Arrival::TooOld,
            arrival => arrival,
        };
        if let Some(outcome) = self.session.turn_away(arrival, header.nonce, sequence) {
            return outcome;
        }
        self.check_room(message, sequence, relation == Relation::New)?;
        if relation == Relation::New {
            self.tombstones = Tombstones::default();
            self.open(Stream { nonce: header.nonce, sender: header.sender.clone().unwrap_or_default() });
        }
        self.accept(now, arrival, sequence, header.time);

        for name in message.removed() {
            self.tombstones.add(name, sequence);
            if let Some(id) = self.removable(name, sequence) {
                self.replicas.remove(id);
            }
        }
        for item in message.items() {
            let is_buried =
                || self.tombstones.removed_in.get(&item.name).is_some_and(|&removed| removed > sequence);
            match self.replicas.find(&item.name) {
                Some(known) if known.sequence >= sequence => {}
                Some(known) if known.details.incarnation == item.incarnation => {
                    self.apply_item(now, Some(known.id), item, sequence)
                }
                _ if is_buried() => {}
                _ => self.apply_item(now, None, item, sequence),
            }
        }
        let is_news = arrival == Arrival::Newest
            || !self.replicas.updated.is_empty()
            || !self.replicas.events.is_empty();
        Ok((if is_news { PacketKind::State } else { PacketKind::Stale }, Some(sequence)))
    }

    /// Applies a message without a stream header, in which each item has its own order.
    fn receive_foreign(&mut self, now: Timestamp, message: &StateMessage) -> Result<bool, ReceiveError> {
        // Its counters mean nothing beside a stream's, so it can only take the place of one that has ended.
        let replaces_stream = self.session.current.is_some();
        if replaces_stream && self.silence() <= FOREIGN_RESTART {
            return Ok(false);
        }
        self.check_room(message, u64::MAX, replaces_stream)?;
        if replaces_stream {
            self.session.close();
            self.replicas.restart();
            self.clock.restart();
        }
        if let Some(number) = message.number() {
            // The parts of a split message share their number, which only serves the loss statistics.
            let starts_again = match self.session.window.classify(number) {
                Arrival::Newest => false,
                Arrival::Late | Arrival::Duplicate => self.silence() > FOREIGN_RESTART,
                Arrival::TooOld | Arrival::TooFarAhead => true,
            };
            if starts_again {
                self.session.window = Window::default();
            }
            self.session.window.insert(number);
        }
        self.heard_at = Some(now);
        for name in message.removed() {
            if let Some(id) = self.replicas.find(name).map(|known| known.id) {
                self.replicas.remove(id);
            }
        }
        for item in message.items() {
            if self.forgotten.contains(&item.name, now) {
                continue;
            }
            let known = self.replicas.find(&item.name);
            if known.is_none_or(|known| supersedes(item, known, now)) {
                self.apply_item(now, known.map(|known| known.id), item, item.sequence);
                self.clock.hear_state(now, item.captured_at);
            }
        }
        Ok(message.items().is_empty()
            || !self.replicas.updated.is_empty()
            || !self.replicas.events.is_empty())
    }

    fn apply_item(&mut self, now: Timestamp, known: Option<EntityId>, item: &Item, sequence: u64) {
        let id = known.unwrap_or_else(|| self.replicas.spawn(item.name.clone(), item.incarnation));
        self.replicas.edit(id, Some(&item.inputs), |attributes| attributes.copy_from(&item.attributes));
        self.replicas.set_state(id, item.state, item.captured_at, (now, sequence));
    }
}

fn supersedes(item: &Item, known: &Replica, now: Timestamp) -> bool {
    let attributes = &known.details.attributes;
    if item.attributes.owner != attributes.owner {
        return item.attributes.epoch >= attributes.epoch;
    }
    let has_restarted =
        now.since(known.received_at) > FOREIGN_RESTART && known.sequence.saturating_sub(item.sequence) > 64;
    item.sequence > known.sequence || has_restarted
}
