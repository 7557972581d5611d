//! What an encoder remembers of its packets until they are forgotten.

use std::collections::VecDeque;

/// A `P` for each packet, and an `E` for each entity in it. All entries share one queue.
#[derive(Debug)]
pub(super) struct PacketLog<P, E> {
    /// In the order of their sequence numbers, without gaps.
    packets: VecDeque<Logged<P>>,
    entries: VecDeque<E>,
    dropped_entries: u64,
    /// The most entries that there have lately been.
    fullest: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Logged<P> {
    pub sequence: u64,
    pub packet: P,
    /// Its entries, counted from the first that was ever logged.
    start: u64,
    end: u64,
}

impl<P, E> Default for PacketLog<P, E> {
    fn default() -> Self {
        Self { packets: VecDeque::new(), entries: VecDeque::new(), dropped_entries: 0, fullest: 0 }
    }
}

impl<P: Copy, E> PacketLog<P, E> {
    /// Adds an entry to the packet being filled.
    #[inline(always)]
    pub fn push(&mut self, entry: E) {
        if self.entries.len() == self.entries.capacity() {
            self.entries.reserve_exact(self.entries.len() / 16 + 16);
        }
        self.entries.push_back(entry);
    }

    /// Closes the packet being filled.
    pub fn close(&mut self, sequence: u64, packet: P) {
        debug_assert!(self.packets.back().is_none_or(|last| last.sequence + 1 == sequence));
        let start = self.packets.back().map_or(self.dropped_entries, |last| last.end);
        let end = self.dropped_entries + self.entries.len() as u64;
        if self.packets.len() == self.packets.capacity() {
            self.packets.reserve_exact(self.packets.len() / 4 + 8);
        }
        self.packets.push_back(Logged { sequence, packet, start, end });
    }

    /// The first packet that has not been dropped.
    pub fn oldest(&self) -> u64 {
        self.packets.front().map_or(u64::MAX, |oldest| oldest.sequence)
    }

    /// A packet that has been closed and not dropped.
    pub fn get(&self, sequence: u64) -> Logged<P> {
        self.packets[(sequence - self.packets[0].sequence) as usize]
    }

    pub fn get_mut(&mut self, sequence: u64) -> &mut P {
        let at = (sequence - self.packets[0].sequence) as usize;
        &mut self.packets[at].packet
    }

    /// The packets from this one on, oldest first.
    pub fn starting_at(&self, sequence: u64) -> impl Iterator<Item = &Logged<P>> {
        let skipped = self.packets.front().map_or(0, |first| sequence.saturating_sub(first.sequence));
        self.packets.iter().skip(skipped as usize)
    }

    /// A packet's entries, in the two parts that the queue may have them in. Loops over slices are tighter.
    #[inline(always)]
    pub fn slices_of(&self, packet: &Logged<P>) -> [&[E]; 2] {
        let [start, end] = [packet.start, packet.end].map(|at| (at - self.dropped_entries) as usize);
        let (front, back) = self.entries.as_slices();
        let split = front.len();
        [
            &front[start.min(split)..end.min(split)],
            &back[start.saturating_sub(split)..end.saturating_sub(split)],
        ]
    }

    #[inline(always)]
    pub fn entries_of(&self, packet: &Logged<P>) -> impl DoubleEndedIterator<Item = &E> + use<'_, P, E> {
        let [front, back] = self.slices_of(packet);
        front.iter().chain(back)
    }

    pub fn bytes_held(&self) -> usize {
        self.packets.len() * size_of::<Logged<P>>() + self.entries.len() * size_of::<E>()
    }

    pub fn shrink_to_fit(&mut self) {
        self.packets.shrink_to_fit();
        self.entries.shrink_to_fit();
    }

    pub fn drop_oldest(&mut self) {
        if let Some(oldest) = self.packets.pop_front() {
            self.entries.drain(..(oldest.end - self.dropped_entries) as usize);
            self.dropped_entries = oldest.end;
        }
        // What a join or an outage needed is given back.
        self.fullest = self.fullest.max(self.entries.len());
        if self.packets.front().is_some_and(|oldest| oldest.sequence % 64 == 0) {
            let needed = 2 * std::mem::take(&mut self.fullest) + 1024;
            if self.entries.capacity() > 4 * needed {
                self.entries.shrink_to(needed);
            }
        }
    }
}
