//! Reads an update of any kind, one operation at a time.

use super::baselines::{Baseline, Baselines, Found};
use super::decoded::{Decoded, Update};
use crate::format::binary::{Change, Physics, read_attributes, read_introduction, read_time};
use crate::format::bits::BitReader;
use crate::format::packet_error::PacketError;
use crate::format::quantise::{Flags, Kind, Quantised, WireTime};
use crate::format::v1::entropy::{Codes, Context, Lookahead};
use crate::format::v1::model::{ANGULAR, LANES, Model};
use crate::format::v1::packet::lone::{FullStates, Parts};
use crate::format::v1::packet::ops::{self, Listed, Situation, Walk};
use crate::format::v1::packet::scheme::{MAX_CORRECTION, Scheme};
use crate::format::v1::packet::{Header, MAX_UPDATES, Meter};

/// What the operations before a mode said.
#[derive(Default)]
struct Prefixes {
    full: bool,
    baseline: Option<u64>,
    change: Option<u16>,
    switches: Option<u32>,
    /// The flags to flip.
    flipped: u32,
    chart: Option<u32>,
}

impl Prefixes {
    #[inline(always)]
    fn flags(&self, before: Flags) -> Flags {
        Flags(self.switches.unwrap_or(before.switches()) ^ self.flipped)
    }
}

const NOT_FINITE: PacketError = PacketError::Malformed("a velocity is not finite");

/// A packet's body while it is being read.
pub(super) struct Body<'a, M> {
    pub model: &'a Model,
    pub codes: &'static Codes,
    pub sender: &'a str,
    pub max_entities: usize,
    pub header: &'a Header,
    pub time: WireTime,
    pub correction: u32,
    pub full_states: FullStates,
    pub last_name: Option<usize>,
    /// The update in each lane that is in use.
    pub lanes: [usize; LANES],
    pub used: usize,
    pub out: &'a mut Decoded,
    pub meter: &'a mut M,
}

