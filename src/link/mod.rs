//! A seeded bad network, for testing a game against delay, loss and outages without a socket.
//!
//! A [`Link`] carries packets one way, so two peers need two. The same seed and the same calls give
//! the same arrivals on every platform.
//!
//! ```
//! use std::time::Duration;
//!
//! use snapwire::Timestamp;
//! use snapwire::link::{Conditions, Link};
//!
//! let conditions = Conditions::default()
//!     .with_delay(Duration::from_millis(50))
//!     .with_jitter(Duration::from_millis(10));
//! let mut link = Link::new(&conditions, 1)?;
//! link.send(Timestamp::ZERO, "hello");
//!
//! assert_eq!(link.poll(Timestamp::from_millis(39)), None);
//! let (arrival, packet) = link.poll(Timestamp::from_millis(60)).expect("nothing is lost");
//! assert!(arrival >= Timestamp::from_millis(40));
//! assert_eq!(packet, "hello");
//! # Ok::<(), snapwire::SettingError>(())
//! ```

mod conditions;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
pub use conditions::Conditions;

use crate::{SettingError, Timestamp};

/// One direction of a simulated network. See the [module's example](self).
#[derive(Clone, Debug)]
pub struct Link {
    conditions: Conditions,
    random: fastrand::Rng,
    /// Keyed by arrival and then by the order of sending.
    in_flight: BTreeMap<(Timestamp, u64), Bytes>,
    launched: u64,
    in_burst: bool,
    /// When the rate limit has let the last packet out, in nanoseconds so that small packets add up.
    busy_until: i128,
    stats: LinkStats,
}

/// What a [`Link`] has done with its packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkStats {
    /// Packets given to [`Link::send`].
    pub sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Packets taken from [`Link::poll`], copies included.
    pub delivered: u64,
    /// Packets lost at random, in a burst or in an outage.
    pub lost: u64,
    /// Packets dropped because the rate limit's buffer or the link itself was full.
    pub overflowed: u64,
    /// Copies made.
    pub duplicated: u64,
}

impl Link {
    /// An empty link. Give each direction its own seed, or both will lose the same packets.
    pub fn new(conditions: &Conditions, seed: u64) -> Result<Self, SettingError> {
        conditions.check()?;
        Ok(Self {
            conditions: conditions.clone(),
            random: fastrand::Rng::with_seed(seed),
            in_flight: BTreeMap::new(),
            launched: 0,
            in_burst: false,
            busy_until: i128::MIN,
            stats: LinkStats::default(),
        })
    }

    /// Changes the conditions for packets sent from now on.
    pub fn set_conditions(&mut self, conditions: &Conditions) -> Result<(), SettingError> {
        conditions.check()?;
        self.conditions.clone_from(conditions);
        Ok(())
    }

    /// Puts a packet on the link. As with UDP, the sender is not told if it is lost.
    pub fn send(&mut self, now: Timestamp, packet: impl Into<Bytes>) {
        let packet = packet.into();
        self.stats.sent += 1;
        self.stats.bytes_sent += packet.len() as u64;
        let Some(departure) = self.pass_rate_limit(now, packet.len()) else {
            self.stats.overflowed += 1;
            return;
        };
        if self.draw_loss() || self.conditions.outages.iter().any(|outage| outage.contains(&departure)) {
            self.stats.lost += 1;
            return;
        }
        if self.happens(self.conditions.duplication) {
            self.stats.duplicated += 1;
            self.launch(departure, packet.clone());
        }
        self.launch(departure, packet);
    }

    /// The next packet that has arrived by `now`, with the time at which it did. Call until `None`.
    pub fn poll(&mut self, now: Timestamp) -> Option<(Timestamp, Bytes)> {
        let first = self.in_flight.first_entry().filter(|first| first.key().0 <= now)?;
        let ((arrival, _), packet) = first.remove_entry();
        self.stats.delivered += 1;
        Some((arrival, packet))
    }

    /// When the next packet arrives, or `None` if the link is empty.
    pub fn next_arrival(&self) -> Option<Timestamp> {
        self.in_flight.first_key_value().map(|(&(arrival, _), _)| arrival)
    }

    /// The counts so far.
    pub fn stats(&self) -> LinkStats {
        self.stats
    }

    /// When the packet's last byte has left, or `None` if the buffer has no room for it.
    fn pass_rate_limit(&mut self, now: Timestamp, bytes: usize) -> Option<Timestamp> {
        let Some(limit) = self.conditions.rate_limit else { return Some(now) };
        let nanos_for = |bytes: usize| bytes as i128 * 1_000_000_000 / i128::from(limit.bytes_per_second);
        let now_nanos = i128::from(now.as_micros()) * 1000;
        let done = self.busy_until.max(now_nanos) + nanos_for(bytes);
        let waiting = self.busy_until > now_nanos;
        if waiting && done - now_nanos > nanos_for(limit.buffer_bytes) {
            return None;
        }
        self.busy_until = done;
        Some(now + Duration::from_nanos(u64::try_from(done - now_nanos).unwrap_or(u64::MAX)))
    }

    /// Random loss on top of a two-state (Gilbert) model of bursts.
    fn draw_loss(&mut self) -> bool {
        let Conditions { burst_chance, burst_length, loss, .. } = self.conditions;
        let goes_on = self.in_burst && !self.happens(burst_length.recip());
        self.in_burst = goes_on || self.happens(burst_chance);
        self.happens(loss) || self.in_burst
    }

    fn launch(&mut self, departure: Timestamp, packet: Bytes) {
        if self.in_flight.len() >= self.conditions.capacity {
            self.stats.overflowed += 1;
            return;
        }
        let Conditions { delay, jitter, reordering, reordering_delay, .. } = self.conditions;
        let earliest = departure + delay.saturating_sub(jitter);
        let spread = (departure + delay.saturating_add(jitter)).since(earliest);
        let mut arrival = earliest + Duration::from_micros(self.random.u64(..=spread.as_micros() as u64));
        if self.happens(reordering) {
            arrival += reordering_delay;
        }
        self.in_flight.insert((arrival, self.launched), packet);
        self.launched += 1;
    }

    fn happens(&mut self, chance: f32) -> bool {
        self.random.f64() < f64::from(chance)
    }
}
