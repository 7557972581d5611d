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

mod bottleneck;
mod conditions;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use bottleneck::Bottleneck;
use bytes::Bytes;
pub use conditions::Conditions;

use crate::state::{SettingError, Timestamp};

/// One direction of a simulated network. See the [module's example](self).
#[derive(Clone, Debug)]
pub struct Link {
    conditions: Conditions,
    random: fastrand::Rng,
    /// By flow, and within it by arrival and then by the order of sending.
    in_flight: BTreeMap<usize, BTreeMap<(Timestamp, u64), Bytes>>,
    launched: u64,
    in_burst: bool,
    bottleneck: Bottleneck,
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
    /// Those of `overflowed` that the rate limit's buffer dropped.
    pub queue_dropped: u64,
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
            bottleneck: Bottleneck::default(),
            stats: LinkStats::default(),
        })
    }

    /// Changes the conditions for packets sent from now on.
    ///
    /// Packets that are queued at a rate limit still leave at the old rate, and their bytes count against
    /// the new buffer until they have.
    pub fn set_conditions(&mut self, conditions: &Conditions) -> Result<(), SettingError> {
        conditions.check()?;
        self.conditions.clone_from(conditions);
        Ok(())
    }

    /// Puts a packet on the link. As with UDP, the sender is not told if it is lost.
    pub fn send(&mut self, now: Timestamp, packet: impl Into<Bytes>) {
        self.send_on(0, now, packet);
    }

    /// Like [`send`](Self::send), for one of several streams that share the link and its bottleneck.
    /// The packet comes out of [`poll_on`](Self::poll_on) with the same `flow`, which is any number that
    /// you choose. `send` and `poll` use flow 0.
    pub fn send_on(&mut self, flow: usize, now: Timestamp, packet: impl Into<Bytes>) {
        let packet = packet.into();
        self.stats.sent += 1;
        self.stats.bytes_sent += packet.len() as u64;
        let departure = match self.conditions.rate_limit {
            Some(limit) => self.bottleneck.enqueue(now, packet.len(), limit),
            None => Some(now),
        };
        let Some(departure) = departure else {
            self.stats.queue_dropped += 1;
            self.stats.overflowed += 1;
            return;
        };
        if self.draw_loss() || self.conditions.outages.iter().any(|outage| outage.contains(&departure)) {
            self.stats.lost += 1;
            return;
        }
        if self.happens(self.conditions.duplication) {
            self.stats.duplicated += 1;
            self.launch(flow, departure, packet.clone());
        }
        self.launch(flow, departure, packet);
    }

    /// The next packet that has arrived by `now`, with the time at which it did. Call until `None`.
    pub fn poll(&mut self, now: Timestamp) -> Option<(Timestamp, Bytes)> {
        self.poll_on(0, now)
    }

    /// Like [`poll`](Self::poll), for the packets that were [sent on](Self::send_on) this flow.
    pub fn poll_on(&mut self, flow: usize, now: Timestamp) -> Option<(Timestamp, Bytes)> {
        let first = self.in_flight.get_mut(&flow)?.first_entry().filter(|first| first.key().0 <= now)?;
        let ((arrival, _), packet) = first.remove_entry();
        self.stats.delivered += 1;
        Some((arrival, packet))
    }

    /// When the next packet of any flow arrives, or `None` if the link is empty.
    pub fn next_arrival(&self) -> Option<Timestamp> {
        self.in_flight.values().filter_map(|flow| flow.keys().next()).map(|&(arrival, _)| arrival).min()
    }

    /// How long a packet sent at `now` would wait behind others at the rate limit. Zero without one.
    pub fn queue_delay(&self, now: Timestamp) -> Duration {
        self.conditions.rate_limit.map_or(Duration::ZERO, |_| self.bottleneck.delay(now))
    }

    /// The counts so far.
    pub fn stats(&self) -> LinkStats {
        self.stats
    }

    /// Random loss on top of a two-state (Gilbert) model of bursts.
    fn draw_loss(&mut self) -> bool {
        let Conditions { burst_chance, burst_length, loss, .. } = self.conditions;
        let goes_on = self.in_burst && !self.happens(burst_length.recip());
        self.in_burst = goes_on || self.happens(burst_chance);
        self.happens(loss) || self.in_burst
    }

    fn launch(&mut self, flow: usize, departure: Timestamp, packet: Bytes) {
        if self.in_flight.values().map(BTreeMap::len).sum::<usize>() >= self.conditions.capacity {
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
        self.in_flight.entry(flow).or_default().insert((arrival, self.launched), packet);
        self.launched += 1;
    }

    fn happens(&mut self, chance: f32) -> bool {
        self.random.f64() < f64::from(chance)
    }
}
