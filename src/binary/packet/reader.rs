//! Reads the body of one state packet, without changing anything but its output.

use super::attributes::{read_fields, read_introduction};
use super::header::read_time;
use super::motion::{Coder, Start};
use super::ops::{self, Listed, Situation, Walk};
use super::{Baseline, Change, Header, MAX_UPDATES, Meter};
use crate::binary::PacketError;
use crate::binary::entropy::{BitReader, Codes, Context};
use crate::binary::model::{Flags, Kind, Memo, Model, Quantised, Tick};

/// The states that a receiver has kept.
pub(crate) trait Baselines {
    /// The entity's newest state from a packet up to `sequence`, and that packet's number.
    fn find(&mut self, index: u32, sequence: u64) -> Option<(u64, &Baseline)>;
}

#[derive(Debug, Default)]
pub(crate) struct Decoded {
    /// The entities in order, each with its update; none is a removal.
    pub updates: Vec<(Listed, Option<Snapshot>)>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Snapshot {
    pub baseline: Baseline,
    pub time: Tick,
    /// An index into the changes.
    pub change: Option<u16>,
}

/// What the operations before a mode said.
#[derive(Default)]
struct Prefixes {
    full: bool,
    baseline: Option<u64>,
    change: Option<u16>,
    switches: Option<u32>,
    toggle: u32,
    chart: Option<u32>,
}

struct Body<'a, 'r, M> {
    reader: &'a mut BitReader<'r>,
    coder: Coder<'a>,
    sender: &'a str,
    horizon: Option<u64>,
    time: Tick,
    last_name: Option<usize>,
    changes: &'a mut Vec<Change>,
    meter: &'a mut M,
}

pub(crate) fn read_updates(
    reader: &mut BitReader,
    (model, sender, max_entities): (&Model, &str, usize),
    (header, list): (&Header, Option<&[Listed]>),
    baselines: &mut impl Baselines,
    out: &mut Decoded,
    meter: &mut impl Meter,
) -> Result<(), PacketError> {
    let Decoded { updates, changes } = out;
    updates.clear();
    changes.clear();
    meter.spent("header", reader.position());
    let coder = Coder { model, codes: Codes::get(), physics: header.physics, correction: None };
    let (horizon, time) = (header.horizon, header.time);
    let mut body = Body { reader, coder, sender, horizon, time, last_name: None, changes, meter };
    let (mut walk, mut last_full) = (Walk::new(list, model), Quantised::default());
    loop {
        let began = body.reader.position();
        let mut op = body.op(walk.hint);
        if op >= ops::MODES {
            op = body.steer(op, &mut walk, max_entities)?;
            if op == ops::END {
                body.meter.spent("header", body.reader.position());
                return body.reader.finish();
            }
        }
        let index = walk.candidate;
        if index as usize >= max_entities || updates.len() == MAX_UPDATES {
            body.reader.check()?;
            let limits = [("updates in a packet", MAX_UPDATES), ("entities", max_entities)];
            let (what, limit) = limits[usize::from(index as usize >= max_entities)];
            return Err(PacketError::Limit { what, limit });
        }
        walk.advance();
        let (mut snapshot, mut hint, mut baseline) = (None, Situation::WasResting.hint(model), None);
        if op != ops::REMOVE {
            let mut prefixes = Prefixes::default();
            if op >= ops::MODES {
                op = body.read_prefixes(op, &mut prefixes)?;
            }
            body.meter.spent("modes", body.reader.position());
            let no_memo = Memo::default();
            let mut start = Start { state: &last_full, memo: &no_memo, ticks: None };
            if !prefixes.full {
                let found =
                    prefixes.baseline.or(horizon).and_then(|sequence| baselines.find(index, sequence));
                let found =
                    found.filter(|&(sequence, _)| prefixes.baseline.is_none_or(|named| named == sequence));
                let Some((sequence, from)) = found else {
                    body.reader.check()?;
                    return Err(PacketError::MissingBaseline(index));
                };
                start = Start::after(&from.state, &from.memo, from.time, body.time);
                baseline = Some(sequence);
            }
            let (state, memo) = body.read_motion(op, &prefixes, start)?;
            hint = body.coder.hint(start, &state, &memo, op);
            if prefixes.full {
                last_full = state;
            }
            let baseline = Baseline { state, memo, time: body.time.0 as u32 };
            snapshot = Some(Snapshot { baseline, time: body.time, change: prefixes.change });
        }
        body.reader.check()?;
        body.meter.update(index, baseline, body.reader.position() - began);
        updates.push((Listed::new(index, hint), snapshot));
    }
}

impl<M: Meter> Body<'_, '_, M> {
    #[inline(always)]
    fn op(&mut self, hint: u8) -> u8 {
        self.coder.codes.read(self.reader, Context::op(hint), self.meter)
    }

