//! Chooses the code for each symbol of an update. The writer and the reader share it, so they always agree.

use super::ops::Situation;
use crate::format::quantise::Flags;
use crate::format::v1::entropy::Context;
use crate::format::v1::model::{ANGULAR, IMPACT_SIZE, LINEAR, Model, POSITION};

/// The most that the elapsed time is corrected by, in fixed steps.
pub(super) const MAX_CORRECTION: i32 = 7;
/// Stands for the correction before a packet's first.
pub(super) const NO_CORRECTION: u32 = 15;

/// One update's situation. Nothing in it branches, so that it can be used in vectorised loops.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    linear: bool,
    angular: bool,
    impacts: bool,
    pub mover: bool,
    mode: u32,
    /// The marks of the baseline's vectors, a byte each.
    before: u32,
}

/// The slot of a vector, the cause of its size, and the axes that are expected to be small.
#[derive(Clone, Copy)]
pub(super) struct Expectation {
    slot: u32,
    cause: u32,
    before: u32,
    small_axes: u32,
}

impl Expectation {
    #[inline(always)]
    pub fn size(self) -> Context {
        Context::size(self.slot, self.cause, self.before)
    }

    #[inline(always)]
    pub fn shape(self, size: u32) -> Context {
        Context::shape(self.slot, size, self.small_axes & 7)
    }
}

/// Written with a mask, since the compiler turns an `if` into a choice of address, which does not vectorise.
#[inline(always)]
fn either(condition: bool, yes: u32, no: u32) -> u32 {
    no ^ ((yes ^ no) & u32::from(condition).wrapping_neg())
}

impl Scheme {
    #[inline(always)]
    pub fn new(model: &Model, flags: Flags, mode: u32, before: u32) -> Self {
        let (mover, impacts) = (flags.is_mover(), model.has_impacts());
        Self {
            linear: model.sends_linear(),
            angular: model.sends_angular() & !mover,
            impacts,
            mover,
            mode,
            before,
        }
    }

    /// Whether a rigid body's scheme is the [`usual`](Self::usual) one in this profile.
    #[inline(always)]
    pub fn is_usual(model: &Model) -> bool {
        model.has_impacts() && model.sends_angular()
    }

    /// The scheme of a rigid body with both velocities, for a loop that knows it has one.
    #[inline(always)]
    pub fn usual(mode: u32, before: u32) -> Self {
        Self { linear: true, angular: true, impacts: true, mover: false, mode, before }
    }

    #[inline(always)]
    pub fn sends(&self, vector: usize) -> bool {
        match vector {
            LINEAR => self.linear,
            ANGULAR => self.angular,
            _ => true,
        }
    }

    /// `marks` are those of the update's vectors before this one.
    #[inline(always)]
    pub fn expect(&self, vector: usize, marks: &[u32; 4]) -> Expectation {
        let before = self.before >> (8 * vector) & 0xff;
        let by_mode = self.mode.min(8 + self.mode % 4);
        let (slot, cause, small_axes) = match vector {
            LINEAR => (either(self.mover, Context::MOVER_LINEAR, Context::LINEAR), by_mode, before),
            ANGULAR => (Context::ANGULAR, marks[LINEAR] >> 3, before),
            POSITION => (
                either(
                    self.linear,
                    either(self.mover, Context::MOVER_POSITION, Context::POSITION),
                    Context::TREND_POSITION,
                ),
                either(self.linear, marks[LINEAR] >> 3, by_mode),
                either(self.linear, marks[LINEAR], before),
            ),
            _ => (
                either(
                    self.angular,
                    Context::ROTATION,
                    either(self.mover, Context::MOVER_ROTATION, Context::TREND_ROTATION),
                ),
                either(
                    self.angular,
                    marks[ANGULAR] >> 3,
                    either(self.mover, self.mode >> 2, marks[POSITION] >> 3),
                ),
                either(self.angular, marks[ANGULAR], before),
            ),
        };
        Expectation { slot: either(self.sends(vector), slot, Context::SILENT), cause, before, small_axes }
    }

    #[inline(always)]
    pub fn moment(&self, marks: &[u32; 4]) -> Context {
        Context::moment(self.impacts & (marks[LINEAR] >> 3 >= IMPACT_SIZE as u32), self.mover, self.mode)
    }

    /// The hint that a later packet codes this entity's mode under.
    #[inline(always)]
    pub fn hint(&self, model: &Model, flags: Flags, marks: &[u32; 4]) -> u32 {
        let surprise = (either(self.linear, marks[LINEAR], marks[POSITION]) >> 4).min(2);
        let row = either(self.mover, 6, surprise + either(self.linear, 0, 3));
        either(
            flags.is_asleep() & !self.mover,
            Situation::WasResting.hint(model).into(),
            row * 16 + self.mode,
        )
    }
}
