use std::ops::Range;

/// Some of a payload's bytes. A bit for each keeps its size the same however the payload is cut.
#[derive(Debug)]
pub(crate) struct ByteSet {
    words: Box<[u64]>,
    length: usize,
}

impl ByteSet {
    /// An empty set, for a payload of this length.
    pub fn new(length: usize) -> Self {
        Self { words: vec![0; length.div_ceil(64)].into(), length }
    }

    /// The memory of such a set.
    pub fn bytes_for(length: usize) -> usize {
        8 * length.div_ceil(64)
    }

    pub fn insert(&mut self, range: Range<usize>) {
        debug_assert!(range.end <= self.length);
        masks(range).for_each(|(word, mask)| self.words[word] |= mask);
    }

    /// Takes out the bytes of a range, but for those that `kept` has.
    pub fn remove(&mut self, range: Range<usize>, kept: &Self) {
        masks(range).for_each(|(word, mask)| self.words[word] &= !mask | kept.words[word]);
    }

    pub fn is_full(&self) -> bool {
        self.next(0, false) == self.length
    }

    /// The first run of bytes that are not in the set.
    pub fn first_gap(&self) -> Option<Range<usize>> {
        let start = self.next(0, false);
        (start < self.length).then(|| start..self.next(start, true))
    }

    /// The first byte from `start` on that is in the set, or that is not. It is the length if there is none.
    fn next(&self, start: usize, is_member: bool) -> usize {
        let found = masks(start..self.length).find_map(|(word, mask)| {
            let bits = mask & if is_member { self.words[word] } else { !self.words[word] };
            (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize)
        });
        found.unwrap_or(self.length)
    }
}

/// Each word that a range touches, and its bits in that word.
fn masks(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / 64..range.end.div_ceil(64)).map(move |word| {
        let from = |byte: usize| u64::MAX.unbounded_shl(byte.saturating_sub(64 * word) as u32);
        (word, from(range.start) & !from(range.end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_found_across_words() {
        let (mut set, mut kept) = (ByteSet::new(200), ByteSet::new(200));
        assert_eq!(set.first_gap(), Some(0..200));
        [0..63, 130..200].into_iter().for_each(|range| set.insert(range));
        assert_eq!(set.first_gap(), Some(63..130));
        set.insert(60..130);
        assert!(set.is_full());
        kept.insert(0..64);
        set.remove(10..129, &kept);
        assert_eq!(set.first_gap(), Some(64..129));
    }
}
