//! The fields that a receiver has been sent of one entity, for later packets to build on.

use crate::state::fields::{Row, Rows, Schema};

/// A sender builds only on its last 33 versions, which is fewer than remain when a full list drops its oldest.
const MAX_RUNS: usize = 64;
const DROPPED_RUNS: usize = 16;
/// Packets that have been overtaken build on older versions than the newest does.
const SPARE_RUNS: usize = 6;

/// The first and the last of some packets that brought the same values, with no other received in between.
#[derive(Clone, Copy, Debug)]
struct Run {
    first: u64,
    last: u64,
}

#[derive(Debug)]
pub(super) struct Baselines {
    runs: Rows<Run>,
    /// What came before this packet has been dropped.
    floor: u64,
}

impl Baselines {
    pub fn new(schema: &Schema) -> Self {
        Self { runs: Rows::new(schema), floor: 0 }
    }

    /// How many runs begin at or before a packet.
    #[inline]
    fn count_until(&self, sequence: u64) -> usize {
        self.runs.labels().iter().rposition(|run| run.first <= sequence).map_or(0, |place| place + 1)
    }

    /// The newest values that came at or before a packet, if they are kept.
    #[inline]
    pub fn at(&self, sequence: u64) -> Option<Row<'_>> {
        self.count_until(sequence).checked_sub(1).map(|place| self.runs.row(place))
    }

    /// Whether a packet's values can be kept. Other values in the middle of a run cannot, as it is no longer
    /// known which of the run's packets came after them.
    #[inline]
    pub fn has_place_for(&self, schema: &Schema, sequence: u64, row: Row) -> bool {
        self.count_until(sequence).checked_sub(1).is_none_or(|place| {
            self.runs.labels()[place].last < sequence
                || self.runs.row(place).differences(row, schema).is_empty()
        })
    }

    /// Keeps a packet's values. Their update builds on what came by the packet `built_on`, and later ones
    /// build on nothing older. Packets between that and the horizon may have arrived without the sender's knowing.
    #[inline]
    pub fn keep(&mut self, schema: &Schema, sequence: u64, built_on: u64, row: Row) {
        debug_assert!(self.has_place_for(schema, sequence, row));
        if self.runs.is_full() {
            self.drop_oldest(built_on);
        }
        if sequence < self.floor {
            return;
        }
        let place = self.count_until(sequence);
        let is_same = |&place: &usize| self.runs.row(place).differences(row, schema).is_empty();
        match (place.saturating_sub(1)..self.runs.len().min(place + 1)).find(is_same) {
            Some(neighbour) => {
                let run = self.runs.label_mut(neighbour);
                *run = Run { first: run.first.min(sequence), last: run.last.max(sequence) };
            }
            None => self.runs.insert(place, Run { first: sequence, last: sequence }, row),
        }
    }

    fn drop_oldest(&mut self, built_on: u64) {
        let excess = if self.runs.len() >= MAX_RUNS { DROPPED_RUNS } else { 0 };
        let count = self.count_until(built_on).saturating_sub(1 + SPARE_RUNS).max(excess);
        if count > 0 {
            self.runs.remove(0..count);
            self.floor = self.runs.labels()[0].first;
        }
    }

    #[inline]
    pub fn bytes_held(&self) -> usize {
        size_of::<Self>() + self.runs.bytes_held()
    }
}
