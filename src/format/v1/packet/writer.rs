//! Fills one state packet.

use super::lone::{FullStates, Parts};
use super::ops::{self, Listed, Situation, Walk};
use super::scheme::{MAX_CORRECTION, NO_CORRECTION};
use super::write_motion::{LaneBaseline, MotionWriter};
use super::{Anchor, Header, MAX_UPDATES};
use crate::format::binary::{ChangeRef, Physics, write_attributes, write_introduction};
use crate::format::bits::BitWriter;
use crate::format::quantise::{Flags, Kind, Quantised, WireTime};
use crate::format::shortcut::Shortcut;
use crate::format::v1::entropy::{Codes, Context, MAX_CODE_BITS};
use crate::format::v1::model::{ANGULAR, LANES, Memo, Model};

const NOT_PLAIN: WireTime = WireTime(i64::MIN);

/// One update to write.
pub(crate) struct Outgoing<'a, 'b> {
    pub state: &'a Quantised,
    pub time: WireTime,
    /// The acknowledged state to code against, with its memo and time.
    pub baseline: Option<(&'a Quantised, &'b Memo, WireTime)>,
    /// The baseline's packet, if the receiver cannot tell it from the horizon.
    pub baseline_sequence: Option<u64>,
    pub change: Option<ChangeRef<'a>>,
}

/// What a packet starts from.
pub(crate) struct PacketStart<'a> {
    pub model: &'a Model,
    pub sender: &'a str,
    pub nonce: u32,
    /// If this is `None`, the packet opens its stream.
    pub tag: Option<u8>,
    pub header: Header,
    /// If there is an anchor, the header is short.
    pub anchor: Option<Anchor>,
    pub list: Option<&'a [Listed]>,
    /// The most bytes of the packet, and of any one update.
    pub limit: usize,
    pub mtu: usize,
}

/// Memory that is kept from one packet to the next.
#[derive(Debug, Default)]
pub(crate) struct WriterBuffers {
    bytes: Vec<u8>,
    motion: Box<MotionWriter>,
}

pub(crate) struct UpdateWriter<'a> {
    bits: BitWriter<'a>,
    /// The most bits, short of the final operation.
    limit: usize,
    model: &'a Model,
    codes: &'static Codes,
    physics: Physics,
    motion: &'a mut MotionWriter,
    /// The time of each lane's update if that has nothing but motion to send.
    plain_times: [WireTime; LANES],
    correction: u32,
    walk: Walk<'a>,
    sender: &'a str,
    horizon: u64,
    time: WireTime,
    updates: usize,
    full_states: FullStates,
    last_name: &'a str,
}

impl<'a> UpdateWriter<'a> {
    pub fn new(buffers: &'a mut WriterBuffers, start: PacketStart<'a>) -> Self {
        let PacketStart { model, sender, nonce, tag, header, anchor, list, limit, mtu } = start;
        let WriterBuffers { bytes: buffer, motion } = buffers;
        // Twice the MTU, because an update is written first and only then checked against the limit.
        buffer.resize(2 * mtu + 16, 0);
        let mut bits = BitWriter::new(buffer);
        match (tag, anchor) {
            (None, _) => header.write_opening(&mut bits, nonce, sender, &model.profile),
            (Some(tag), None) => header.write_long(&mut bits, tag),
            (Some(tag), Some(anchor)) => header.write_short(&mut bits, tag, &anchor),
        }
        Self {
            bits,
            limit: (limit * 8).saturating_sub(MAX_CODE_BITS as usize),
            model,
            codes: Codes::get(),
            physics: header.physics,
            motion,
            plain_times: [NOT_PLAIN; LANES],
            correction: NO_CORRECTION,
            walk: Walk::new(list, model),
            sender,
            horizon: header.horizon.unwrap_or(0),
            time: header.time,
            updates: 0,
            full_states: FullStates::default(),
            last_name: "",
        }
    }

    /// The most bytes that the packet takes if it is finished now.
    pub fn len(&self) -> usize {
        (self.bits.bits() + MAX_CODE_BITS as usize).div_ceil(8)
    }

    /// Starts a batch of updates.
    pub fn clear(&mut self) {
        self.motion.batch.clear();
        self.plain_times = [NOT_PLAIN; LANES];
    }

