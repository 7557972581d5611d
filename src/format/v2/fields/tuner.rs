//! Fits a tuning to the changes that one peer has been sent.
//!
//! It counts in integers, so that packets are the same on every processor. It sees only what its own peer
//! does, so a tuning gives away nothing that is hidden from that peer.

use std::cmp::Reverse;

use super::change::{Change, difference};
use super::numbers::{fold, rice_half_bits};
use super::tuning::{MAX_ALL_FAVOURITES, MAX_FAVOURITES, MAX_ORDER, NumberCode, Tuning, has_numbers};
use crate::state::fields::{FieldSet, Schema};

/// A tuning goes in every packet for a round trip, so the rounds between two grow from the first to the last.
const FIRST_WAIT: u32 = 32;
const LAST_WAIT: u32 = 2048;
/// More updates than this tell nothing new, and would only cost time.
const MAX_UPDATES: u32 = 4096;
/// A field that has changed fewer times keeps its order.
const MIN_CHANGES: u32 = 8;
/// A flag costs less than a place in the list if a field changes in one of this many updates.
const BUSY_SHARE: u32 = 5;
const CANDIDATES: usize = 16;
const LENGTHS: usize = MAX_ORDER as usize + 1;

#[derive(Debug)]
pub(super) struct Tuner {
    tallies: Vec<Tally>,
    updates: u32,
    /// The rounds in which any change was sent, the last of them, and how many make a new tuning due.
    rounds: u32,
    last_round: u64,
    wait: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    /// The updates in which the field was set, and those in which it changed.
    chances: u32,
    changes: u32,
    /// How many of its differences had each length in bits, and how many of those that did not end at a favourite.
    all_lengths: [u16; LENGTHS],
    other_lengths: [u16; LENGTHS],
    candidates: [Candidate; CANDIDATES],
}

/// A value that may be a frequent one. It loses its place when it has no votes left.
#[derive(Clone, Copy, Debug, Default)]
struct Candidate {
    steps: i16,
    votes: u16,
    hits: u16,
}

impl Tuner {
    pub fn new(schema: &Schema) -> Self {
        let tallies = vec![Tally::default(); schema.fields().len()];
        Self { tallies, updates: 0, rounds: 0, last_round: 0, wait: FIRST_WAIT }
    }

    #[inline]
    pub fn observe(&mut self, schema: &Schema, tuning: &Tuning, round: u64, change: &Change) {
        if change.kept().is_empty() {
            return;
        }
        self.rounds =
            self.rounds.saturating_add((std::mem::replace(&mut self.last_round, round) != round).into());
        if self.updates < MAX_UPDATES {
            self.updates += 1;
            self.count(schema, tuning, change);
        }
    }

    fn count(&mut self, schema: &Schema, tuning: &Tuning, change: &Change) {
        change.kept().indices().for_each(|index| self.tallies[index].chances += 1);
        for field in schema.select(change.altered) {
            let tally = &mut self.tallies[field.index];
            tally.changes += 1;
            if !has_numbers(field) {
                continue;
            }
            let (before, after) = (change.baseline.steps(field), change.row.steps(field));
            let single = if let [steps] = *after { i16::try_from(steps).ok() } else { None };
            single.into_iter().for_each(|steps| tally.vote(steps));
            let is_favourite =
                single.is_some_and(|steps| tuning.codes[field.index].favourites().contains(&steps));
            for (&before, &after) in before.iter().zip(after) {
                let length = u64::BITS - fold(difference(field, before, after)).leading_zeros();
                tally.all_lengths[length.min(MAX_ORDER) as usize] += 1;
                tally.other_lengths[length.min(MAX_ORDER) as usize] += u16::from(!is_favourite);
            }
        }
    }

    pub fn is_due(&self) -> bool {
        self.rounds >= self.wait
    }

    /// Makes a tuning suit what has been counted, and begins to count anew. Returns whether it has changed.
    pub fn fit(&mut self, schema: &Schema, tuning: &mut Tuning) -> bool {
        let (mut busy, mut spare_favourites, mut has_changed) =
            (FieldSet::default(), MAX_ALL_FAVOURITES, false);
        for ((field, tally), code) in schema.fields().iter().zip(&mut self.tallies).zip(&mut tuning.codes) {
            if tally.changes * BUSY_SHARE > tally.chances {
                busy = busy.with(field.index);
            }
            let fitted = match tally.changes {
                MIN_CHANGES.. if has_numbers(field) => tally.code(spare_favourites),
                _ => NumberCode::new(code.order),
            };
            spare_favourites -= fitted.favourites().len();
            has_changed |= std::mem::replace(code, fitted) != fitted;
            *tally = Tally::default();
        }
        (self.updates, self.rounds, self.wait) = (0, 0, LAST_WAIT.min(4 * self.wait));
        std::mem::replace(&mut tuning.busy, busy) != busy || has_changed
    }
}

impl Tally {
    /// Misra and Gries's count of frequent values: one that finds no place takes a vote from all the others.
    fn vote(&mut self, steps: i16) {
        let place = (self.candidates.iter().position(|candidate| candidate.steps == steps))
            .or_else(|| self.candidates.iter().position(|candidate| candidate.votes == 0));
        match place.map(|place| &mut self.candidates[place]) {
            Some(found) if found.steps == steps => {
                (found.votes, found.hits) = (found.votes + 1, found.hits + 1)
            }
            Some(free) => *free = Candidate { steps, votes: 1, hits: 1 },
            None => self.candidates.iter_mut().for_each(|candidate| candidate.votes -= 1),
        }
    }

    fn code(&mut self, spare_favourites: usize) -> NumberCode {
        let order = best_order(&self.all_lengths).unwrap_or(0);
        self.candidates.sort_unstable_by_key(|candidate| (Reverse(candidate.hits), candidate.steps));
        // In half bits. A favourite saves a difference and costs its choice, and every change pays for the flag.
        const CHOICE_COSTS: [i64; MAX_FAVOURITES + 1] = [0, 0, 2, 3];
        let saving = |count: usize| {
            let hits: i64 = self.candidates[..count].iter().map(|candidate| i64::from(candidate.hits)).sum();
            let flags = if count == 0 { 0 } else { 2 * i64::from(self.changes) };
            hits * (2 * i64::from(order + 2) - CHOICE_COSTS[count]) - flags
        };
        let count =
            (0..=MAX_FAVOURITES.min(spare_favourites)).min_by_key(|&count| -saving(count)).unwrap_or(0);
        let order = best_order(&self.other_lengths).filter(|_| count > 0).unwrap_or(order);
        let mut code = NumberCode::new(order as u8);
        self.candidates[..count].iter().for_each(|candidate| code.add_favourite(candidate.steps));
        code
    }
}

/// The order in which numbers of these lengths are shortest, unless there are none.
fn best_order(lengths: &[u16; LENGTHS]) -> Option<u32> {
    let cost = |order| -> u32 {
        (0..).zip(lengths).map(|(length, &count)| u32::from(count) * rice_half_bits(length, order)).sum()
    };
    (0..=MAX_ORDER).min_by_key(|&order| cost(order)).filter(|&order| cost(order) > 0)
}
