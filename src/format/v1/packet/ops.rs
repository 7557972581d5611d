//! The operations that make up a packet's body, and the walk over entity numbers that they steer.

use crate::format::quantise::{Flags, Kind};
use crate::format::v1::model::Model;

/// Symbols below this are modes: they choose the predictors and end an update.
pub(super) const MODES: u8 = 16;

pub(super) const END: u8 = 16;
pub(super) const SKIP: u8 = 17;
pub(super) const INSERT: u8 = 18;
pub(super) const JUMP: u8 = 19;
pub(super) const REMOVE: u8 = 20;
// An update has each of the rest at most once, in this order.
pub(super) const INTRODUCE: u8 = 21;
pub(super) const FULL: u8 = 22;
pub(super) const BASELINE: u8 = 23;
pub(super) const TIME: u8 = 24;
pub(super) const ATTRIBUTES: u8 = 25;
pub(super) const SWITCHES: u8 = 26;
pub(super) const FLIP_SLEEP: u8 = 27;
pub(super) const CHART: u8 = 28;

/// The situations that have their own code for the next operation, beside those of listed entities.
#[derive(Clone, Copy)]
pub(super) enum Situation {
    NoList,
    PastList,
    Unlisted,
    AfterPrefix,
    AfterFull,
    WasResting,
    WasFull,
    AfterFlipSleep,
}

impl Situation {
    /// The situation to list an entity under after an update that was not relative to a baseline.
    pub fn after_full(flags: Flags) -> Self {
        if flags.kind() == Kind::Empty || flags.is_body() && flags.is_asleep() {
            Self::WasResting
        } else {
            Self::WasFull
        }
    }

    /// What follows a prefix operation of a full or a relative update.
    pub fn after(op: u8, full: bool) -> Self {
        match op {
            _ if full => Self::AfterFull,
            FLIP_SLEEP => Self::AfterFlipSleep,
            _ => Self::AfterPrefix,
        }
    }

    #[inline(always)]
    pub fn hint(self, model: &Model) -> u8 {
        (if model.sends_linear() { 7 } else { 8 }) * 16 + self as u8
    }
}

/// An entity in a packet's list, with a hint at how it will be coded next.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Listed(u32);

impl Listed {
    #[inline(always)]
    pub(super) fn new(index: u32, hint: u8) -> Self {
        Self(index << 8 | u32::from(hint))
    }

    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0 >> 8
    }

    #[inline(always)]
    pub(super) fn hint(self) -> u8 {
        self.0 as u8
    }
}

/// Proposes the entity that the next update is for: the next of an earlier packet's, as most ticks
/// update the same ones, and otherwise the next number.
#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    /// The listed entities from the candidate on.
    rest: &'a [Listed],
    /// The lowest number that can still come.
    pub floor: u32,
    pub candidate: u32,
    pub hint: u8,
    past_list: u8,
    unlisted: u8,
}

impl<'a> Walk<'a> {
    pub fn new(list: Option<&'a [Listed]>, model: &Model) -> Self {
        let past_list = if list.is_some() { Situation::PastList } else { Situation::NoList }.hint(model);
        let unlisted = Situation::Unlisted.hint(model);
        let mut walk =
            Self { rest: list.unwrap_or_default(), floor: 0, candidate: 0, hint: 0, past_list, unlisted };
        walk.propose();
        walk
    }

    #[inline(always)]
    fn propose(&mut self) {
        (self.candidate, self.hint) = match self.rest.first() {
            Some(listed) => (listed.index(), listed.hint()),
            None => (self.floor, self.past_list),
        };
    }

    /// The listed entities that are still to come. Between updates, the first is the candidate.
    #[inline(always)]
    pub fn rest(&self) -> &'a [Listed] {
        self.rest
    }

    /// Advances this often between updates: over listed entities alone, or else past the list's end.
    #[inline(always)]
    pub fn pass(&mut self, count: usize) {
        match self.rest.split_at_checked(count) {
            Some(([], _)) => return,
            Some(([.., last], rest)) => (self.floor, self.rest) = (last.index() + 1, rest),
            None => self.floor += count as u32,
        }
        self.propose();
    }

    /// Moves past the candidate.
    #[inline(always)]
    pub fn advance(&mut self) {
        self.floor = self.candidate + 1;
        if let [first, rest @ ..] = self.rest
            && first.index() == self.candidate
        {
            self.rest = rest;
        }
        self.propose();
    }

    /// Makes `index`, which is not below the floor, the candidate.
    pub fn move_to(&mut self, index: u32) {
        self.rest = &self.rest[self.rest.partition_point(|listed| listed.index() < index)..];
        self.floor = index;
        self.propose();
        if self.candidate != index || self.rest.is_empty() {
            (self.candidate, self.hint) = (index, self.unlisted);
        }
    }

    /// Whether a few skips get past everything before `index`.
    pub fn is_near(&self, index: u32) -> bool {
        match self.rest {
            [] => index == self.candidate + 1,
            rest => rest.get(4).is_none_or(|listed| listed.index() >= index),
        }
    }

    /// The bits of a number from the floor to just below the candidate.
    pub fn insert_bits(&self) -> u32 {
        (self.candidate - self.floor).next_power_of_two().ilog2()
    }
}
