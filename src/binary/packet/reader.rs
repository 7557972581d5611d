//! Reads the body of one state packet, without changing anything but its output.

use super::attributes::{read_fields, read_introduction};
use super::header::read_time;
use super::lone::{FullStates, Parts};
use super::ops::{self, Listed, Situation, Walk};
use super::read_motion::MotionReader;
use super::scheme::{MAX_CORRECTION, NO_CORRECTION, Scheme};
use super::{Change, Header, MAX_UPDATES, Meter};
use crate::binary::PacketError;
use crate::binary::cpu::accelerated;
use crate::binary::entropy::{BitReader, Codes, Context};
use crate::binary::model::{ANGULAR, Flags, Kind, LANES, Memo, Model, Physics, Quantised, Tick};

/// A state that later ones can be coded against.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Baseline {
    pub state: Quantised,
    pub memo: Memo,
    /// The low bits of its capture time.
    pub time: u32,
}

/// The states that a receiver has kept.
pub(crate) trait Baselines {
    /// The entity's newest state from a packet up to `sequence`, and that packet's number.
    fn find(&mut self, index: u32, sequence: u64) -> Option<(u64, &Baseline)>;
}

#[derive(Debug, Default)]
pub(crate) struct Decoded {
    pub updates: Vec<Update>,
    /// The state of each update that is no removal, in the same place. There may be more, which are old.
    pub states: Vec<Baseline>,
    pub changes: Vec<Change>,
    motion: Box<MotionReader>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub listed: Listed,
    pub is_removal: bool,
    /// An index into the changes.
    pub change: Option<u16>,
    pub time: Tick,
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

impl Prefixes {
    #[inline(always)]
    fn flags(&self, before: Flags) -> Flags {
        Flags(self.switches.unwrap_or(before.switches()) ^ self.toggle)
    }
}

const NOT_FINITE: PacketError = PacketError::Malformed("a velocity is not finite");

struct Body<'a, M> {
    model: &'a Model,
    codes: &'static Codes,
    sender: &'a str,
    max_entities: usize,
    header: &'a Header,
    time: Tick,
    correction: u32,
    full_states: FullStates,
    last_name: Option<usize>,
    /// The update in each lane that is in use.
    lanes: [usize; LANES],
    used: usize,
    out: &'a mut Decoded,
    meter: &'a mut M,
}

pub(crate) fn read_updates(
    mut reader: BitReader,
    (model, sender, max_entities): (&Model, &str, usize),
    (header, list): (&Header, Option<&[Listed]>),
    baselines: &mut impl Baselines,
    out: &mut Decoded,
    meter: &mut impl Meter,
) -> Result<(), PacketError> {
    out.updates.clear();
    out.changes.clear();
    out.motion.clear();
    meter.spent("header", reader.position());
    let mut body = Body {
        model,
        codes: Codes::get(),
        sender,
        max_entities,
        header,
        time: header.time,
        correction: NO_CORRECTION,
        full_states: FullStates::default(),
        last_name: None,
        lanes: [0; LANES],
        used: 0,
        out,
        meter,
    };
    // Looking the likely baselines up in a short loop first lets their cache misses overlap.
    for (listed, horizon) in list.unwrap_or_default().iter().zip(header.horizon.into_iter().cycle()) {
        std::hint::black_box(
            baselines.find(listed.index(), horizon).map(|(_, from)| from.state.position.0[0]),
        );
    }
    let mut walk = Walk::new(list, model);
    loop {
        let op = accelerated(
            #[inline(always)]
            || body.read_plain_updates(&mut reader, &mut walk, baselines),
        )?;
        if body.used == LANES {
            body.solve()?;
        }
        if let Some(op) = op
            && !body.read_any_update(&mut reader, op, &mut walk, baselines)?
        {
            break;
        }
    }
    body.solve()?;
    body.meter.spent("header", reader.position());
    reader.finish()
}

