//! Fills one state packet.

use super::attributes::{write_fields, write_introduction};
use super::motion::{Coder, Start};
use super::ops::{self, Listed, Situation, Walk};
use super::{Anchor, ChangeRef, Header, MAX_UPDATES};
use crate::binary::entropy::{BitWriter, Codes, Context, MAX_CODE_BITS, Position};
use crate::binary::model::{Flags, Kind, Memo, Model, Quantised, Tick};

/// One update to write.
pub(crate) struct Outgoing<'a, 'b> {
    pub index: u32,
    pub state: &'a Quantised,
    pub time: Tick,
    /// The acknowledged state to code against, with its memo and time.
    pub baseline: Option<(&'a Quantised, &'b Memo, Tick)>,
    /// The baseline's packet, if the receiver cannot tell it from the horizon.
    pub baseline_sequence: Option<u64>,
    pub change: Option<ChangeRef<'a>>,
}

pub(crate) struct UpdateWriter<'a> {
    bits: BitWriter<'a>,
    /// The most bits, short of the final operation.
    limit: usize,
    coder: Coder<'a>,
    walk: Walk<'a>,
    sender: &'a str,
    horizon: u64,
    time: Tick,
    updates: usize,
    last_full: Quantised,
    last_name: &'a str,
}

impl<'a> UpdateWriter<'a> {
    /// The size of a buffer for packets of this MTU: an update is written before it is found not to fit.
    pub fn buffer_size(mtu: usize) -> usize {
        2 * mtu + 16
    }

    /// Starts a packet that opens its stream if there is no `tag` yet, and has a short header if there is
    /// an `anchor`.
    pub fn new(
        buffer: &'a mut [u8],
        limit: usize,
        (model, sender): (&'a Model, &'a str),
        (nonce, tag): (u32, Option<u8>),
        (header, anchor, list): (&Header, Option<&Anchor>, Option<&'a [Listed]>),
    ) -> Self {
        let mut bits = BitWriter::new(buffer);
        match (tag, anchor) {
            (None, _) => header.write_opening(&mut bits, nonce, sender, &model.profile),
            (Some(tag), None) => header.write_long(&mut bits, tag),
            (Some(tag), Some(anchor)) => header.write_short(&mut bits, tag, anchor),
        }
        Self {
            bits,
            limit: (limit * 8).saturating_sub(MAX_CODE_BITS as usize),
            coder: Coder { model, codes: Codes::get(), physics: header.physics, correction: None },
            walk: Walk::new(list, model),
            sender,
            horizon: header.horizon.unwrap_or(0),
            time: header.time,
            updates: 0,
            last_full: Quantised::default(),
            last_name: "",
        }
    }

    /// The most bytes that the packet takes if it is finished now.
    pub fn len(&self) -> usize {
        (self.bits.bits() + MAX_CODE_BITS as usize).div_ceil(8)
    }

    /// Adds an update, unless it does not fit; then the packet can only be finished. Updates come in the
    /// order of their numbers.
    #[inline(always)]
    pub fn push(&mut self, update: &Outgoing<'a, '_>) -> Option<(Listed, Memo)> {
        let undo = (self.bits.position(), self.walk.hint);
        let mut hint = self.reach(update.index);
        let (full_memo, stand_in);
        let state = update.state;
        let start = match update.baseline {
            Some((state, memo, time)) => Start::after(state, memo, time.0 as u32, update.time),
            None => {
                (stand_in, full_memo) = (std::mem::replace(&mut self.last_full, *state), Memo::default());
                Start { state: &stand_in, memo: &full_memo, ticks: None }
            }
        };
        let unusual =
            update.baseline.is_none() | update.baseline_sequence.is_some() | update.change.is_some();
        if unusual | (update.time != self.time) | (state.flags.switches() != start.state.flags.switches()) {
            hint = self.write_prefixes(update, start.state.flags, hint);
        }

        let (memo, next_hint);
        if state.flags.kind() == Kind::Empty {
            self.op(hint, 0);
            (memo, next_hint) = (Memo::default(), Situation::WasResting.hint(self.coder.model));
        } else {
            let (codes, plan) = (self.coder.codes, self.coder.plan(start, state));
            if plan.likely_chart != state.flags.chart() {
                codes.write(&mut self.bits, Context::op(hint), ops::CHART);
                self.bits.put(state.flags.chart().into(), 2);
                hint = Situation::after(ops::CHART, update.baseline.is_none()).hint(self.coder.model);
            }
            codes.write(&mut self.bits, Context::op(hint), plan.mode);
            let correction;
            (memo, correction) = self.coder.write(&mut self.bits, &plan, start, state);
            next_hint = self.coder.hint(start, state, &memo, plan.mode);
            self.coder.correction = correction;
        }
        self.keep(undo).then_some((Listed::new(update.index, next_hint), memo))
    }

    pub fn push_removal(&mut self, index: u32) -> Option<Listed> {
        let undo = (self.bits.position(), self.walk.hint);
        let hint = self.reach(index);
        self.op(hint, ops::REMOVE);
        self.keep(undo).then(|| Listed::new(index, Situation::WasResting.hint(self.coder.model)))
    }

    pub fn finish(mut self) -> &'a [u8] {
        self.op(self.walk.hint, ops::END);
        self.bits.finish()
    }

    #[inline(always)]
    fn keep(&mut self, (position, hint): (Position, u8)) -> bool {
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
        self.coder.codes.write(&mut self.bits, Context::op(hint), op);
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

    /// Writes the operations that come before the chart, and returns the hint after them.
    fn write_prefixes(&mut self, update: &Outgoing<'a, '_>, before: Flags, mut hint: u8) -> u8 {
        let full = update.baseline.is_none();
        let mut prefix = |writer: &mut Self, op| {
            writer.op(hint, op);
            hint = Situation::after(op, full).hint(writer.coder.model);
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
            write_fields(&mut self.bits, change, self.sender);
        }
        match update.state.flags.switches() ^ before.switches() {
            0 => {}
            Flags::TOGGLE => prefix(self, ops::TOGGLE),
            _ => {
                prefix(self, ops::SWITCHES);
                self.bits.put(update.state.flags.switches().into(), Flags::SWITCH_BITS);
            }
        }
        hint
    }
}
