//! The packets that one peer has yet to acknowledge, and what becomes of them.

use std::collections::VecDeque;
use std::time::Duration;

use super::index_set::IndexSet;
use super::view::{Sent, View};
use crate::format::v1::{Anchor, Listed};
use crate::state::{Ack, Timestamp};
use crate::stream::stats::RoundTrip;

/// No acknowledgement counts after this long, or after this many rounds.
const MEMORY: Duration = Duration::from_secs(4);
const MEMORY_ROUNDS: u64 = 1024;
/// How far before the horizon a packet's list of entities may be taken from.
const LIST_REACH: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Unknown,
    Acknowledged,
    Lost,
}

#[derive(Clone, Copy, Debug)]
struct Flight {
    anchor: Anchor,
    round: u64,
    sent_at: Timestamp,
    /// Its entries, counted from the first that was ever sent.
    entries: (u64, u64),
    fate: Fate,
}

/// How long to wait before a packet is taken for lost.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub if_overtaken: Duration,
    pub otherwise: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Flights {
    flights: VecDeque<Flight>,
    entries: VecDeque<Sent>,
    dropped_entries: u64,
    /// The newest acknowledged packet, and its round.
    horizon: Option<(Anchor, u64)>,
    pub round_trip: RoundTrip,
    pub loss: f32,
}

impl Flights {
    pub fn horizon(&self) -> Option<&Anchor> {
        self.horizon.as_ref().map(|(anchor, _)| anchor)
    }

    /// How many rounds back, from this one, the peer's baselines may lie.
    pub fn reach(&self, round: u64) -> u64 {
        match self.horizon {
            Some((_, acknowledged)) if self.loss < 0.001 => (round - acknowledged).saturating_add(4),
            _ => u64::MAX,
        }
    }

    /// Adds an entry to the packet being filled.
    #[inline(always)]
    pub fn push(&mut self, sent: Sent) {
        if self.entries.len() == self.entries.capacity() {
            self.entries.reserve_exact(self.entries.len() / 16 + 16);
        }
        self.entries.push_back(sent);
    }

    /// Closes the packet being filled.
    pub fn launch(&mut self, anchor: Anchor, round: u64, now: Timestamp) {
        let start = self.flights.back().map_or(self.dropped_entries, |flight| flight.entries.1);
        let entries = (start, self.dropped_entries + self.entries.len() as u64);
        self.flights.push_back(Flight { anchor, round, sent_at: now, entries, fate: Fate::Unknown });
    }

    /// A flight's entries, in the two parts that the queue may have them in. Loops over slices are tighter.
    #[inline(always)]
    fn parts_of(&self, flight: &Flight) -> [&[Sent]; 2] {
        let [start, end] =
            [flight.entries.0, flight.entries.1].map(|at| (at - self.dropped_entries) as usize);
        let (front, back) = self.entries.as_slices();
        let split = front.len();
        [
            &front[start.min(split)..end.min(split)],
            &back[start.saturating_sub(split)..end.saturating_sub(split)],
        ]
    }

    #[inline(always)]
    fn entries_of(&self, flight: &Flight) -> impl DoubleEndedIterator<Item = &Sent> {
        let [front, back] = self.parts_of(flight);
        front.iter().chain(back)
    }

    /// Copies the acknowledged list that best predicts a packet of the first of these entities.
    pub fn list_for(&self, entities: &[u32], out: &mut Vec<Listed>) -> Option<u64> {
        let first = entities.first().copied().unwrap_or(u32::MAX);
        let horizon = self.horizon()?.sequence;
        let known = self.flights.iter().take_while(|flight| flight.anchor.sequence <= horizon);
        let usable = known.filter(|flight| flight.fate == Fate::Acknowledged && self.keeps_list(flight));
        // A list that ends only a few entities after the first is of less use than the next one.
        let reaches = |flight: &&Flight| {
            let late_entry = self.entries_of(flight).nth_back(8);
            flight.anchor.sequence == horizon || late_entry.is_some_and(|sent| sent.listed.index() >= first)
        };
        let flight = usable.into_iter().find(reaches)?;
        out.clear();
        for part in self.parts_of(flight) {
            out.extend(part.iter().map(|sent| sent.listed));
        }
        // Each entity before a list's first would have to be inserted, at more cost than having no list.
        let misses =
            out.first().is_some_and(|listed| entities.get(12).is_some_and(|&index| index < listed.index()));
        (!misses).then_some(flight.anchor.sequence)
    }

