//! When the server's ticks fall.

use crate::state::Timestamp;

/// In microseconds: a server that is further behind than this does not catch up.
const MAX_BACKLOG: f64 = 250_000.0;

#[derive(Debug)]
pub(super) struct Ticker {
    /// In microseconds, as is `due`.
    pub period: f64,
    /// The last tick, and its time. The first is number 1.
    pub tick: u64,
    pub time: Timestamp,
    due: Option<f64>,
}

impl Ticker {
    pub fn new(period: f64) -> Self {
        Self { period, tick: 0, time: Timestamp::ZERO, due: None }
    }

    /// Begins a tick if one is due within `leeway` microseconds.
    pub fn advance(&mut self, now: Timestamp, leeway: f64) -> bool {
        let now = now.as_micros() as f64;
        let is_in_step = |due: &f64| (-MAX_BACKLOG..=MAX_BACKLOG + 2.0 * self.period).contains(&(due - now));
        let due = self.due.filter(is_in_step).unwrap_or(now);
        if now + leeway < due {
            return false;
        }
        self.tick += 1;
        self.time = Timestamp::from_micros(due.min(now).round() as i64);
        self.due = Some(due + self.period);
        true
    }

    /// How many microseconds it is from `now` until a tick is due.
    pub fn until(&self, tick: u64, now: Timestamp) -> f64 {
        let next = self.due.map_or(0.0, |due| due - now.as_micros() as f64);
        next + (tick as f64 - (self.tick + 1) as f64) * self.period
    }
}
