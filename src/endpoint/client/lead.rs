//! When a client's ticks fall: just early enough for each command to reach the server before its tick.
//!
//! A report of how early a command came tells when it could have left at the latest. Less its tick's place in the
//! count, that is a *deadline*, which is the same for all ticks and does not depend on what the client has done
//! since. The client steers its own *phase*, counted in the same way, to a safe margin before that.
//! Times are in microseconds on the client's clock.

use std::collections::VecDeque;

use crate::state::Timestamp;

/// The usual deadline is the median of this many.
const DEADLINES: usize = 7;
/// The margin covers all but the worst of the reports on this many datagrams, but no outage.
const MARGIN_DATAGRAMS: f64 = 256.0;
const MAX_SHORTFALL: f64 = 150_000.0;
/// It is at least this many ticks until so many have been reported on.
const FIRST_SHORTFALL: f64 = 2.0;
const FIRST_TICKS: u64 = 64;
/// A large message fills the link's queue by about this much before its pace gives way.
const LOADED_MARGIN: f64 = 80_000.0;
/// An error shrinks by a factor of e in this long, by a change of speed of at most this share.
const STEERING_TIME: f64 = 500_000.0;
const MAX_STEERING: f64 = 0.05;
/// A client whose commands are this late runs the missing ticks at once, and one that is this early waits.
const FAR_BEHIND: f64 = 200_000.0;
const FAR_AHEAD: f64 = 500_000.0;
/// The same for the first guess, when nobody has begun to play yet.
const FIRST_FAR_AHEAD: f64 = 100_000.0;
/// Ticks that are overdue by more than this are skipped.
const MAX_BACKLOG: f64 = 250_000.0;
/// A tick is due no later than this, whatever the clock or the server has said.
const MAX_WAIT: f64 = 3_000_000.0;

/// How much earlier than the usual deadline a command's own was.
#[derive(Clone, Copy, Debug)]
struct Shortfall {
    tick: u64,
    micros: f64,
}

#[derive(Debug)]
pub(super) struct Lead {
    period: f64,
    /// The last tick, and its time.
    pub tick: u64,
    pub time: Timestamp,
    /// The last tick that may be run.
    pub limit: u64,
    /// Whether commands share the link with a backlog of messages.
    pub is_link_loaded: bool,
    due: f64,
    /// The time from the last tick to the next.
    interval: f64,
    deadlines: VecDeque<f64>,
    shortfalls: VecDeque<Shortfall>,
    first_reported: Option<u64>,
    /// The phase to steer to, before the wait for a frame.
    target: Option<f64>,
    /// The usual time between frames, for which a tick may wait until it is run and sent.
    frame: f64,
    called_at: f64,
}

fn micros(time: Timestamp) -> f64 {
    time.as_micros() as f64
}

impl Lead {
    /// The tick after `tick` is due at once.
    pub fn new(period: f64, tick: u64, now: Timestamp) -> Self {
        Self {
            period,
            tick,
            time: now,
            limit: u64::MAX,
            is_link_loaded: false,
            due: micros(now),
            interval: period,
            deadlines: VecDeque::new(),
            shortfalls: VecDeque::new(),
            first_reported: None,
            target: None,
            frame: period,
            called_at: micros(now),
        }
    }

    fn phase(&self) -> f64 {
        self.due - (self.tick + 1) as f64 * self.period
    }

