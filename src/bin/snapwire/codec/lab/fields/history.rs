//! The records that an entity has had since its baseline.

use std::collections::VecDeque;
use std::rc::Rc;

use super::record::Record;

/// It grows only when the fields change, and is never empty.
pub struct History(VecDeque<Version>);

pub struct Version {
    /// The first packet that can have it.
    pub since: u32,
    pub record: Rc<Record>,
}

impl History {
    #[inline]
    pub fn latest(&self) -> &Version {
        &self.0[self.0.len() - 1]
    }

    #[inline]
    pub fn push(&mut self, since: u32, record: Rc<Record>) {
        self.0.push_back(Version { since, record });
    }

    /// The record as of packet `baseline`. Earlier ones are needed no more, and go to `discard`.
    #[inline]
    pub fn advance_to(&mut self, baseline: u32, mut discard: impl FnMut(Rc<Record>)) -> &Rc<Record> {
        while self.0.get(1).is_some_and(|next| next.since <= baseline)
            && let Some(oldest) = self.0.pop_front()
        {
            discard(oldest.record);
        }
        &self.0[0].record
    }
}

impl Default for History {
    fn default() -> Self {
        Self([Version { since: 0, record: Rc::default() }].into())
    }
}
