//! Reads the updates that are nearly all there are: of a listed body, with no operation but a mode.

use super::{Baselines, Body, Decoded, Found, Update};
use crate::binary::PacketError;
use crate::binary::entropy::{BitReader, Context, Lookahead};
use crate::binary::model::{Flags, LANES, Physics};
use crate::binary::packet::Meter;
use crate::binary::packet::ops::{self, Listed, Walk};
use crate::binary::packet::scheme::Scheme;

/// A listed entity's baseline, with what reading its symbols needs of that.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Expected {
    found: Found,
    /// Those of an empty entity if there is no baseline.
    flags: Flags,
    marks: u32,
}

impl<M: Meter> Body<'_, M> {
    /// The horizon, if the packet can have plain updates.
    #[inline(always)]
    fn plain_horizon(&self) -> Option<u64> {
        let is_usual = self.model.has_impacts() && self.model.sends_angular();
        self.header.horizon.filter(|_| is_usual && self.header.physics.step == 0)
    }

    /// Looks up the baselines of the listed entities from the `next` on. In a short loop of their own,
    /// their cache misses overlap.
    #[inline(always)]
    fn expect_listed(&mut self, list: &[Listed], next: usize, baselines: &mut impl Baselines) {
        let (Some(horizon), expected) = (self.plain_horizon(), &mut self.out.expected) else { return };
        if expected.len() >= next + LANES {
            return;
        }
        let (start, end) = (expected.len(), list.len().min(next + 4 * LANES));
        expected.resize(end, Expected { flags: Flags::EMPTY, ..Expected::default() });
        for (listed, expected) in list[start..end].iter().zip(&mut expected[start..]) {
            if let Some(found) = baselines.find(listed.index(), horizon) {
                let from = baselines.at(found.place);
                *expected = Expected { found, flags: from.state.flags, marks: from.memo.marks() };
            }
        }
    }

    /// Stops when the lanes are full, or else returns the first operation of another kind of update and
    /// where it began.
    #[inline(always)]
    pub(super) fn read_plain_updates(
        &mut self,
        reader: &mut BitReader,
        (walk, list): (&mut Walk, &[Listed]),
        baselines: &mut impl Baselines,
    ) -> Result<Option<(u8, usize)>, PacketError> {
        let next = list.len() - walk.rest().len();
        self.expect_listed(list, next, baselines);
        let (model, codes, time) = (self.model, self.codes, self.time);
        let Decoded { updates, states, motion, expected, .. } = &mut *self.out;
        let (motion, expected) = (&mut **motion, expected.get(next..).unwrap_or_default());
        let (mut bits, mut passed, mut lane) = (reader.clone(), 0, self.used);
        for (listed, &Expected { found, flags, marks }) in walk.rest().iter().zip(expected) {
            let (began, mut after) = (bits.position(), bits.clone());
            let mut ahead = Lookahead::new(&after);
            let op = ahead.take(&mut after, codes, Context::op(listed.hint()), &mut ()).symbol();
            let is_plain = op < ops::MODES.into() && flags.is_body() && updates.len() < states.len();
            if lane >= LANES || !is_plain && op != u32::from(ops::SKIP) {
                break;
            }
            (bits, passed) = (after, passed + 1);
            self.meter.symbol(Context::op(listed.hint()), op);
            self.meter.spent(if is_plain { "modes" } else { "entity numbers" }, bits.position());
            if !is_plain {
                continue;
            }
            let from = baselines.at(found.place);
            (self.lanes[lane], states[updates.len()].time) = (updates.len(), time.0 as u32);
            motion.batch.start(
                lane,
                &from.state,
                &from.memo,
                Physics::elapsed(from.time, time.0 as u32),
                flags,
            );
            (motion.batch.mode[lane], motion.batch.chart[lane]) = (op as i32, -1);
            let scheme = Scheme::usual(op, marks);
            let marks = motion.read(lane, (&mut bits, ahead), codes, scheme, self.meter)?;
            self.meter.update(listed.index(), Some(found.sequence), bits.position() - began);
            let listed = Listed::new(listed.index(), scheme.hint(model, flags, &marks) as u8);
            let outgrows_oldest = found.outgrows_oldest();
            updates.push(Update { listed, is_removal: false, outgrows_oldest, change: None, time });
            lane += 1;
        }
        (*reader, self.used) = (bits, lane);
        walk.pass_listed(passed);
        reader.check()?;
        let began = reader.position();
        Ok((lane < LANES).then(|| (self.op(reader, walk.hint), began)))
    }
}
