/// The coded motion of one update. It is one word, because each peer copies one for each of its updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece(u64);

/// From the lowest bit on, a piece has its length, its key, whether it is plain, and its start.
const KEY_SHIFT: u32 = 16;
const PLAIN: u64 = 1 << 24;
const START_SHIFT: u32 = 32;

impl Piece {
    /// Of an update that has no motion, or that has not been coded.
    pub const NONE: Self = Self(0);

    /// It is plain if it has any bits.
    #[inline(always)]
    pub fn new(start: usize, bits: usize, trend_age: usize) -> Self {
        debug_assert!(start < 1 << 32 && bits < 1 << 16 && trend_age < u8::MAX.into());
        let plain = if bits > 0 { PLAIN } else { 0 };
        Self((start as u64) << START_SHIFT | plain | (trend_age as u64 + 1) << KEY_SHIFT | bits as u64)
    }

    /// Where it starts among the cache's bytes.
    #[inline(always)]
    pub fn start(self) -> usize {
        (self.0 >> START_SHIFT) as usize
    }

    /// Zero if the state has to be sent in full.
    #[inline(always)]
    pub fn bits(self) -> usize {
        usize::from(self.0 as u16)
    }

    /// Whether it has been coded, with a trend that begins at this age.
    #[inline(always)]
    pub fn has_trend_from(self, age: usize) -> bool {
        (self.0 >> KEY_SHIFT) as u8 == (age as u8).wrapping_add(1)
    }

    /// Whether the update has nothing but this motion, from the packet's time and horizon.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.0 & PLAIN != 0
    }

    #[inline(always)]
    pub fn plain_only_if(self, may_be_plain: bool) -> Self {
        if may_be_plain { self } else { Self(self.0 & !PLAIN) }
    }
}
