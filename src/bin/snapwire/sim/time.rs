//! The fixed step, and the clocks of simulated peers.

use std::time::Duration;

use snapwire::Timestamp;

pub const TICK_RATE: u32 = 60;
/// One step in seconds.
pub const DT: f32 = 1.0 / TICK_RATE as f32;
pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);

/// The true time of a tick, which the links run on and no peer knows.
pub fn time_of(tick: u32) -> Timestamp {
    Timestamp::from_micros(i64::from(tick) * 1_000_000 / i64::from(TICK_RATE))
}

/// The number of ticks that covers this many seconds.
pub fn ticks_in(seconds: f64) -> u32 {
    (seconds * f64::from(TICK_RATE) - 1e-6).ceil().max(1.0) as u32
}

/// A peer's own clock, with its own origin and a crystal that is slightly off.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin_micros: i64,
    drift_per_million: i64,
}

impl Clock {
    /// The clock of peer number `peer`. Neighbours are over a minute apart and drift by 50 µs a second.
    pub fn of_peer(peer: usize) -> Self {
        let drift_per_million = if peer.is_multiple_of(2) { 25 } else { -25 };
        Self { origin_micros: 3_141_593 + 61_803_399 * peer as i64, drift_per_million }
    }

    /// What the clock shows at this true time.
    pub fn read(self, time: Timestamp) -> Timestamp {
        let micros = time.as_micros();
        Timestamp::from_micros(self.origin_micros + micros + micros * self.drift_per_million / 1_000_000)
    }
}
