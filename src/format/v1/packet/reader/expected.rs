//! Looks baselines up ahead of the updates that need them.

use super::baselines::{Baselines, Found};
use crate::format::quantise::Flags;
use crate::format::v1::model::LANES;
use crate::format::v1::packet::ops::{Listed, Walk};

/// The most baselines that are looked up at once.
const MAX_AHEAD: usize = 4 * LANES;

/// An entity that the walk will propose, with its baseline and what reading its symbols needs of that.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    pub listed: Listed,
    pub found: Found,
    /// The baseline's flags, or those of an empty entity if there is no baseline.
    pub flags: Flags,
    pub marks: u32,
}

/// Baselines that were looked up ahead of their updates. In a short loop of their own, their cache misses overlap.
#[derive(Debug, Default)]
pub(super) struct Expectations {
    pub entities: Vec<Expected>,
    pub next: usize,
}

impl Expectations {
    pub fn clear(&mut self) {
        self.entities.clear();
        self.entities.reserve(MAX_AHEAD);
        self.next = 0;
    }

    /// Skips to the walk's candidate, and looks more baselines up if it is not among the expected entities.
    #[inline(always)]
    pub fn catch_up(&mut self, mut walk: Walk, horizon: u64, baselines: &mut impl Baselines) {
        // Past the list, any entity may come next, so the guess grows only while it proves right.
        let guesses = if self.next == self.entities.len() { 2 * self.next } else { 0 };
        while let Some(expected) = self.entities.get(self.next) {
            if expected.listed.index() == walk.candidate {
                return;
            }
            self.next += 1;
        }
        self.clear();
        let count = if walk.rest().is_empty() { guesses } else { walk.rest().len() };
        for _ in 0..count.clamp(1, MAX_AHEAD) {
            let listed = Listed::new(walk.candidate, walk.hint);
            let mut expected = Expected { listed, found: Found::default(), flags: Flags::EMPTY, marks: 0 };
            if let Some(found) = baselines.find(walk.candidate, horizon) {
                let from = baselines.at(found.place);
                expected = Expected { listed, found, flags: from.state.flags, marks: from.memo.marks() };
            }
            self.entities.push(expected);
            walk.advance();
        }
    }
}
