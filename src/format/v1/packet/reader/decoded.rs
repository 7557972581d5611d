//! The updates that were read from a packet.

use super::baselines::Baseline;
use super::expected::Expectations;
use crate::format::quantise::Tick;
use crate::format::v1::packet::Change;
use crate::format::v1::packet::ops::Listed;
use crate::format::v1::packet::read_motion::MotionReader;

#[derive(Debug, Default)]
pub(crate) struct Decoded {
    pub updates: Vec<Update>,
    /// The state of each update that is no removal, in the same place. There may be more, which are old.
    pub states: Vec<Baseline>,
    pub changes: Vec<Change>,
    pub(super) motion: Box<MotionReader>,
    pub(super) expected: Expectations,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub listed: Listed,
    pub is_removal: bool,
    /// Whether its baseline leaves the entity's oldest state with no use.
    pub outgrows_oldest: bool,
    /// An index into the changes.
    pub change: Option<u16>,
    pub time: Tick,
}
