use std::time::Duration;

/// How a stream is doing, as one end sees it. Counts are totals, without the transport's own headers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The median of recent round trips, once there has been one. A sender's includes the wait until the
    /// receiver is next polled.
    pub round_trip: Option<Duration>,
    /// How far a round trip typically is from that median.
    pub jitter: Duration,
    /// The share of recent state packets that were lost, from 0 to 1.
    pub loss: f32,
    /// A sender's estimate of its link, in bytes a second. While the link [is congested](Self::is_congested)
    /// this is what it can carry. Otherwise it is what has lately arrived, and the link may carry more.
    pub estimated_rate: Option<u64>,
    /// The bytes that a sender has sent since the newest packet that was acknowledged.
    pub bytes_in_flight: u64,
    /// Whether a sender has detected congestion, and is limiting its rate.
    pub is_congested: bool,
    /// Bytes in all packets that this end gave you to send.
    pub bytes_sent: u64,
    /// Bytes in all packets that you passed to `receive`.
    pub bytes_received: u64,
    /// Packets that this end gave you to send.
    pub packets_sent: u64,
    /// Packets that you passed to `receive`, including stale, duplicate and refused ones.
    pub packets_received: u64,
    /// Packets that came too late to be of use, or belonged to an earlier stream.
    pub stale: u64,
    /// Packets that had arrived before.
    pub duplicate: u64,
    /// Packets that gave an error.
    pub refused: u64,
}

impl Stats {
    pub(crate) fn count_sent(&mut self, bytes: usize) {
        self.packets_sent += 1;
        self.bytes_sent += bytes as u64;
    }

    pub(crate) fn count_received(&mut self, bytes: usize) {
        self.packets_received += 1;
        self.bytes_received += bytes as u64;
    }
}
