//! The application's own limit on the bytes that a peer is sent.

use std::collections::VecDeque;
use std::time::Duration;

use super::steady_clock::SteadyClock;
use crate::state::Timestamp;

/// A token bucket spreads the bytes evenly, and a sliding window makes the limit hard.
#[derive(Debug)]
pub(crate) struct Budget {
    per_second: usize,
    tokens: f64,
    filled_at: Option<Timestamp>,
    window: VecDeque<(Timestamp, usize)>,
    window_end: Timestamp,
    in_window: usize,
}

impl Budget {
    const WINDOW: Duration = Duration::from_secs(1);
    /// The bucket fills a little slower than the limit, so that the window rarely has to cut in.
    const FILL: f64 = 0.95;

    pub fn new(per_second: u32) -> Self {
        Self {
            per_second: per_second as usize,
            tokens: 0.0,
            filled_at: None,
            window: VecDeque::new(),
            window_end: Timestamp::ZERO,
            in_window: 0,
        }
    }

    /// `interval` is the time between sends, all of whose bytes the bucket must be able to hold.
    pub fn refill(&mut self, clock: &SteadyClock, interval: Duration) {
        let now = clock.now();
        self.window_end = clock.strict_now();
        let depth = (1.5 * interval.as_secs_f64()).clamp(0.1, 1.0);
        let seconds = self.filled_at.map_or(depth / 2.0, |then| now.since(then).as_secs_f64());
        let rate = self.per_second as f64 * Self::FILL;
        self.tokens = (self.tokens + seconds * rate).min(depth * rate);
        self.filled_at = Some(now);
        while let Some(&(sent_at, bytes)) = self.window.front()
            && self.window_end.since(sent_at) > Self::WINDOW
        {
            self.in_window -= bytes;
            self.window.pop_front();
        }
    }

    /// The bytes that are due.
    pub fn due(&self) -> usize {
        self.most().min(self.tokens as usize)
    }

    /// The bytes that may be sent by borrowing from the time to come, which a large entity needs.
    pub fn most(&self) -> usize {
        if self.tokens > 0.0 { self.per_second.saturating_sub(self.in_window) } else { 0 }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.tokens -= bytes as f64;
        self.in_window += bytes;
        self.window.push_back((self.window_end, bytes));
    }
}
