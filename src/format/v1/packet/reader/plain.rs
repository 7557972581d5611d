//! Reads the updates that are nearly all there are: of the body that is proposed, with no operation but a mode.

use super::{Baselines, Body, Decoded, Found, Update};
use crate::format::packet_error::PacketError;
use crate::format::v1::entropy::{BitReader, Context, Lookahead};
use crate::format::v1::model::{Flags, LANES, Physics};
use crate::format::v1::packet::Meter;
use crate::format::v1::packet::ops::{self, Listed, Walk};
use crate::format::v1::packet::scheme::Scheme;

/// The most baselines that are looked up at once.
const MAX_AHEAD: usize = 4 * LANES;

/// An entity that the walk will propose, with its baseline and what reading its symbols needs of that.
#[derive(Clone, Copy, Debug)]
struct Expected {
    listed: Listed,
    found: Found,
    /// Those of an empty entity if there is no baseline.
    flags: Flags,
    marks: u32,
}

/// Baselines that were looked up ahead of their updates. In a short loop of their own, their cache misses overlap.
#[derive(Debug, Default)]
pub(super) struct Expectations {
    entities: Vec<Expected>,
    next: usize,
}

impl Expectations {
    pub fn clear(&mut self) {
        self.entities.clear();
        self.entities.reserve(MAX_AHEAD);
        self.next = 0;
    }

    /// Makes the walk's candidate the next.
    #[inline(always)]
    fn catch_up(&mut self, mut walk: Walk, horizon: u64, baselines: &mut impl Baselines) {
        // Past the list, any entity may come next, so the guess grows only as long as it is borne out.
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

impl<M: Meter> Body<'_, M> {
    /// Stops when the lanes are full or the expected entities run out, or else returns the first operation of
    /// another kind of update and where it began.
    #[inline(always)]
    pub(super) fn read_plain_updates(
        &mut self,
        reader: &mut BitReader,
        walk: &mut Walk,
        baselines: &mut impl Baselines,
    ) -> Result<Option<(u8, usize)>, PacketError> {
        let (model, codes, time) = (self.model, self.codes, self.time);
        let is_usual = Scheme::is_usual(model) && self.header.physics.step == 0;
        let Some(horizon) = self.header.horizon.filter(|_| is_usual) else {
            let began = reader.position();
            return Ok(Some((self.op(reader, walk.hint), began)));
        };
        let Decoded { updates, states, motion, expected, .. } = &mut *self.out;
        expected.catch_up(*walk, horizon, baselines);
        let (motion, mut bits, mut lane) = (&mut **motion, reader.clone(), self.used);
        let (mut passed, mut other) = (0, None);
        for &Expected { listed, found, flags, marks } in &expected.entities[expected.next..] {
            if lane >= LANES {
                break;
            }
            let (began, mut ahead) = (bits.position(), Lookahead::new(&bits));
            let op = ahead.take(&mut bits, codes, Context::op(listed.hint()), self.meter).symbol() as u8;
            if op == ops::SKIP && flags.is_body() {
                self.meter.spent("entity numbers", bits.position());
                passed += 1;
                continue;
            }
            if op >= ops::MODES || !flags.is_body() || updates.len() >= states.len() {
                other = Some((op, began));
                break;
            }
            self.meter.spent("modes", bits.position());
            let (from, at) = (baselines.at(found.place), updates.len());
            (self.lanes[lane], states[at].time) = (at, time.0 as u32);
            motion.batch.start(
                lane,
                &from.state,
                &from.memo,
                Physics::elapsed(from.time, time.0 as u32),
                flags,
            );
            (motion.batch.mode[lane], motion.batch.chart[lane]) = (op.into(), -1);
            let scheme = Scheme::usual(op.into(), marks);
            let marks = motion.read(lane, (&mut bits, ahead), codes, scheme, self.meter)?;
            self.meter.update(listed.index(), Some(found.sequence), bits.position() - began);
            let listed = Listed::new(listed.index(), scheme.hint(model, flags, &marks) as u8);
            let outgrows_oldest = found.outgrows_oldest();
            updates.push(Update { listed, is_removal: false, outgrows_oldest, change: None, time });
            (lane, passed) = (lane + 1, passed + 1);
        }
        (*reader, self.used) = (bits, lane);
        expected.next += passed;
        walk.pass(passed);
        reader.check().map(|()| other)
    }
}
