//! The time that delivery runs on, whatever the caller's clock does.

use std::time::Duration;

use crate::state::Timestamp;

/// A smaller step back is waited out. It is most likely an arrival time that was used for a poll.
const SET_BACK: Duration = Duration::from_millis(250);
const LONGEST_STEP: Duration = Duration::from_secs(86_400);
/// What a frame is taken to last, until the clock has moved, and at most.
const USUAL_FRAME: Duration = Duration::from_millis(16);
const LONGEST_FRAME: Duration = Duration::from_millis(100);
/// This many frames' worth of fruitless polls leave no doubt of a pause.
const CERTAIN_PAUSE: u32 = 250;

/// Follows the caller's clock, but never goes back, and goes on while a paused game passes the same time.
///
/// The library reads no clock, so polls are all that it can count. When one instant has had several times
/// as many fruitless polls as usual, each further one is taken to last as long as they usually do.
#[derive(Clone, Debug)]
pub(crate) struct SteadyClock {
    /// The caller's time at `now`.
    caller: Option<Timestamp>,
    now: Timestamp,
    /// How much of `now` was counted from polls, before the pause was certain.
    guessed: Duration,
    idle_polls: u32,
    /// The fruitless polls of the last few instants, and the length of the last.
    recent_polls: [u32; 16],
    frame: Duration,
    /// The second most of those, so that one pause does not hide the next.
    usual_polls: u32,
}

impl Default for SteadyClock {
    fn default() -> Self {
        Self {
            caller: None,
            now: Timestamp::ZERO,
            guessed: Duration::ZERO,
            idle_polls: 0,
            recent_polls: [0; _],
            frame: USUAL_FRAME,
            usual_polls: 1,
        }
    }
}

impl SteadyClock {
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The time for a hard limit, which must hold for a caller that only happened to poll often.
    pub fn strict_now(&self) -> Timestamp {
        self.now - self.guessed
    }

    /// The time between the last two polls that gave different times.
    pub fn frame(&self) -> Duration {
        self.frame
    }

    /// Takes the time of a poll.
    pub fn advance(&mut self, caller: Timestamp) -> Timestamp {
        let last = *self.caller.get_or_insert(caller);
        if caller > last {
            self.frame = caller.since(last).min(LONGEST_FRAME);
            self.now += caller.since(last).min(LONGEST_STEP);
            self.recent_polls.rotate_right(1);
            self.recent_polls[0] = std::mem::take(&mut self.idle_polls);
            let top_two =
                |[most, second]: [u32; 2], &polls: &u32| [most.max(polls), second.max(most.min(polls))];
            self.usual_polls = self.recent_polls.iter().fold([1, 1], top_two)[1];
        }
        if caller > last || last.since(caller) > SET_BACK {
            self.caller = Some(caller);
        }
        self.now
    }

    /// Counts a poll that sent nothing, with nothing received since the one before.
    pub fn note_idle_poll(&mut self) {
        self.idle_polls = self.idle_polls.saturating_add(1);
        if self.is_stopped() {
            let step = self.frame / self.usual_polls;
            self.now += step;
            if self.idle_polls / self.usual_polls < CERTAIN_PAUSE {
                self.guessed += step;
            }
        }
    }

    /// Whether the caller's clock stands still.
    pub fn is_stopped(&self) -> bool {
        self.idle_polls / 4 > self.usual_polls.saturating_add(1)
    }

    /// A time that the caller gives without polling, such as that of an arrival.
    pub fn convert(&self, caller: Timestamp) -> Timestamp {
        let last = self.caller.unwrap_or(caller);
        self.now + caller.since(last).min(LONGEST_STEP) - last.since(caller)
    }

    /// When the caller's clock will reach a time of this one. The past counts as the last poll, and before
    /// the first it is earlier than any.
    pub fn to_caller(&self, steady: Timestamp) -> Timestamp {
        self.caller.unwrap_or(Timestamp::from_micros(-Timestamp::WIRE_LIMIT)) + steady.since(self.now)
    }
}