impl<M: Meter> Body<'_, M> {
    #[inline(always)]
    pub fn op(&mut self, reader: &mut BitReader, hint: u8) -> u8 {
        self.codes.read(reader, Context::op(hint), self.meter).symbol() as u8
    }

    /// Reads the rest of an update whose first operation, `op`, started at bit `began`. Returns false at the
    /// end of the packet.
    pub fn read_any_update(
        &mut self,
        reader: &mut BitReader,
        op: u8,
        began: usize,
        walk: &mut Walk,
        baselines: &mut impl Baselines,
    ) -> Result<bool, PacketError> {
        let (op, prefixes) = self.read_ops(reader, op, walk)?;
        if op == ops::END {
            return Ok(false);
        }
        self.meter.spent("modes", reader.position());
        let (index, at) = (walk.candidate, self.out.updates.len());
        if index as usize >= self.max_entities || at >= self.out.states.len() {
            reader.check()?;
            self.reserve_update(index)?;
        }
        walk.advance();

        let (hint, baseline) = if op == ops::REMOVE {
            (Situation::WasResting.hint(self.model), None)
        } else if prefixes.full {
            (self.read_full(reader, &prefixes)?, None)
        } else {
            let found = prefixes
                .baseline
                .or(self.header.horizon)
                .and_then(|sequence| baselines.find(index, sequence));
            let found = found.filter(|found| prefixes.baseline.is_none_or(|named| named == found.sequence));
            let Some(found) = found else {
                reader.check()?;
                return Err(PacketError::MissingBaseline(index));
            };
            (self.read_relative(reader, op.into(), &prefixes, baselines.at(found.place))?, Some(found))
        };
        reader.check()?;
        self.meter.update(index, baseline.map(|found| found.sequence), reader.position() - began);
        self.out.states[at].time = self.time.0 as u32;
        let (listed, is_removal) = (Listed::new(index, hint), op == ops::REMOVE);
        let outgrows_oldest = baseline.is_some_and(Found::outgrows_oldest);
        self.out.updates.push(Update {
            listed,
            is_removal,
            outgrows_oldest,
            change: prefixes.change,
            time: self.time,
        });
        Ok(true)
    }

    #[cold]
    fn reserve_update(&mut self, index: u32) -> Result<(), PacketError> {
        let updates = self.out.updates.len();
        if index as usize >= self.max_entities {
            return Err(PacketError::Limit { what: "entities", limit: self.max_entities });
        }
        if updates == MAX_UPDATES {
            return Err(PacketError::Limit { what: "updates in a packet", limit: MAX_UPDATES });
        }
        self.out.states.resize((updates + 1).next_power_of_two(), Baseline::default());
        Ok(())
    }

    /// Returns the entity's hint.
    fn read_full(&mut self, reader: &mut BitReader, prefixes: &Prefixes) -> Result<u8, PacketError> {
        let before = self.full_states.last.flags;
        let flags = prefixes.flags(before).with_chart(prefixes.chart.unwrap_or(before.chart()));
        let state = self.full_states.read(reader, self.codes, self.model, flags, self.meter)?;
        self.keep_full(state)
    }

    fn keep_full(&mut self, state: Quantised) -> Result<u8, PacketError> {
        self.out.states[self.out.updates.len()] = Baseline { state, ..Baseline::default() };
        let hint = Situation::after_full(state.flags).hint(self.model);
        if self.model.can_restore(&state) { Ok(hint) } else { Err(NOT_FINITE) }
    }

    /// Reads an update into the next lane, and returns the entity's hint.
    fn read_relative(
        &mut self,
        reader: &mut BitReader,
        mode: u32,
        prefixes: &Prefixes,
        from: &Baseline,
    ) -> Result<u8, PacketError> {
        let flags = prefixes.flags(from.state.flags);
        if flags.kind() == Kind::Empty {
            return self.keep_full(Quantised { flags, ..Quantised::default() });
        }
        let (lane, codes, model, physics) = (self.used % LANES, self.codes, self.model, &self.header.physics);
        let mut elapsed = Physics::elapsed(from.time, self.time.0 as u32);
        if physics.step != 0 {
            self.correction = codes.read(reader, Context::steps(self.correction), self.meter).symbol();
            elapsed = physics.corrected(elapsed, self.correction as i32 - MAX_CORRECTION);
            self.meter.spent("time", reader.position());
        }
        (self.lanes[lane], self.used) = (self.out.updates.len(), lane + 1);
        let motion = &mut *self.out.motion;
        motion.batch.start(lane, &from.state, &from.memo, elapsed, flags);
        motion.batch.mode[lane] = mode as i32;
        motion.batch.chart[lane] = prefixes.chart.map_or(-1, |chart| chart as i32);

        let scheme = Scheme::new(model, flags, mode, from.memo.marks());
        let ahead = Lookahead::new(reader);
        let marks = motion.read(lane, reader, ahead, codes, scheme, self.meter)?;
        if scheme.mover && model.sends_linear() {
            let before = from.memo.mark(ANGULAR);
            motion.parts[lane] = Parts::read(reader, codes, before, &from.state, self.meter)?;
            motion.marks[lane][ANGULAR] = motion.parts[lane].symbol;
        }
        Ok(scheme.hint(model, flags, &marks) as u8)
    }

    /// Turns the lanes in use into states, and frees them.
    pub fn solve(&mut self) -> Result<(), PacketError> {
        let Decoded { motion, states, .. } = &mut *self.out;
        let (motion, states) = (&mut **motion, &mut states[..]);
        let lanes = &self.lanes[..std::mem::take(&mut self.used)];
        if lanes.is_empty() {
            return Ok(());
        }
        motion.solve(self.model, &self.header.physics);
        for (lane, &at) in lanes.iter().enumerate() {
            let Baseline { state, memo, .. } = &mut states[at];
            (*state, *memo) =
                (motion.batch.state(lane), motion.batch.memo(lane, u32::from_le_bytes(motion.marks[lane])));
        }
        if motion.batch.has_movers() || self.model.has_halves() {
            for (&at, parts) in lanes.iter().zip(&motion.parts) {
                let state = &mut states[at].state;
                if state.flags.is_mover() {
                    parts.fill(state);
                }
                if !self.model.can_restore(state) {
                    return Err(NOT_FINITE);
                }
            }
        }
        motion.clear();
        Ok(())
    }

    /// Reads on from an operation that is no mode, and returns the mode, removal or end that follows.
    fn read_ops(
        &mut self,
        reader: &mut BitReader,
        op: u8,
        walk: &mut Walk,
    ) -> Result<(u8, Prefixes), PacketError> {
        let (mut op, mut prefixes) = (self.follow_walk(reader, op, walk)?, Prefixes::default());
        if op > ops::REMOVE {
            op = self.read_prefixes(reader, op, &mut prefixes)?;
        }
        Ok((op, prefixes))
    }

    /// Follows the operations that move the walk, and returns the first of another kind.
    fn follow_walk(
        &mut self,
        reader: &mut BitReader,
        mut op: u8,
        walk: &mut Walk,
    ) -> Result<u8, PacketError> {
        loop {
            match op {
                ops::SKIP => walk.advance(),
                ops::INSERT => {
                    let index = walk.floor + reader.take(walk.insert_bits()) as u32;
                    if index >= walk.candidate {
                        return Err(reader.malformed("an entity is out of order"));
                    }
                    walk.move_to(index);
                }
                ops::JUMP => {
                    let index = u64::from(walk.candidate) + 1 + reader.take_number(2)?;
                    walk.move_to(index.min(self.max_entities as u64) as u32);
                }
                _ => return Ok(op),
            }
            reader.check()?;
            if walk.candidate as usize >= self.max_entities {
                return Err(PacketError::Limit { what: "entities", limit: self.max_entities });
            }
            self.meter.spent("entity numbers", reader.position());
            op = self.op(reader, walk.hint);
        }
    }

    /// Reads the operations before a mode, and returns the mode.
    fn read_prefixes(
        &mut self,
        reader: &mut BitReader,
        mut op: u8,
        prefixes: &mut Prefixes,
    ) -> Result<u8, PacketError> {
        let mut last = ops::REMOVE;
        while op >= ops::MODES {
            if op <= last || prefixes.full && op <= ops::BASELINE {
                return Err(reader.malformed("an operation is out of order"));
            }
            self.read_prefix(reader, op, prefixes)?;
            last = op;
            op = self.op(reader, Situation::after(op, prefixes.full).hint(self.model));
        }
        Ok(op)
    }

    fn read_prefix(
        &mut self,
        reader: &mut BitReader,
        op: u8,
        prefixes: &mut Prefixes,
    ) -> Result<(), PacketError> {
        let mut part = "modes";
        match op {
            ops::INTRODUCE => {
                let before = self.last_name.and_then(|at| self.out.changes[at].introduction.as_ref());
                let introduction = read_introduction(reader, before.map_or("", |(name, _)| name))?;
                self.last_name = Some(self.out.changes.len());
                change(&mut self.out.changes, prefixes).introduction = Some(introduction);
                (prefixes.full, part) = (true, "names");
            }
            ops::FULL => prefixes.full = true,
            ops::BASELINE => {
                let distance = reader.take_number(2)?;
                let sequence = self.header.horizon.and_then(|horizon| horizon.checked_sub(distance));
                prefixes.baseline =
                    Some(sequence.ok_or_else(|| reader.malformed("a baseline is out of range"))?);
                part = "baselines";
            }
            ops::TIME => (self.time, part) = (read_time(reader, self.time, 8)?, "time"),
            ops::ATTRIBUTES => {
                read_attributes(reader, change(&mut self.out.changes, prefixes), self.sender)?;
                part = "attributes";
            }
            ops::SWITCHES => prefixes.switches = Some(reader.take(Flags::SWITCH_BITS) as u32),
            ops::FLIP_SLEEP => prefixes.flipped = Flags::ASLEEP,
            _ => (prefixes.chart, part) = (Some(reader.take(2) as u32), "rotation"),
        }
        if prefixes.switches.is_some_and(|switches| switches & 7 > Kind::Empty as u32) {
            return Err(reader.malformed("an entity is of an unknown kind"));
        }
        self.meter.spent(part, reader.position());
        Ok(())
    }
}

/// The update's change, which is added if it has none yet.
fn change<'a>(changes: &'a mut Vec<Change>, prefixes: &mut Prefixes) -> &'a mut Change {
    let at = *prefixes.change.get_or_insert_with(|| {
        changes.push(Change::default());
        changes.len() as u16 - 1
    });
    &mut changes[usize::from(at)]
}
