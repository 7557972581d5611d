//! The fast path for nearly all updates: those for the rigid body that the walk proposes, with only a mode.

use super::baselines::Baselines;
use super::body::Body;
use super::decoded::{Decoded, Update};
use super::expected::Expected;
use crate::format::binary::Physics;
use crate::format::bits::BitReader;
use crate::format::packet_error::PacketError;
use crate::format::shortcut::Shortcut;
use crate::format::v1::entropy::{Context, Lookahead};
use crate::format::v1::model::LANES;
use crate::format::v1::packet::Meter;
use crate::format::v1::packet::ops::{self, Listed, Walk};
use crate::format::v1::packet::scheme::Scheme;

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
        let is_usual = Scheme::is_usual(model) && self.header.physics.step == 0 && Shortcut::Read.is_open();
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
            let marks = motion.read(lane, &mut bits, ahead, codes, scheme, self.meter)?;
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
