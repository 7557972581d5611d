use super::feedback::Ack;

/// How many packets back arrivals are remembered, and how far ahead a packet may be.
const SPAN: u64 = 1 << 15;
/// Each arrival is repeated in this many acks, and each ack covers at least this many packets.
const REPEATS: usize = 8;
const MIN_COVERED: u64 = 32;

/// Which of a stream's recent packets have arrived.
#[derive(Debug)]
pub(crate) struct Window {
    bits: Box<[u64; SPAN as usize / 64]>,
    /// The first and the highest packet seen.
    range: Option<(u64, u64)>,
    /// The lowest packet that was new in each of the last acks, and in the next.
    news: [Option<u64>; REPEATS],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    Newest,
    Late,
    Duplicate,
    TooOld,
    TooFarAhead,
}

impl Default for Window {
    fn default() -> Self {
        Self { bits: Box::new([0; _]), range: None, news: [None; _] }
    }
}

impl Window {
    pub fn classify(&self, sequence: u64) -> Arrival {
        match self.range.map(|(_, highest)| highest) {
            None => Arrival::Newest,
            Some(highest) if sequence.saturating_sub(highest) >= SPAN => Arrival::TooFarAhead,
            Some(highest) if sequence > highest => Arrival::Newest,
            Some(highest) if highest - sequence >= SPAN - 64 => Arrival::TooOld,
            Some(_) if self.has(sequence) => Arrival::Duplicate,
            Some(_) => Arrival::Late,
        }
    }

    pub fn highest(&self) -> Option<u64> {
        self.range.map(|(_, highest)| highest)
    }

    /// Whether a packet is known not to have arrived.
    pub fn lacks(&self, sequence: u64) -> bool {
        !matches!(self.classify(sequence), Arrival::Duplicate | Arrival::TooOld)
    }

    /// Whether one of the few hundred packets before this one is missing.
    pub fn has_gap_before(&self, sequence: u64) -> bool {
        self.range.is_some_and(|(_, highest)| highest.saturating_add(1) < sequence) || self.loss() > 0.0
    }

    fn has(&self, sequence: u64) -> bool {
        self.bits[(sequence % SPAN / 64) as usize] >> (sequence % 64) & 1 == 1
    }

    /// A bit for each of the eight packets before this one, the newest lowest.
    fn eight_before(&self, sequence: u64) -> u8 {
        let (first, word) = (sequence.wrapping_sub(8), |sequence: u64| {
            u128::from(self.bits[(sequence % SPAN / 64) as usize])
        });
        (((word(first) | word(first.wrapping_add(64)) << 64) >> (first % 64)) as u8).reverse_bits()
    }

    /// Records a packet that is the newest or late.
    pub fn insert(&mut self, sequence: u64) {
        let (first, highest) = self.range.unwrap_or((sequence, sequence));
        (highest / 64 + 1..=sequence / 64).for_each(|word| self.bits[(word % (SPAN / 64)) as usize] = 0);
        self.bits[(sequence % SPAN / 64) as usize] |= 1 << (sequence % 64);
        self.range = Some((first.min(sequence), highest.max(sequence)));
        self.news[0] = Some(self.news[0].map_or(sequence, |lowest| lowest.min(sequence)));
    }

    /// Makes an ack due although nothing is new.
    pub fn repeat_ack(&mut self) {
        self.news[0] = self.news[0].or(self.range.map(|(_, highest)| highest));
    }

    pub fn owes_ack(&self) -> bool {
        self.news[0].is_some()
    }

    /// Fills in an ack, if a packet has arrived since the last.
    pub fn acknowledge(&mut self, ack: &mut Ack, max_bytes: usize) -> bool {
        let (Some((first, highest)), Some(_)) = (self.range, self.news[0]) else { return false };
        let lowest =
            self.news.iter().flatten().fold(highest.saturating_sub(MIN_COVERED), |a, &b| a.min(b)).max(first);
        let covered = (highest - lowest).min(8 * max_bytes as u64);
        ack.highest = highest;
        ack.earlier.clear();
        ack.earlier.extend(
            (0..covered).step_by(8).map(|back| {
                self.eight_before(highest - back) & u8::MAX >> 8u64.saturating_sub(covered - back)
            }),
        );
        self.news.rotate_right(1);
        self.news[0] = None;
        true
    }

    /// The share of the last few hundred packets that are missing.
    pub fn loss(&self) -> f32 {
        let Some((first, highest)) = self.range else { return 0.0 };
        let lowest = first.max(highest.saturating_sub(255));
        (lowest..=highest).filter(|&sequence| !self.has(sequence)).count() as f32
            / (highest - lowest + 1) as f32
    }
}