    /// Follows the operations that move the walk, and returns the first of another kind.
    fn steer(&mut self, mut op: u8, walk: &mut Walk, max_entities: usize) -> Result<u8, PacketError> {
        loop {
            match op {
                ops::SKIP => walk.advance(),
                ops::INSERT => {
                    let index = walk.floor + self.reader.take(walk.insert_bits()) as u32;
                    if index >= walk.candidate {
                        return Err(self.reader.malformed("an entity is out of order"));
                    }
                    walk.move_to(index);
                }
                ops::JUMP => {
                    let index = u64::from(walk.candidate) + 1 + self.reader.take_number(2)?;
                    walk.move_to(index.min(max_entities as u64) as u32);
                }
                _ => return Ok(op),
            }
            self.reader.check()?;
            if walk.candidate as usize >= max_entities {
                return Err(PacketError::Limit { what: "entities", limit: max_entities });
            }
            self.meter.spent("entity numbers", self.reader.position());
            op = self.op(walk.hint);
        }
    }

    /// Reads the operations before a mode, and returns the mode.
    fn read_prefixes(&mut self, mut op: u8, prefixes: &mut Prefixes) -> Result<u8, PacketError> {
        let mut last = ops::REMOVE;
        while op >= ops::MODES {
            if op <= last || prefixes.full && op <= ops::BASELINE {
                return Err(self.reader.malformed("an operation is out of order"));
            }
            self.read_prefix(op, prefixes)?;
            last = op;
            op = self.op(Situation::after(op, prefixes.full).hint(self.coder.model));
        }
        Ok(op)
    }

    fn read_prefix(&mut self, op: u8, prefixes: &mut Prefixes) -> Result<(), PacketError> {
        let mut part = "modes";
        match op {
            ops::INTRODUCE => {
                let before = self.last_name.and_then(|at| self.changes[at].introduction.as_ref());
                let introduction = read_introduction(self.reader, before.map_or("", |(name, _)| name))?;
                self.last_name = Some(self.changes.len());
                change(self.changes, prefixes).introduction = Some(introduction);
                (prefixes.full, part) = (true, "names");
            }
            ops::FULL => prefixes.full = true,
            ops::BASELINE => {
                let distance = self.reader.take_number(2)?;
                let sequence = self.horizon.and_then(|horizon| horizon.checked_sub(distance));
                prefixes.baseline =
                    Some(sequence.ok_or_else(|| self.reader.malformed("a baseline is out of range"))?);
                part = "baselines";
            }
            ops::TIME => (self.time, part) = (read_time(self.reader, self.time, 8)?, "time"),
            ops::ATTRIBUTES => {
                read_fields(self.reader, change(self.changes, prefixes), self.sender)?;
                part = "attributes";
            }
            ops::SWITCHES => prefixes.switches = Some(self.reader.take(Flags::SWITCH_BITS) as u32),
            ops::TOGGLE => prefixes.toggle = Flags::TOGGLE,
            _ => (prefixes.chart, part) = (Some(self.reader.take(2) as u32), "rotation"),
        }
        if prefixes.switches.is_some_and(|switches| switches & 7 > Kind::Empty as u32) {
            return Err(self.reader.malformed("an entity is of an unknown kind"));
        }
        self.meter.spent(part, self.reader.position());
        Ok(())
    }

    #[inline(always)]
    fn read_motion(
        &mut self,
        mode: u8,
        prefixes: &Prefixes,
        start: Start,
    ) -> Result<(Quantised, Memo), PacketError> {
        let flags = Flags(prefixes.switches.unwrap_or(start.state.flags.switches()) ^ prefixes.toggle);
        if flags.kind() == Kind::Empty {
            return Ok((Quantised { flags, ..Quantised::default() }, Memo::default()));
        }
        let (state, memo) = self.coder.read(self.reader, (mode, flags, prefixes.chart), start, self.meter)?;
        if !self.coder.model.can_restore(&state) {
            return Err(self.reader.malformed("a velocity is not finite"));
        }
        Ok((state, memo))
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