    fn keeps_list(&self, flight: &Flight) -> bool {
        self.horizon.is_some_and(|(anchor, round)| {
            flight.round == round && flight.anchor.sequence + LIST_REACH > anchor.sequence
        })
    }

    /// Returns whether the ack told anything new.
    pub fn acknowledge(
        &mut self,
        ack: &Ack,
        now: Timestamp,
        views: &mut [View],
        mut arrived: impl FnMut(u64),
    ) -> bool {
        let Some(front) = self.flights.front().map(|flight| flight.anchor.sequence) else { return false };
        let Some(last) = ack.highest.checked_sub(front) else { return false };
        let old_horizon = self.horizon().map(|anchor| anchor.sequence);
        let mut news = false;
        for at in 0..=last as usize {
            let flight = self.flights[at];
            let sequence = flight.anchor.sequence;
            let in_order = old_horizon.is_none_or(|horizon| sequence > horizon);
            if flight.fate == Fate::Acknowledged {
                continue;
            }
            if !ack.includes(sequence) {
                if in_order {
                    self.entries_of(&flight)
                        .for_each(|sent| views[sent.listed.index() as usize].shadowed = true);
                }
                continue;
            }
            for part in self.parts_of(&flight) {
                for sent in part {
                    views[sent.listed.index() as usize].acknowledge(sent, sequence, flight.round, in_order);
                }
            }
            self.settle(at, Fate::Acknowledged);
            arrived(sequence);
            news = true;
            if sequence == ack.highest && in_order {
                self.horizon = Some((flight.anchor, flight.round));
                self.round_trip.sample(now, now.since(flight.sent_at));
            }
        }
        news
    }

    fn settle(&mut self, at: usize, fate: Fate) {
        if std::mem::replace(&mut self.flights[at].fate, fate) == Fate::Unknown {
            self.loss += (f32::from(fate == Fate::Lost) - self.loss) / 128.0;
        }
    }

    /// Queues again what seems lost, and drops the packets that are of no more use.
    pub fn expire(
        &mut self,
        (now, round): (Timestamp, u64),
        patience: Patience,
        views: &mut [View],
        pending: &mut IndexSet,
        mut lost: impl FnMut(u64),
    ) {
        let horizon = self.horizon().map(|anchor| anchor.sequence);
        let passed = |flight: &Flight| horizon.is_some_and(|horizon| flight.anchor.sequence <= horizon);
        let age = |flight: &Flight| now.distance(flight.sent_at);
        let too_old = |flight: &Flight| age(flight) > MEMORY || round - flight.round > MEMORY_ROUNDS;
        for at in 0..self.flights.len() {
            let flight = self.flights[at];
            let wait = if passed(&flight) { patience.if_overtaken } else { patience.otherwise };
            if age(&flight) < wait && !too_old(&flight) {
                if passed(&flight) { continue } else { break }
            }
            if flight.fate == Fate::Unknown {
                for sent in self.entries_of(&flight) {
                    let view = &mut views[sent.listed.index() as usize];
                    if view.last_sent == flight.anchor.sequence {
                        view.lost = true;
                        pending.insert(sent.listed.index());
                    }
                }
                self.settle(at, Fate::Lost);
                lost(flight.anchor.sequence);
            }
        }
        while let Some(&flight) = self.flights.front() {
            if flight.fate == Fate::Unknown
                || !(too_old(&flight) || passed(&flight) && !self.keeps_list(&flight))
            {
                break;
            }
            if !passed(&flight) {
                self.entries_of(&flight).for_each(|sent| views[sent.listed.index() as usize].shadowed = true);
            }
            self.entries.drain(..(flight.entries.1 - self.dropped_entries) as usize);
            self.dropped_entries = flight.entries.1;
            self.flights.pop_front();
        }
    }

    /// Whether some packet with entities in it may still turn out lost.
    pub fn are_awaited(&self) -> bool {
        self.flights.iter().any(|flight| flight.fate == Fate::Unknown && flight.entries.0 < flight.entries.1)
    }
}
