use crate::state::Timestamp;

/// Fires at a steady rate, however irregularly it is asked.
#[derive(Debug)]
pub(crate) struct Metronome {
    /// In nanoseconds, so that the rounding of an interval does not add up.
    interval: i128,
    next: Option<i128>,
}

impl Metronome {
    pub fn new(hertz: Option<f32>) -> Self {
        Self { interval: hertz.map_or(0, |hertz| (1e9 / f64::from(hertz)).min(1e24) as i128), next: None }
    }

    pub fn fires(&mut self, now: Timestamp) -> bool {
        let now = i128::from(now.as_micros()) * 1000;
        // Beats fall a little early, so that a caller whose ticks are in step with them never just misses one.
        let restart = now + self.interval - self.interval / 8;
        match self.next {
            Some(next) if next > now && next <= now + self.interval => return false,
            Some(next) if next <= now && now < next + self.interval => self.next = Some(next + self.interval),
            _ => self.next = Some(restart),
        }
        true
    }
}
