//! The commands that a client knows of: its own, and those of the other players.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::lead::Lead;
use crate::format::datagram::{CommandRow, CommandRun};
use crate::state::Timestamp;
use crate::state::fields::{Declaration, Schema, Stored, Values};

/// So many of the newest commands are repeated even if they seem too late, as they may not be.
const LEAST_REPEATED: u64 = 3;
/// The most commands that are kept of one other player.
const MAX_FORWARDED: usize = 1024;

/// A command, and whether it is an earlier tick's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Found<'a> {
    pub values: &'a Values,
    pub is_repeat: bool,
}

#[derive(Debug)]
struct Issued {
    tick: u64,
    command: CommandRow,
    view_lag: u16,
    /// When it first went.
    sent_at: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub(super) struct OwnCommands {
    /// In order. Ticks that were skipped have none.
    issued: VecDeque<Issued>,
    /// Whether the newest can still be changed.
    is_open: bool,
    /// The server needs none up to this tick.
    settled: u64,
}

impl OwnCommands {
    /// Adds the command of a new tick, and forgets those of more than `memory` ticks ago.
    pub fn issue(&mut self, tick: u64, command: CommandRow, memory: u64) {
        debug_assert!(self.issued.back().is_none_or(|last| last.tick < tick));
        while self.issued.get(1).is_some_and(|second| second.tick + memory < tick) {
            self.issued.pop_front();
        }
        self.issued.push_back(Issued { tick, command, view_lag: 0, sent_at: None });
        self.is_open = true;
    }

    /// Changes the newest command, unless it has been acted on.
    pub fn amend(&mut self, field: &Declaration, value: Stored) {
        if let Some(newest) = self.issued.back_mut().filter(|_| self.is_open) {
            newest.command.values.put(field, Some(value));
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Dates the newest command's view this many subticks before the last step.
    pub fn set_view_lag(&mut self, lag: u16) {
        if let Some(newest) = self.issued.back_mut() {
            let before = std::mem::replace(&mut newest.view_lag, lag);
            newest.command.view = newest.command.view.wrapping_add(before).wrapping_sub(lag);
        }
    }

    pub fn close(&mut self) {
        self.is_open = false;
    }

    pub fn settle(&mut self, tick: u64) {
        self.settled = self.settled.max(tick);
    }

    fn up_to(&self, tick: u64) -> Option<&Issued> {
        self.issued.get(self.issued.partition_point(|issued| issued.tick <= tick).checked_sub(1)?)
    }

    pub fn at(&self, tick: u64) -> Option<Found<'_>> {
        self.up_to(tick).map(|issued| Found { values: &issued.command.values, is_repeat: issued.tick < tick })
    }

    pub fn sent_at(&self, tick: u64) -> Option<Timestamp> {
        self.up_to(tick).filter(|issued| issued.tick == tick)?.sent_at
    }

    pub fn has_unsent(&self) -> bool {
        self.issued.back().is_some_and(|newest| newest.sent_at.is_none())
    }

    /// The next commands to send, in at most so many bytes: the new ones, after those that the server may still need.
    pub fn take_run(
        &mut self,
        now: Timestamp,
        lead: &Lead,
        schema: &Schema,
        bytes: usize,
    ) -> Option<CommandRun> {
        let unsent =
            self.issued.iter().rposition(|issued| issued.sent_at.is_some()).map_or(0, |last| last + 1);
        let (first_new, newest) = (self.issued.get(unsent)?.tick, self.issued.back()?.tick);
        let is_needed = |&(back, issued): &(u64, &Issued)| {
            let is_of_use = issued.tick + LEAST_REPEATED > newest || lead.is_in_time(issued.tick, now);
            issued.tick + back == first_new && issued.tick > self.settled && is_of_use
        };
        let space = CommandRun::MAX_COMMANDS.saturating_sub(self.issued.len() - unsent);
        let mut repeated =
            (1..).zip(self.issued.range(..unsent).rev()).take(space).take_while(is_needed).count();
        // Large commands crowd out the oldest repeats, but never a new command.
        let run = loop {
            let run = self.run_from(unsent - repeated, schema, bytes);
            let left_out = self.issued.len() - (unsent - repeated) - run.commands.len();
            if repeated == 0 || left_out == 0 {
                break run;
            }
            repeated = repeated.saturating_sub(left_out);
        };
        let start = unsent - repeated;
        self.issued.range_mut(unsent..start + run.commands.len()).for_each(|it| it.sent_at = Some(now));
        self.close();
        Some(run)
    }

    fn run_from(&self, start: usize, schema: &Schema, bytes: usize) -> CommandRun {
        let first_tick = self.issued[start].tick;
        let in_a_row =
            self.issued.range(start..).zip(first_tick..).take_while(|(issued, tick)| issued.tick == *tick);
        let mut run = CommandRun {
            first_tick,
            commands: in_a_row.take(CommandRun::MAX_COMMANDS).map(|(it, _)| it.command.clone()).collect(),
        };
        run.truncate_to(schema, bytes);
        run
    }
}

/// By the number of the player, and then by tick. A command that is unchanged takes one bit, so it shares its memory.
#[derive(Debug, Default)]
pub(super) struct OthersCommands(BTreeMap<u32, BTreeMap<u64, Arc<Values>>>);

impl OthersCommands {
    /// A client is not told who has left. So when there are this many players already, the one whose commands
    /// stopped first is forgotten.
    pub fn add(&mut self, player: u32, run: CommandRun, schema: &Schema, max_players: usize) {
        if self.0.len() >= max_players
            && !self.0.contains_key(&player)
            && let Some((&stalest, _)) = self.0.iter().min_by_key(|(_, known)| known.keys().next_back())
        {
            self.0.remove(&stalest);
        }
        let known = self.0.entry(player).or_default();
        let mut before: Option<Arc<Values>> = None;
        for (tick, CommandRow { values, .. }) in (run.first_tick..).zip(run.commands) {
            let same =
                before.take().filter(|before| before.row().differences(values.row(), schema).is_empty());
            known.insert(tick, before.insert(same.unwrap_or_else(|| Arc::new(values))).clone());
        }
        while known.len() > MAX_FORWARDED {
            known.pop_first();
        }
    }

    /// Forgets the commands before a tick, and the players that have no others.
    pub fn forget_before(&mut self, tick: u64) {
        self.0.retain(|_, known| {
            while known.first_key_value().is_some_and(|(&first, _)| first < tick) {
                known.pop_first();
            }
            !known.is_empty()
        });
    }

    pub fn at(&self, player: u32, tick: u64) -> Option<Found<'_>> {
        let (&known, values) = self.0.get(&player)?.range(..=tick).next_back()?;
        Some(Found { values, is_repeat: known < tick })
    }
}
