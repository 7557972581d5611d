use std::collections::{HashMap, VecDeque};

/// How many removals are remembered. Packets from before the oldest of them count as stale.
const MAX_TOMBSTONES: usize = 4096;

/// Recent removals, which keep a late packet from bringing an entity back.
#[derive(Debug, Default)]
pub(crate) struct Tombstones {
    removed_in: HashMap<String, u64>,
    order: VecDeque<(u64, String)>,
    pub floor: u64,
}

impl Tombstones {
    pub fn add(&mut self, name: &str, sequence: u64) {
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

    /// Whether the name was removed after this packet was sent.
    pub fn buries(&self, name: &str, sequence: u64) -> bool {
        self.removed_in.get(name).is_some_and(|&removed| removed > sequence)
    }
}
