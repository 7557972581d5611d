use crate::format::interface::{Capture, Store};
use crate::format::json::{largest_packet, round_state};
use crate::state::{Field, NetState, Problem, Profile, Timestamp};
use crate::world::Description;

/// Keeps each entity's latest state, and the one before to tell a jump by. JSON builds on no earlier one.
#[derive(Debug)]
pub(crate) struct JsonStore {
    pub(super) rounding: Option<Profile>,
    pub(super) latest: Vec<Latest>,
    replaced: Vec<Replaced>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Replaced {
    before: Latest,
    in_round: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Latest {
    pub state: NetState,
    pub captured_at: Timestamp,
}

impl JsonStore {
    pub fn new(rounding: Option<Profile>) -> Self {
        Self { rounding, latest: Vec::new(), replaced: Vec::new() }
    }
}

impl Store for JsonStore {
    fn spawn(&mut self, index: u32, _: u64) {
        match self.latest.get_mut(index as usize) {
            Some(latest) => *latest = Latest::default(),
            None => self.latest.push(Latest::default()),
        }
        self.replaced.resize(self.latest.len(), Replaced::default());
        self.replaced[index as usize] = Replaced::default();
    }

    fn set(&mut self, capture: Capture, state: &NetState) -> Result<bool, (Field, Problem)> {
        state.check()?;
        let state = self.rounding.map_or(*state, |profile| round_state(state, &profile));
        let latest = &mut self.latest[capture.index as usize];
        if state == latest.state && !capture.renews(latest.captured_at, state.is_at_rest()) {
            return Ok(false);
        }
        let replaced = &mut self.replaced[capture.index as usize];
        if replaced.in_round != capture.round {
            *replaced = Replaced { before: *latest, in_round: capture.round };
        }
        *latest = Latest { state, captured_at: capture.at };
        Ok(true)
    }

    fn check(&self, state: &NetState) -> Result<(), (Field, Problem)> {
        state.check()
    }

    fn state(&self, index: u32) -> NetState {
        self.latest[index as usize].state
    }

    fn captured_at(&self, index: u32) -> Timestamp {
        self.latest[index as usize].captured_at
    }

    fn state_before(&self, index: u32, round: u64) -> Option<(NetState, Timestamp)> {
        let Replaced { before, in_round } = self.replaced[index as usize];
        (in_round == round).then_some((before.state, before.captured_at))
    }

    fn size_bound(&self, Description { sender, name, attributes, inputs, .. }: Description) -> usize {
        largest_packet(sender, name, attributes, inputs)
    }
}
