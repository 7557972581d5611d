use std::time::Duration;

use crate::state::Timestamp;

/// Medians, because a peer that was frozen reports its own queue as a few huge samples.
#[derive(Clone, Debug, Default)]
pub(crate) struct RoundTrip {
    samples: [u32; Self::WINDOW],
    count: usize,
    sampled_at: Option<Timestamp>,
    pub median: Option<Duration>,
    pub jitter: Duration,
}

impl RoundTrip {
    const WINDOW: usize = 11;
    /// A backlog that is read at once gives only one sample.
    const SPACING: Duration = Duration::from_millis(50);

    pub fn sample(&mut self, now: Timestamp, round_trip: Duration) {
        if self.sampled_at.is_some_and(|then| now >= then && now < then + Self::SPACING) {
            return;
        }
        self.sampled_at = Some(now);
        self.samples[self.count % Self::WINDOW] = round_trip.as_micros().try_into().unwrap_or(u32::MAX);
        self.count += 1;
        let mut copy = self.samples;
        let recent = &mut copy[..self.count.min(Self::WINDOW)];
        let middle = (recent.len() - 1) / 2;
        let median = *recent.select_nth_unstable(middle).1;
        recent.iter_mut().for_each(|sample| *sample = sample.abs_diff(median));
        self.jitter = Duration::from_micros((*recent.select_nth_unstable(middle).1).into());
        self.median = Some(Duration::from_micros(median.into()));
    }
}
