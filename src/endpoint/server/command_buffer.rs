//! One client's commands, from their arrival until their ticks.

use std::collections::{BTreeMap, VecDeque};

use super::ticker::Ticker;
use crate::endpoint::config::EndpointConfig;
use crate::endpoint::error::DatagramError;
use crate::format::datagram::{
    CommandRow, CommandRun, Earliness, Report, SUBTICKS, nearest_with_low_bits, neutral_command,
};
use crate::state::Timestamp;
use crate::state::fields::Values;

/// The most ticks before the present one whose commands are forwarded.
const MAX_PAST: usize = 16;

/// The least early of the commands that have arrived since the last report.
#[derive(Clone, Copy, Debug)]
struct Latest {
    tick: u64,
    /// In microseconds before the tick was due.
    earliness: f64,
}

#[derive(Debug)]
struct Belated {
    tick: u64,
    command: CommandRow,
}

#[derive(Debug, Default)]
pub(super) struct CommandBuffer {
    /// Those of the ticks to come.
    waiting: BTreeMap<u64, CommandRow>,
    /// The present tick's, and for how many ticks it has stood in for missing ones.
    current: Option<CommandRow>,
    repeats: u64,
    /// The tick that those values were given for.
    given_for: u64,
    /// The newest, if it came after its tick. It stands in for the next, should that be missing too.
    belated: Option<Belated>,
    /// What the game got on the ticks before, if commands are forwarded.
    past: VecDeque<Values>,
    /// The highest tick that a command has come for.
    newest: Option<u64>,
    latest: Option<Latest>,
    owes_report: bool,
}

impl CommandBuffer {
    /// The first command for a tick counts. One whose tick has passed can only stand in for missing ones.
    pub fn receive(
        &mut self,
        run: CommandRun,
        now: Timestamp,
        ticker: &Ticker,
        config: &EndpointConfig,
    ) -> Result<(), DatagramError> {
        let first = nearest_with_low_bits(run.first_tick, CommandRun::TICK_BITS, ticker.tick);
        let last = first + run.commands.len() as u64 - 1;
        if last > ticker.tick + config.max_lead() {
            return Err(DatagramError::TooEarly(last));
        }
        self.owes_report = true;
        // Those that a gap has swallowed count as arriving now, so that the client allows for its losses.
        let oldest_new = self.newest.map_or(first, |newest| newest + 1);
        if oldest_new <= last {
            let earliness = ticker.until(oldest_new, now);
            if self.latest.is_none_or(|latest| earliness < latest.earliness) {
                self.latest = Some(Latest { tick: oldest_new, earliness });
            }
            self.newest = Some(last);
        }
        for (tick, command) in (first..).zip(run.commands) {
            if tick > ticker.tick {
                self.waiting.entry(tick).or_insert(command);
            } else if tick > self.belated.as_ref().map_or(self.given_for, |belated| belated.tick) {
                self.belated = Some(Belated { tick, command });
            }
        }
        Ok(())
    }

    /// Makes this tick's command the present one.
    pub fn advance(&mut self, tick: u64, config: &EndpointConfig) {
        if let Some(current) = self.current.as_ref().filter(|_| config.forwards_commands) {
            self.past.push_back(current.values.clone());
            let ticks_between_datagrams = config.send_interval().div_duration_f64(config.tick_length());
            self.past
                .drain(..self.past.len().saturating_sub((ticks_between_datagrams as usize).min(MAX_PAST)));
        }
        let belated = self.belated.take();
        if let Some(command) = self.waiting.remove(&tick) {
            (self.current, self.repeats, self.given_for) = (Some(command), 0, tick);
        } else if let Some(current) = &mut self.current {
            // A player whose delay has jumped keeps control while the lead catches up.
            if let Some(belated) = belated {
                (current.values, self.repeats, self.given_for) = (belated.command.values, 0, belated.tick);
            }
            self.repeats += 1;
            current.view = current.view.wrapping_add(SUBTICKS as u16);
            if self.repeats == config.max_repeats() + 1 {
                current.values = neutral_command(&config.commands);
            }
        }
        debug_assert!(self.waiting.keys().all(|&later| later > tick));
    }

    pub fn current(&self) -> Option<&CommandRow> {
        self.current.as_ref()
    }

    pub fn is_repeating(&self) -> bool {
        self.repeats > 0
    }

    /// The commands of the next ticks, up to the first that is missing.
    fn upcoming(&self, tick: u64) -> impl Iterator<Item = &CommandRow> {
        self.waiting
            .iter()
            .zip(tick + 1..)
            .map_while(|((&tick, command), next)| (tick == next).then_some(command))
    }

    pub fn owes_report(&self) -> bool {
        self.owes_report
    }

    pub fn take_report(&mut self, ticker: &Ticker) -> Option<Report> {
        // A cast saturates, which only makes a measurement that is far out less so.
        let earliness = self.latest.take().map(|latest| Earliness {
            ticks_ahead: (latest.tick as f64 - ticker.tick as f64) as i16,
            subticks: (latest.earliness / ticker.period * SUBTICKS as f64).floor() as i16,
        });
        let buffered = self.upcoming(ticker.tick).count() as u64;
        std::mem::take(&mut self.owes_report).then_some(Report { buffered, earliness })
    }

    /// What the other clients are told: the commands since the last datagram, and those that are still to come.
    pub fn to_forward(&self, tick: u64) -> Option<CommandRun> {
        let values = self.past.iter().chain([&self.current.as_ref()?.values]);
        let values = values.chain(self.upcoming(tick).map(|command| &command.values));
        let commands = values.map(|values| CommandRow { values: values.clone(), view: 0 }).collect();
        Some(CommandRun { first_tick: tick - self.past.len() as u64, commands })
    }
}