    /// Gives the update for a lane. Once all are given, [`Self::write`] them.
    #[inline(always)]
    pub fn load(&mut self, lane: usize, update: &Outgoing) {
        let Some((from, memo, then)) = update.baseline else { return };
        let (flags, elapsed) = (update.state.flags, Physics::elapsed(then.0 as u32, update.time.0 as u32));
        self.motion.load(lane, self.model, &self.physics, LaneBaseline { from, memo, elapsed }, update.state);
        let is_plain = update.baseline_sequence.is_none() & update.change.is_none();
        if is_plain & flags.is_body() & (flags.switches() == from.flags.switches()) {
            self.plain_times[lane] = update.time;
        }
    }

    /// Writes the batch for these entities, which are in order, and returns how many fit. If not all do,
    /// the packet can only be finished. `update` gives again what was loaded for one, which is rarely
    /// needed, or nothing for a removal.
    #[inline(always)]
    pub fn write<'b>(&mut self, entities: &[u32], update: impl Fn(u32) -> Option<Outgoing<'a, 'b>>) -> usize {
        self.motion.plan(self.model, &self.physics, self.codes);
        let (entities, mut lane) = (&entities[..entities.len().min(LANES)], 0);
        loop {
            lane = self.write_listed(entities, lane);
            let Some(&index) = entities.get(lane) else { return lane };
            let (start, hint_at_start) = (self.bits.bits(), self.walk.hint);
            let hint = self.reach(index);
            if is_plain(self.motion, &self.plain_times, lane, self.time) {
                self.write_motion(lane, hint);
            } else {
                self.write_unusual(lane, update(index).as_ref(), hint);
            }
            if !self.keep_if_it_fits(start, hint_at_start) {
                return lane;
            }
            lane += 1;
        }
    }

    /// What both ends will remember of a lane that was written for this entity.
    #[inline(always)]
    pub fn written(&self, lane: usize, index: u32) -> (Listed, Memo) {
        let (motion, lane) = (&*self.motion, lane % LANES);
        (Listed::new(index, motion.hints[lane] as u8), motion.batch.memo(lane, motion.marks[lane] as u32))
    }

    /// The fast path for nearly all updates: those that are plain, next in the list and sure to fit. Returns
    /// the lane of the first other one.
    #[inline(always)]
    fn write_listed(&mut self, entities: &[u32], first: usize) -> usize {
        if self.physics.step != 0 || self.updates + LANES > MAX_UPDATES || !Shortcut::Write.is_open() {
            return first;
        }
        let (codes, motion, times, time) = (self.codes, &*self.motion, &self.plain_times, self.time);
        let (list, limit) = (self.walk.rest(), self.limit.saturating_sub(3 * BitWriter::MAX_BITS as usize));
        let mut lane = first;
        self.bits.aside(
            #[inline(always)]
            |bits| {
                for (listed, &index) in list.iter().zip(&entities[first..]) {
                    let at = lane % LANES;
                    let is_usual = is_plain(motion, times, at, time) && motion.is_joined(at);
                    if !is_usual || listed.index() != index || bits.bits() > limit {
                        break;
                    }
                    let mode = Context::op(listed.hint()).place(motion.batch.mode[at] as u32);
                    motion.write_joined(at, bits, codes.word(mode));
                    lane += 1;
                }
            },
        );
        self.updates += lane - first;
        self.walk.pass(lane - first);
        lane
    }

    #[inline(always)]
    fn write_motion(&mut self, lane: usize, hint: u8) {
        let (codes, motion) = (self.codes, &*self.motion);
        let mut first = codes.word(Context::op(hint).place(motion.batch.mode[lane] as u32));
        if self.physics.step != 0 {
            self.bits.put(first.0, first.1);
            let symbol = (motion.corrections[lane] + MAX_CORRECTION) as u32;
            first = codes.word(Context::steps(self.correction).place(symbol));
            self.correction = symbol;
        }
        motion.write(lane, &mut self.bits, first);
    }

    /// Writes an update that is not plain, and corrects the lane's hint and memo to match.
    #[inline(never)]
    fn write_unusual(&mut self, lane: usize, update: Option<&Outgoing<'a, '_>>, hint: u8) {
        let Some(update) = update else {
            self.op(hint, ops::REMOVE);
            return self.leave_blank(lane, Situation::WasResting);
        };
        let (state, is_empty) = (update.state, update.state.flags.kind() == Kind::Empty);
        let before = update.baseline.map_or(self.full_states.last.flags, |(from, ..)| from.flags);
        let names_chart = match update.baseline {
            Some(_) => !is_empty && self.motion.batch.chart[lane] >= 0,
            None => state.flags.chart() != before.chart(),
        };
        let hint = self.write_prefixes(update, before, names_chart, hint);
        let Some((from, memo, _)) = update.baseline.filter(|_| !is_empty) else {
            self.op(hint, 0);
            if update.baseline.is_none() {
                self.full_states.write(&mut self.bits, self.codes, self.model, state);
            }
            return self.leave_blank(lane, Situation::after_full(state.flags));
        };
        self.write_motion(lane, hint);
        if state.flags.is_mover() && self.model.sends_linear() {
            let mut marks = self.motion.marks[lane].to_le_bytes();
            marks[ANGULAR] = Parts::write(&mut self.bits, self.codes, memo.mark(ANGULAR), from, state);
            self.motion.marks[lane] = i32::from_le_bytes(marks);
        }
    }

    fn leave_blank(&mut self, lane: usize, situation: Situation) {
        self.motion.hints[lane] = situation.hint(self.model).into();
        self.motion.marks[lane] = self.motion.batch.blank_memo(lane) as i32;
    }

    pub fn finish(mut self) -> &'a [u8] {
        self.op(self.walk.hint, ops::END);
        self.bits.finish()
    }

    /// If the update just written does not fit, rewinds to the position and hint from before it.
    #[inline(always)]
    fn keep_if_it_fits(&mut self, position: usize, hint: u8) -> bool {
        self.updates += 1;
        if self.bits.bits() > self.limit || self.updates > MAX_UPDATES {
            self.bits.rewind(position);
            self.walk.hint = hint;
            return false;
        }
        self.walk.advance();
        true
    }

    #[inline(always)]
    fn op(&mut self, hint: u8, op: u8) {
        self.codes.write(&mut self.bits, Context::op(hint), op.into());
    }

    /// Makes `index` the candidate, and returns its hint.
    #[inline(always)]
    fn reach(&mut self, index: u32) -> u8 {
        if self.walk.candidate != index {
            self.steer(index);
        }
        self.walk.hint
    }

    fn steer(&mut self, index: u32) {
        while self.walk.candidate != index {
            let walk = self.walk;
            if index < walk.candidate {
                self.op(walk.hint, ops::INSERT);
                self.bits.put((index - walk.floor).into(), walk.insert_bits());
                self.walk.move_to(index);
            } else if walk.is_near(index) {
                self.op(walk.hint, ops::SKIP);
                self.walk.advance();
            } else {
                self.op(walk.hint, ops::JUMP);
                self.bits.put_number((index - walk.candidate - 1).into(), 2);
                self.walk.move_to(index);
            }
        }
    }

    /// Writes the operations that come before the mode, and returns the hint after them.
    fn write_prefixes(
        &mut self,
        update: &Outgoing<'a, '_>,
        before: Flags,
        names_chart: bool,
        mut hint: u8,
    ) -> u8 {
        let full = update.baseline.is_none();
        let mut prefix = |writer: &mut Self, op| {
            writer.op(hint, op);
            hint = Situation::after(op, full).hint(writer.model);
        };
        match update.change.as_ref().and_then(|change| change.introduction) {
            Some((name, incarnation)) => {
                prefix(self, ops::INTRODUCE);
                write_introduction(&mut self.bits, name, incarnation, self.last_name);
                self.last_name = name;
            }
            None if full => prefix(self, ops::FULL),
            None => {}
        }
        if let Some(sequence) = update.baseline_sequence {
            prefix(self, ops::BASELINE);
            self.bits.put_number(self.horizon - sequence, 2);
        }
        if update.time != self.time {
            prefix(self, ops::TIME);
            self.bits.put_signed(update.time.0 - self.time.0, 8);
            self.time = update.time;
        }
        if let Some(change) = update.change.as_ref().filter(|change| !change.fields.is_empty()) {
            prefix(self, ops::ATTRIBUTES);
            write_attributes(&mut self.bits, change, self.sender);
        }
        match update.state.flags.switches() ^ before.switches() {
            0 => {}
            Flags::ASLEEP => prefix(self, ops::FLIP_SLEEP),
            _ => {
                prefix(self, ops::SWITCHES);
                self.bits.put(update.state.flags.switches().into(), Flags::SWITCH_BITS);
            }
        }
        if names_chart {
            prefix(self, ops::CHART);
            self.bits.put(update.state.flags.chart().into(), 2);
        }
        hint
    }
}

/// Whether a lane's update needs no operation but its mode.
#[inline(always)]
fn is_plain(motion: &MotionWriter, plain_times: &[WireTime; LANES], lane: usize, now: WireTime) -> bool {
    plain_times[lane] == now && motion.batch.chart[lane] < 0
}