impl<M: Meter> Body<'_, M> {
    #[inline(always)]
    fn op(&mut self, reader: &mut BitReader, hint: u8) -> u8 {
        self.codes.read(reader, Context::op(hint), self.meter).symbol() as u8
    }

    /// Reads the updates that are nearly all there are: of a body, with no operation but a mode. Stops when
    /// the lanes are full, or else returns the first operation of another update and where it began.
    #[inline(always)]
    fn read_plain_updates(
        &mut self,
        reader: &mut BitReader,
        walk: &mut Walk,
        baselines: &mut impl Baselines,
    ) -> Result<Option<(u8, usize)>, PacketError> {
        let (model, codes, time) = (self.model, self.codes, self.time);
        let is_usual = model.has_impacts() && model.sends_angular() && self.header.physics.step == 0;
        let Some(horizon) = self.header.horizon.filter(|_| is_usual) else {
            let began = reader.position();
            return Ok(Some((self.op(reader, walk.hint), began)));
        };
        let Decoded { updates, states, motion, .. } = &mut *self.out;
        let (mut bits, mut other) = (reader.clone(), None);
        while self.used < LANES {
            let (lane, at, index, began) = (self.used, updates.len(), walk.candidate, bits.position());
            let op = codes.read(&mut bits, Context::op(walk.hint), self.meter).symbol();
            let found = if op < ops::MODES.into() { baselines.find(index, horizon) } else { None };
            let Some(((sequence, from), out)) =
                found.filter(|(_, from)| from.state.flags.is_body()).zip(states.get_mut(at))
            else {
                other = Some((op as u8, began));
                break;
            };
            self.meter.spent("modes", bits.position());
            walk.advance();
            (self.lanes[lane], self.used, out.time) = (at, lane + 1, time.0 as u32);
            let (flags, elapsed) = (from.state.flags, Physics::elapsed(from.time, time.0 as u32));
            motion.batch.start(lane, &from.state, &from.memo, elapsed, flags);
            (motion.batch.mode[lane], motion.batch.chart[lane]) = (op as i32, -1);
            let scheme = Scheme::usual(op, u32::from_le_bytes(from.memo.marks));
            let marks = motion.read(lane, &mut bits, codes, scheme, self.meter)?;
            self.meter.update(index, Some(sequence), bits.position() - began);
            let listed = Listed::new(index, scheme.hint(model, flags, &marks) as u8);
            updates.push(Update { listed, is_removal: false, change: None, time });
        }
        *reader = bits;
        reader.check().map(|()| other)
    }

    /// Reads on from an update's first operation. Returns whether there was an update, rather than the end.
    fn read_any_update(
        &mut self,
        reader: &mut BitReader,
        (op, began): (u8, usize),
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
            self.make_room(index)?;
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
            let found =
                found.filter(|&(sequence, _)| prefixes.baseline.is_none_or(|named| named == sequence));
            let Some((sequence, from)) = found else {
                reader.check()?;
                return Err(PacketError::MissingBaseline(index));
            };
            (self.read_relative(reader, op.into(), &prefixes, from)?, Some(sequence))
        };
        reader.check()?;
        self.meter.update(index, baseline, reader.position() - began);
        self.out.states[at].time = self.time.0 as u32;
        let (listed, is_removal) = (Listed::new(index, hint), op == ops::REMOVE);
        self.out.updates.push(Update { listed, is_removal, change: prefixes.change, time: self.time });
        if self.used == LANES {
            self.solve()?;
        }
        Ok(true)
    }

    #[cold]
    fn make_room(&mut self, index: u32) -> Result<(), PacketError> {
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
        let state = self.full_states.read(reader, (self.codes, self.model), flags, self.meter)?;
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
        (self.lanes[lane], self.used) = (self.out.updates.len(), lane + 1);
        let mut elapsed = Physics::elapsed(from.time, self.time.0 as u32);
        if physics.step != 0 {
            self.correction = codes.read(reader, Context::steps(self.correction), self.meter).symbol();
            elapsed = physics.corrected(elapsed, self.correction as i32 - MAX_CORRECTION);
            self.meter.spent("time", reader.position());
        }
        let motion = &mut *self.out.motion;
        motion.batch.start(lane, &from.state, &from.memo, elapsed, flags);
        motion.batch.mode[lane] = mode as i32;
        motion.batch.chart[lane] = prefixes.chart.map_or(-1, |chart| chart as i32);

        let before = u32::from_le_bytes(from.memo.marks);
        let scheme = Scheme::new(model, flags, mode, before);
        let marks = motion.read(lane, reader, codes, scheme, self.meter)?;
        if scheme.mover && model.sends_linear() {
            let before = from.memo.marks[ANGULAR];
            motion.parts[lane] = Parts::read(reader, codes, before, &from.state, self.meter)?;
            motion.marks[lane][ANGULAR] = motion.parts[lane].symbol;
        }
        Ok(scheme.hint(model, flags, &marks) as u8)
    }

    /// Turns the lanes in use into states, and frees them.
    fn solve(&mut self) -> Result<(), PacketError> {
        let Decoded { motion, states, .. } = &mut *self.out;
        let has_halves = self.model.has_halves();
        if self.used > 0 {
            motion.solve(self.model, &self.header.physics);
        }
        for (lane, &at) in self.lanes.iter().enumerate().take(std::mem::take(&mut self.used)) {
            let Baseline { state, memo, .. } = &mut states[at];
            (*state, *memo) = (motion.batch.state(lane), motion.batch.memo(lane, motion.marks[lane]));
            if state.flags.is_mover() {
                motion.parts[lane].fill(state);
            }
            if has_halves && !self.model.can_restore(state) {
                return Err(NOT_FINITE);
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
        let (mut op, mut prefixes) = (self.steer(reader, op, walk)?, Prefixes::default());
        if op > ops::REMOVE {
            op = self.read_prefixes(reader, op, &mut prefixes)?;
        }
        Ok((op, prefixes))
    }

    /// Follows the operations that move the walk, and returns the first of another kind.
    fn steer(&mut self, reader: &mut BitReader, mut op: u8, walk: &mut Walk) -> Result<u8, PacketError> {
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
                read_fields(reader, change(&mut self.out.changes, prefixes), self.sender)?;
                part = "attributes";
            }
            ops::SWITCHES => prefixes.switches = Some(reader.take(Flags::SWITCH_BITS) as u32),
            ops::TOGGLE => prefixes.toggle = Flags::TOGGLE,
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
