//! Several entities side by side, each in its own lane, so that prediction runs on vector instructions.

use super::fixed::{Row, Rows};
use crate::format::quantise::{Flags, Quantised, Triple};

/// The four vectors of an update, in the order in which they are coded.
pub(crate) const LINEAR: usize = 0;
pub(crate) const ANGULAR: usize = 1;
pub(crate) const POSITION: usize = 2;
pub(crate) const ROTATION: usize = 3;

/// What both ends remember of how a state was coded, for when it becomes a baseline. It is kept in the
/// words that a batch takes, but not aligned as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(2))]
pub(crate) struct Memo {
    /// How each velocity changed since the state's own baseline; or the pose, if the velocity is not sent.
    /// An axis has the linear change in its low half, and the angular one in its high half.
    trends: Triple,
    /// The mark of each vector, a byte each.
    marks: u32,
    /// The time that the change took.
    span: u16,
}

impl Memo {
    #[inline(always)]
    pub fn marks(&self) -> u32 {
        self.marks
    }

    pub fn mark(&self, vector: usize) -> u8 {
        self.marks.to_le_bytes()[vector]
    }
}

impl Default for Memo {
    /// A full state has no trend, and its residuals say nothing about the next ones.
    fn default() -> Self {
        Self {
            trends: Triple::ZERO,
            marks: u32::from_le_bytes([crate::format::v1::entropy::NO_MARK; 4]),
            span: 0,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Columns {
    pub vectors: [Rows; 4],
    pub flags: Row,
}

impl Columns {
    #[inline(always)]
    fn set(&mut self, lane: usize, state: &Quantised) {
        self.vectors[LINEAR].set(lane, state.linear);
        self.vectors[ANGULAR].set(lane, state.angular);
        self.vectors[POSITION].set(lane, state.position);
        self.vectors[ROTATION].set(lane, state.rotation);
        self.flags[lane] = state.flags.0 as i32;
    }

    #[inline(always)]
    pub fn flags(&self, lane: usize) -> Flags {
        Flags(self.flags[lane] as u32)
    }
}

/// Lanes that are not in use hold old values, which are computed on and ignored.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub(super) from: Columns,
    pub(super) to: Columns,
    /// The trends of the baseline's memo, and at the end of the new state's.
    pub(super) trends: Rows,
    /// Each of the baseline's trends, over the elapsed time.
    pub(super) carried: [Rows; 2],
    pub(super) span: Row,
    pub(super) elapsed: Row,
    /// The flags of all lanes in use, or-ed together.
    pub(super) kinds: Flags,
    /// The highest lane in use.
    last: usize,

    /// What a packet says of each lane. The mode is the linear predictor plus four times the angular one.
    pub mode: Row,
    /// When an impact came, in eighths of the elapsed time before its middle.
    pub moment: Row,
    /// The chart, if it is not the likely one; else negative.
    pub chart: Row,
    pub residuals: [Rows; 4],

    /// Values on their way from one stage of prediction to the next.
    pub(super) rates: [Rows; 2],
    pub(super) constant: Row,
    pub(super) weights: [Row; 2],
    pub(super) half_angle: Rows,
    pub(super) point: Rows,
    pub(super) likely_chart: Row,
}

impl Batch {
    pub fn clear(&mut self) {
        (self.kinds, self.last) = (Flags::default(), 0);
    }

    /// The lanes in use, and as many more as make whole vectors.
    #[inline(always)]
    pub fn lanes(&self) -> std::ops::Range<usize> {
        0..(self.last & (super::LANES - 8)) + 8
    }

    #[inline(always)]
    pub fn has_movers(&self) -> bool {
        self.kinds.is_mover()
    }

    /// Gives a lane its baseline, the time since, and the new state's flags.
    #[inline(always)]
    pub fn start(&mut self, lane: usize, from: &Quantised, memo: &Memo, elapsed: i32, flags: Flags) {
        self.from.set(lane, from);
        self.trends.set(lane, memo.trends);
        (self.span[lane], self.elapsed[lane]) = (memo.span.into(), elapsed);
        self.to.flags[lane] = flags.0 as i32;
        self.kinds.0 |= flags.0;
        self.last = lane;
    }

    /// Gives a lane the state to encode.
    #[inline(always)]
    pub fn aim(&mut self, lane: usize, state: &Quantised) {
        self.to.set(lane, state);
    }

    #[inline(always)]
    pub fn flags(&self, lane: usize) -> Flags {
        self.to.flags(lane)
    }

    /// A decoded state, without a mover's fall and air velocities.
    #[inline(always)]
    pub fn state(&self, lane: usize) -> Quantised {
        let vector = |which: usize| self.to.vectors[which].get(lane);
        Quantised {
            position: vector(POSITION),
            rotation: vector(ROTATION),
            linear: vector(LINEAR),
            angular: vector(ANGULAR),
            air: Triple::ZERO,
            flags: self.to.flags(lane),
        }
    }

    #[inline(always)]
    pub fn memo(&self, lane: usize, marks: u32) -> Memo {
        Memo { trends: self.trends.get(lane), marks, span: self.elapsed[lane] as u16 }
    }

    /// Makes a lane's memo that of a full state, and returns its marks.
    pub fn blank_memo(&mut self, lane: usize) -> u32 {
        self.trends.set(lane, Triple::ZERO);
        self.elapsed[lane] = 0;
        Memo::default().marks
    }
}
