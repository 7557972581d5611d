//! Several entities side by side, each in its own lane, so that prediction runs on vector instructions.

use super::fixed::{Row, Rows, Triple};
use super::{Flags, Quantised};

/// The four vectors of an update, in the order in which they are coded.
pub(crate) const LINEAR: usize = 0;
pub(crate) const ANGULAR: usize = 1;
pub(crate) const POSITION: usize = 2;
pub(crate) const ROTATION: usize = 3;

/// What both ends remember of how a state was coded, for when it becomes a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Memo {
    /// How each velocity changed since the state's own baseline; or the pose, if the velocity is not sent.
    trend: [[i16; 3]; 2],
    /// The time that the change took.
    span: u16,
    /// The mark of each vector.
    pub marks: [u8; 4],
}

impl Default for Memo {
    /// A full state has no trend, and its residuals say nothing about the next ones.
    fn default() -> Self {
        Self { trend: [[0; 3]; 2], span: 0, marks: [crate::binary::entropy::NO_MARK; 4] }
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
    /// The baseline's trend, then the same over the elapsed time, and at the end the new state's.
    pub(super) trend: [Rows; 2],
    pub(super) span: Row,
    pub(super) elapsed: Row,
    /// The elapsed time over the span, with 12 fractional bits.
    pub(super) ratio: Row,
    /// The flags of all lanes in use, or-ed together.
    pub(super) kinds: Flags,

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
        self.kinds = Flags::default();
    }

    /// Gives a lane its baseline, the time since, and the new state's flags.
    #[inline(always)]
    pub fn start(&mut self, lane: usize, from: &Quantised, memo: &Memo, elapsed: i32, flags: Flags) {
        self.from.set(lane, from);
        self.trend[0].set(lane, Triple::from_fn(|axis| memo.trend[0][axis].into()));
        self.trend[1].set(lane, Triple::from_fn(|axis| memo.trend[1][axis].into()));
        (self.span[lane], self.elapsed[lane]) = (memo.span.into(), elapsed);
        self.ratio[lane] = (((elapsed as u32) << 12) / u32::from(memo.span).max(1)) as i32;
        self.to.flags[lane] = flags.0 as i32;
        self.kinds.0 |= flags.0;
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
    pub fn memo(&self, lane: usize, marks: [u8; 4]) -> Memo {
        let narrow = |Triple([x, y, z])| [x as i16, y as i16, z as i16];
        let trend = [narrow(self.trend[0].get(lane)), narrow(self.trend[1].get(lane))];
        Memo { trend, span: self.elapsed[lane] as u16, marks }
    }
}
