use std::collections::BTreeMap;

/// The removals that a JSON peer is still to acknowledge. They go by name, as JSON has no entity numbers.
#[derive(Debug, Default)]
pub(super) struct Farewells {
    /// Each name, with the packet that carries it unless it waits to be sent.
    names: BTreeMap<String, Option<u64>>,
    /// Counts removals, so that an entity that takes a removed one's name has another incarnation.
    pub count: u8,
}

impl Farewells {
    pub fn add(&mut self, name: &str) {
        self.names.insert(name.to_owned(), None);
        self.count = self.count.wrapping_add(1);
    }

    /// An entity of this name is being sent, which replaces the removed one.
    pub fn cancel(&mut self, name: &str) {
        self.names.remove(name);
    }

    /// Offers each waiting name until one is declined. Returns whether any was taken.
    pub fn send(&mut self, sequence: u64, mut push: impl FnMut(&str) -> bool) -> bool {
        let waiting = self.names.iter_mut().filter(|(_, packet)| packet.is_none());
        waiting.take_while(|(name, _)| push(name)).map(|(_, packet)| *packet = Some(sequence)).count() > 0
    }

    pub fn arrived(&mut self, sequence: u64) {
        self.names.retain(|_, packet| *packet != Some(sequence));
    }

    pub fn lost(&mut self, sequence: u64) {
        self.names.values_mut().filter(|packet| **packet == Some(sequence)).for_each(|packet| *packet = None);
    }

    pub fn are_waiting(&self) -> bool {
        self.names.values().any(Option::is_none)
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}
