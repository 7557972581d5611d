use std::collections::{BTreeMap, HashMap, VecDeque};

/// The removals that a JSON peer is still to acknowledge. They go by name, as JSON has no entity numbers.
///
/// Each has a ticket, so that one that was cancelled or replaced is simply passed over in the queues.
#[derive(Debug, Default)]
pub(super) struct PendingRemovals {
    /// Each name's ticket, and the incarnation that was removed.
    names: HashMap<String, (u64, u8)>,
    next_ticket: u64,
    waiting: VecDeque<(u64, String)>,
    /// By the packet that carries them.
    sent: BTreeMap<u64, Vec<(u64, String)>>,
}

impl PendingRemovals {
    pub fn add(&mut self, name: &str, incarnation: u8) {
        self.names.insert(name.to_owned(), (self.next_ticket, incarnation));
        self.waiting.push_back((self.next_ticket, name.to_owned()));
        self.next_ticket += 1;
    }

    /// The incarnation for a new entity, which differs from any that the peer may still have by this name.
    pub fn next_incarnation(&self, name: &str) -> u8 {
        self.names.get(name).map_or(0, |(_, incarnation)| incarnation.wrapping_add(1))
    }

    /// An entity of this name is being sent, which replaces the removed one.
    pub fn cancel(&mut self, name: &str) {
        self.names.remove(name);
    }

    fn holds(&self, (ticket, name): &(u64, String)) -> bool {
        self.names.get(name).is_some_and(|(current, _)| current == ticket)
    }

    /// Offers each waiting name until one is declined. Returns whether any was taken.
    pub fn send(&mut self, sequence: u64, mut push: impl FnMut(&str) -> bool) -> bool {
        while let Some(removal) = self.waiting.pop_front() {
            if !self.holds(&removal) {
                continue;
            }
            if !push(&removal.1) {
                self.waiting.push_front(removal);
                break;
            }
            self.sent.entry(sequence).or_default().push(removal);
        }
        self.sent.contains_key(&sequence)
    }

    pub fn arrived(&mut self, sequence: u64) {
        for removal in self.sent.remove(&sequence).unwrap_or_default() {
            if self.holds(&removal) {
                self.names.remove(&removal.1);
            }
        }
    }

    pub fn lost(&mut self, sequence: u64) {
        self.waiting.extend(self.sent.remove(&sequence).unwrap_or_default());
    }

    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}
