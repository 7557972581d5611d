//! Which symbols an update has, and in which contexts.

use super::head::Head;
use super::head::linear_mode::STOPPED;
use super::model::{Model, Rate};
use crate::format::quantise::Flags;
use crate::format::v2::codes::{Context, KINDS};

/// What that depends on in a batch, besides each update's own kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Layout {
    has_linear: bool,
    has_angular: bool,
    /// The bits of the kind that are set in any lane.
    kinds: u32,
}

impl Layout {
    /// Bodies in 3D, with both velocities.
    const USUAL: Self = Self { has_linear: true, has_angular: true, kinds: 0 };

    #[inline(always)]
    pub fn new(model: &Model, kinds: Flags) -> Self {
        Self {
            has_linear: model.linear != Rate::Omitted,
            has_angular: model.angular != Rate::Omitted,
            kinds: kinds.0 % KINDS as u32,
        }
    }

    /// Has `work` compiled a second time for the usual layout, in which all its cases fold away.
    #[inline(always)]
    pub fn specialise(self, work: impl FnOnce(Self)) {
        if self == Self::USUAL { work(Self::USUAL) } else { work(self) }
    }

    /// Leaves only the kind of a lane's flags.
    #[inline(always)]
    pub fn kind(self, flags: Flags) -> Flags {
        Flags(flags.0 & self.kinds)
    }

    /// Whether a position follows the velocities. Otherwise it takes the place of the linear one.
    #[inline(always)]
    pub fn has_position(self) -> bool {
        self.has_linear
    }

    /// The same for a rotation and the spin, which a mover lacks.
    #[inline(always)]
    pub fn has_rotation(self, kind: Flags) -> bool {
        self.has_angular & !kind.is_mover()
    }

    /// Only a receiver knows a trend that the update does not follow, so the head cannot depend on it.
    #[inline(always)]
    pub fn head_context(self, hint: u32) -> Context {
        Context::head(if self.has_linear { hint } else { 0 })
    }

    #[inline(always)]
    pub fn linear_context(self, head: Head, hint: u32) -> Context {
        let is_known = self.has_linear | (head.linear_mode < STOPPED);
        Context::linear(head.linear_mode, hint * u32::from(is_known))
    }
}
