//! Tells a queue from a long or unsteady link, by the round trips of acknowledged packets.

use std::time::Duration;

use crate::state::Timestamp;

/// In seconds: the queue that is tolerated on a steady link, and by how much a longer one has to grow.
const TOLERATED: f64 = 0.025;
const GROWTH: f64 = 0.020;
/// About the noise of 40 ms of jitter each way.
const MAX_NOISE: f64 = 0.018;
/// The base round trip is the shortest of this period and the one before.
const BASE_PERIOD: Duration = Duration::from_secs(10);
/// A queue is judged, and the link's rate measured, over at least this long.
const LEAST_SPAN: Duration = Duration::from_millis(60);

/// How many bytes had been acknowledged by some time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub at: Timestamp,
    pub delivered: u64,
}

impl Progress {
    /// In bytes a second.
    pub fn rate_since(self, earlier: Self) -> f64 {
        (self.delivered - earlier.delivered) as f64 / self.at.since(earlier.at).as_secs_f64().max(1e-3)
    }
}

/// A queue that every recent packet has waited in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queue {
    /// The wait, in seconds.
    pub delay: f64,
    pub is_growing: bool,
    /// The bytes a second that arrived meanwhile, which is all that the link can carry.
    pub delivery_rate: f64,
}

/// An unbroken series of long round trips.
#[derive(Clone, Copy, Debug)]
struct Episode {
    /// The delay of its first packet, and the longer of its first two.
    first_delay: f64,
    early_delay: f64,
    samples: u32,
    /// Where the rate is measured from, and will be next, so that it stays recent.
    marks: [Progress; 2],
}

/// Times are in seconds.
#[derive(Debug)]
pub(super) struct DelayDetector {
    shortest: [f64; 2],
    period_start: Timestamp,
    last_trip: Option<f64>,
    /// The shorter delay of the last two round trips.
    lasting_delay: f64,
    /// The mean fall from one round trip to the next. Jitter makes them fall, and a filling queue does not.
    noise: f64,
    /// What is tolerated besides, at the present rate.
    slowness: f64,
    is_limited: bool,
    episode: Option<Episode>,
}

impl Default for DelayDetector {
    fn default() -> Self {
        let shortest = [f64::INFINITY; 2];
        Self {
            shortest,
            period_start: Timestamp::ZERO,
            last_trip: None,
            lasting_delay: 0.0,
            noise: 0.006,
            slowness: 0.0,
            is_limited: false,
            episode: None,
        }
    }
}

impl DelayDetector {
    /// The round trip of an empty link.
    pub fn base(&self) -> Option<f64> {
        Some(self.shortest[0].min(self.shortest[1])).filter(|base| base.is_finite())
    }

    /// The delay that is not taken for a queue.
    pub fn threshold(&self) -> f64 {
        TOLERATED + 8.0 * self.noise + self.slowness
    }

    /// A slow stream tolerates more. Its own packets take long to cross the link, and where streams share a
    /// link this makes the faster one give way first.
    pub fn set_rate(&mut self, rate: Option<f64>) {
        self.is_limited = rate.is_some();
        self.slowness = rate.map_or(0.0, |rate| (6.0 / rate.sqrt()).min(0.07));
    }

    pub fn sees_queue(&self) -> bool {
        self.episode.is_some()
    }

    /// Whether the last two round trips were halfway to being taken for a queue.
    pub fn suspects_queue(&self) -> bool {
        self.suspects_queue_beyond(Duration::ZERO)
    }

    pub fn suspects_queue_beyond(&self, slack: Duration) -> bool {
        self.lasting_delay - slack.as_secs_f64() > self.threshold() / 2.0
    }

    /// Forgets the queue so far, as the rate has just been cut.
    pub fn start_over(&mut self) {
        self.episode = None;
        self.last_trip = None;
    }

    /// Takes the present delay for the link's own.
    pub fn rebase(&mut self, now: Timestamp) {
        self.shortest = [self.last_trip.unwrap_or(f64::INFINITY); 2];
        self.period_start = now;
        self.start_over();
    }

    pub fn sample(&mut self, trip: f64, progress: Progress) -> Option<Queue> {
        if progress.at.since(self.period_start) > BASE_PERIOD {
            self.shortest = [f64::INFINITY, self.shortest[0]];
            self.period_start = progress.at;
        }
        self.shortest[0] = self.shortest[0].min(trip);
        let last_trip = self.last_trip.replace(trip).unwrap_or(trip);
        self.learn_noise(last_trip - trip);
        let delay = trip - self.base()?;
        self.lasting_delay = delay + (last_trip - trip).min(0.0);
        if delay <= self.threshold() {
            self.episode = None;
            return None;
        }
        let fresh = Episode { first_delay: delay, early_delay: delay, samples: 0, marks: [progress; 2] };
        let episode = self.episode.get_or_insert(fresh);
        if delay < episode.first_delay - GROWTH {
            // The queue is draining already.
            *episode = fresh;
        }
        episode.samples += 1;
        if episode.samples == 2 {
            episode.early_delay = episode.early_delay.max(delay);
        }
        if progress.at.since(episode.marks[1].at) > 3 * LEAST_SPAN {
            episode.marks = [episode.marks[1], progress];
        }
        // Jitter can make any one packet slow or quick, so it takes two to tell, unless the rise is far greater.
        let growth = GROWTH + 4.0 * self.noise;
        let has_leapt = delay > episode.first_delay + 3.0 * growth;
        let has_grown = delay + (last_trip - trip).min(0.0) > episode.early_delay + growth;
        let is_long = progress.at.since(episode.marks[0].at) >= LEAST_SPAN;
        (is_long && (episode.samples >= 3 || has_leapt)).then(|| Queue {
            delay,
            is_growing: has_leapt || has_grown,
            delivery_rate: progress.rate_since(episode.marks[0]),
        })
    }

    fn learn_noise(&mut self, fall: f64) {
        let weight = match self.episode {
            // Under a limit, the falls within a queue are mostly those between our own bursts.
            Some(episode) if self.is_limited && episode.samples >= 2 => return,
            // On an open link, a new route may have brought new jitter, which must not pass for growth.
            Some(_) if !self.is_limited && fall > 0.0 => 1.0 / 4.0,
            _ => 1.0 / 32.0,
        };
        let fall = fall.clamp(0.0, 4.0 * self.noise + 0.02);
        self.noise = (self.noise + weight * (fall - self.noise)).min(MAX_NOISE);
    }
}
