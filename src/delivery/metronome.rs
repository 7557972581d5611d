use std::time::Duration;

use crate::state::Timestamp;

/// Fires at a steady rate, however irregularly it is asked. Without a rate it fires whenever it is asked.
#[derive(Debug)]
pub(crate) struct Metronome {
    /// In nanoseconds, so that the rounding of a period does not add up.
    period: i128,
    next: Option<i128>,
    fired_at: Option<Timestamp>,
    /// The time between the last two beats.
    pub interval: Duration,
}

impl Metronome {
    pub fn new(hertz: Option<f32>) -> Self {
        Self { period: hertz.map_or(0, period), next: None, fired_at: None, interval: Duration::ZERO }
    }

    /// The next beat moves by as much as the period changes.
    pub fn set_rate(&mut self, hertz: f32) {
        let before = std::mem::replace(&mut self.period, period(hertz));
        self.next = self.next.map(|next| next + self.period - before);
    }

    pub fn has_rate(&self) -> bool {
        self.period > 0
    }

    /// `now` never goes back.
    pub fn fires(&mut self, now: Timestamp) -> bool {
        let nanos = i128::from(now.as_micros()) * 1000;
        self.next = Some(match self.next {
            Some(next) if nanos < next => return false,
            Some(next) if nanos < next + self.period => next + self.period,
            // Beats fall a little early, so that a caller whose ticks are in step never just misses one.
            _ => nanos + self.period - self.period / 8,
        });
        if let Some(then) = self.fired_at.replace(now).filter(|&then| then < now) {
            self.interval = now.since(then);
        }
        true
    }

    /// The earliest time at which it fires.
    pub fn next_beat(&self) -> Timestamp {
        Timestamp::from_micros(self.next.map_or(0, |nanos| ((nanos + 999) / 1000) as i64))
    }
}

fn period(hertz: f32) -> i128 {
    (1e9 / f64::from(hertz)).min(1e21) as i128
}
