/// A set of entity numbers that is walked in order, in a time that follows its members, not its range.
#[derive(Debug, Default)]
pub(super) struct IndexSet {
    words: Vec<u64>,
    /// A bit for each word that may have members.
    summary: Vec<u64>,
}

impl IndexSet {
    pub fn grow_to(&mut self, range: usize) {
        self.words.resize(range.div_ceil(64), 0);
        self.summary.resize(self.words.len().div_ceil(64), 0);
    }

    #[inline]
    pub fn insert(&mut self, index: u32) {
        let word = index as usize / 64;
        self.words[word] |= 1 << (index % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    /// Is quickest if neighbours come together, as they do from a loop over all entities.
    pub fn extend(&mut self, mut indices: &[u32]) {
        while let Some(first) = indices.first() {
            let (word, mut members) = (first / 64, 0);
            while let [index, rest @ ..] = indices
                && index / 64 == word
            {
                (members, indices) = (members | 1 << (index % 64), rest);
            }
            self.words[word as usize] |= members;
            self.summary[word as usize / 64] |= 1 << (word % 64);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.summary.iter().all(|&group| group == 0)
    }

    /// Moves the members into `out`, in order.
    pub fn drain_into(&mut self, out: &mut Vec<u32>) {
        out.clear();
        for (group, set) in self.summary.iter_mut().enumerate() {
            for word in bits(std::mem::take(set)).map(|bit| group as u32 * 64 + bit) {
                match std::mem::take(&mut self.words[word as usize]) {
                    u64::MAX => out.extend(word * 64..word * 64 + 64),
                    members => out.extend(bits(members).map(|bit| word * 64 + bit)),
                }
            }
        }
    }
}

#[inline]
fn bits(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(bit)
    })
}
