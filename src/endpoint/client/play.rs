//! What a client keeps while it is in the game.

use std::time::Duration;

use super::commands::{OthersCommands, OwnCommands};
use super::greeting::Greeting;
use super::lead::Lead;
use crate::endpoint::config::EndpointConfig;
use crate::endpoint::session::Session;
use crate::format::datagram::{Report, SUBTICKS};
use crate::state::Timestamp;

/// How many ticks more than a round trip the client is ahead by, until the server has reported.
const FIRST_MARGIN: u64 = 4;

#[derive(Debug)]
pub(super) struct Play {
    pub session: Session,
    /// What its entities name it by, as their holder.
    pub holder: String,
    pub lead: Lead,
    pub own: OwnCommands,
    pub others: OthersCommands,
    /// The newest tick that the server is known to have run.
    pub server_tick: u64,
    /// By the index of the entity, the tick that its latest state is of.
    pub state_ticks: Vec<u64>,
    pub sent_at: Option<Timestamp>,
}

impl Play {
    /// Begins with the first datagram of the session.
    pub fn new(greeting: Greeting, now: Timestamp, server_tick: u64, config: &EndpointConfig) -> Self {
        Self {
            holder: greeting.player.to_string(),
            lead: first_lead(greeting.round_trip(now), now, server_tick, config),
            session: greeting.session,
            own: OwnCommands::default(),
            others: OthersCommands::default(),
            server_tick,
            state_ticks: Vec::new(),
            sent_at: None,
        }
    }

    /// Takes the tick of the newest datagram.
    pub fn hear_tick(
        &mut self,
        tick: u64,
        now: Timestamp,
        round_trip: Option<Duration>,
        config: &EndpointConfig,
    ) {
        self.server_tick = self.server_tick.max(tick);
        // The low bits of its commands' ticks would soon mean others.
        if self.server_tick > self.lead.tick + config.max_lead() {
            self.lead = first_lead(round_trip.unwrap_or_default(), now, self.server_tick, config);
        }
        if !config.commands.fields().is_empty() {
            self.lead.limit = self.server_tick + config.max_lead();
        }
        self.own.settle(self.server_tick);
        self.others.forget_before(self.server_tick.saturating_sub(config.max_lead()));
    }

    /// Takes the report in a datagram of this tick.
    pub fn hear_report(&mut self, tick: u64, report: Report, config: &EndpointConfig) {
        self.own.settle(tick + report.buffered);
        let Some(earliness) = report.earliness else { return };
        let tick = tick.saturating_add_signed(earliness.ticks_ahead.into());
        if let Some(sent_at) = self.own.sent_at(tick) {
            let micros = f64::from(earliness.subticks) * config.period() / SUBTICKS as f64;
            self.lead.hear(tick, sent_at, micros);
        }
    }
}

fn first_lead(round_trip: Duration, now: Timestamp, server_tick: u64, config: &EndpointConfig) -> Lead {
    let ticks = round_trip.div_duration_f64(config.tick_length()) as u64 + FIRST_MARGIN;
    Lead::new(config.period(), server_tick + ticks.min(config.max_lead() - 1), now)
}
