use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::state::Timestamp;

const MAX_TOMBSTONES: usize = 4096;

#[derive(Debug)]
struct Tombstone {
    name: String,
    sequence: u64,
    made_at: Timestamp,
}

/// Recent removals, which keep a late packet from bringing an entity back. When one is forgotten, the packets
/// that it guarded against are ignored whole instead.
#[derive(Debug, Default)]
pub(crate) struct Tombstones {
    /// For each name, a packet before which no entity of that name is still alive.
    sequences: HashMap<String, u64>,
    order: VecDeque<Tombstone>,
    name_bytes: usize,
    floor: u64,
}

impl Tombstones {
    /// How long a removal is remembered, and so how late a packet may be while entities come and go.
    pub const LIFE: Duration = Duration::from_secs(1);

    pub fn add(&mut self, name: &str, sequence: u64, now: Timestamp) {
        if self.sequences.get(name).is_some_and(|&known| known >= sequence) {
            return;
        }
        self.sequences.insert(name.to_owned(), sequence);
        self.order.push_back(Tombstone { name: name.to_owned(), sequence, made_at: now });
        self.name_bytes += name.len();
        if self.order.len() > MAX_TOMBSTONES {
            self.forget_oldest();
        }
    }

    pub fn expire(&mut self, now: Timestamp) {
        while self.order.front().is_some_and(|oldest| now.distance(oldest.made_at) > Self::LIFE) {
            self.forget_oldest();
        }
        if self.order.is_empty() && self.order.capacity() > 256 {
            *self = Self { floor: self.floor, ..Self::default() };
        }
    }

    fn forget_oldest(&mut self) {
        if let Some(Tombstone { name, sequence, .. }) = self.order.pop_front() {
            self.raise_floor(sequence);
            self.name_bytes -= name.len();
            if self.sequences.get(&name) == Some(&sequence) {
                self.sequences.remove(&name);
            }
        }
    }

    /// Something has been forgotten that late packets up to this one would need.
    pub fn raise_floor(&mut self, sequence: u64) {
        self.floor = self.floor.max(sequence);
    }

    pub fn is_below_floor(&self, sequence: u64) -> bool {
        sequence <= self.floor
    }

    /// Whether an entity that this packet names has been removed since.
    pub fn buries(&self, name: &str, sequence: u64) -> bool {
        self.sequences.get(name).is_some_and(|&removed| removed > sequence)
    }

    pub fn bytes_held(&self) -> usize {
        2 * self.name_bytes + 3 * size_of::<Tombstone>() * self.order.len()
    }
}