    /// Begins a tick if one is due within `leeway` microseconds.
    pub fn advance(&mut self, now: Timestamp, leeway: f64) -> bool {
        let now = micros(now);
        let frame = now - std::mem::replace(&mut self.called_at, now);
        if frame > 0.0 {
            self.frame += (frame.min(MAX_SHORTFALL) - self.frame) / 16.0;
        }
        if self.due > now + MAX_WAIT {
            self.due = now;
        }
        if now + leeway < self.due || self.tick >= self.limit {
            return false;
        }
        if now - self.due > MAX_BACKLOG + self.period {
            let overdue = ((now - self.due) / self.period).floor();
            if overdue < (self.limit - self.tick) as f64 {
                self.tick += overdue as u64;
                self.due += overdue * self.period;
            } else {
                // The server has not run those ticks either, so what it said of its deadlines no longer holds.
                let fresh = Self::new(self.period, self.tick, Timestamp::from_micros(now as i64));
                *self = Self { limit: self.limit, frame: self.frame, ..fresh };
            }
        }
        self.interval = self.period * (1.0 - self.steering());
        self.tick += 1;
        self.time = Timestamp::from_micros(self.due.min(now).round() as i64);
        self.due += self.interval;
        true
    }

    /// How much too late the phase is.
    fn error(&self) -> f64 {
        let margin = self.frame + if self.is_link_loaded { LOADED_MARGIN } else { 0.0 };
        self.target.map_or(0.0, |target| self.phase() - (target - margin))
    }

    /// The share by which to shorten the next tick. Small errors are left, so that the speed is mostly exact.
    fn steering(&self) -> f64 {
        let (error, tolerated) = (self.error(), self.period / 4.0);
        ((error - error.clamp(-tolerated, tolerated)) / STEERING_TIME).clamp(-MAX_STEERING, MAX_STEERING)
    }

    /// Takes the news that the command of a tick, first sent at this time, came so many microseconds early.
    pub fn hear(&mut self, tick: u64, sent_at: Timestamp, earliness: f64) {
        let deadline = micros(sent_at) + earliness - tick as f64 * self.period;
        if self.deadlines.len() == DEADLINES {
            self.deadlines.pop_front();
        }
        self.deadlines.push_back(deadline);
        let mut sorted = Vec::from(self.deadlines.clone());
        sorted.sort_by(f64::total_cmp);
        let usual = sorted[sorted.len() / 2];

        let memory = (MARGIN_DATAGRAMS * (self.frame / self.period).max(1.0)) as u64;
        self.shortfalls.retain(|it| it.tick < tick && it.tick + memory > tick);
        // Each is held against those on both sides of it, so that a lasting change of delay is not taken for jitter.
        let middle = self.deadlines[self.deadlines.len() / 2];
        self.shortfalls.push_back(Shortfall { tick, micros: (usual - middle).min(MAX_SHORTFALL) });
        let worst_two = |[worst, second]: [f64; 2], it: &Shortfall| {
            [worst.max(it.micros), second.max(worst.min(it.micros))]
        };
        let [_, shortfall] = self.shortfalls.iter().fold([0.0; 2], worst_two);
        let is_first = self.first_reported.is_none();
        let is_new = tick < *self.first_reported.get_or_insert(tick) + FIRST_TICKS;
        let shortfall = if is_new { shortfall.max(FIRST_SHORTFALL * self.period) } else { shortfall };
        self.target = Some(usual - shortfall - self.period);

        let is_late = self.phase() > usual + if is_first { 0.0 } else { FAR_BEHIND };
        let is_early = self.error() < -if is_first { FIRST_FAR_AHEAD } else { FAR_AHEAD };
        if is_late || is_early {
            self.due -= self.error();
        }
    }

    /// Whether a command that leaves now could be in time for its tick, on the link's best day.
    pub fn is_in_time(&self, tick: u64, now: Timestamp) -> bool {
        let latest = self.deadlines.iter().copied().reduce(f64::max);
        latest.is_none_or(|deadline| micros(now) < deadline + (tick + 1) as f64 * self.period)
    }

    /// How fast ticks run, as a multiple of the tick rate.
    pub fn speed(&self) -> f64 {
        self.period / self.interval
    }

    /// How far it is from the last tick to the next, from 0 to 1.
    pub fn fraction(&self, now: Timestamp) -> f32 {
        (1.0 - (self.due - micros(now)) / self.interval).clamp(0.0, 1.0) as f32
    }
}
