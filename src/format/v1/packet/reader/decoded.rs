//! The updates that were read from a packet.

use super::baselines::Baseline;
use super::expected::Expectations;
use crate::format::binary::Change;
use crate::format::quantise::WireTime;
use crate::format::v1::packet::ops::Listed;
use crate::format::v1::packet::read_motion::MotionReader;

#[derive(Debug, Default)]
pub(crate) struct Decoded {
    pub updates: Vec<Update>,
    /// Each update's state, at the update's index. Entries for removals and past the last update are stale.
    pub states: Vec<Baseline>,
    pub changes: Vec<Change>,
    pub(super) motion: Box<MotionReader>,
    pub(super) expected: Expectations,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub listed: Listed,
    pub is_removal: bool,
    /// Whether the baseline is so recent that the entity's oldest kept state is no longer needed.
    pub outgrows_oldest: bool,
    /// An index into the changes.
    pub change: Option<u16>,
    pub time: WireTime,
}
