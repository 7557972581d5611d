use super::settings::InterpolationSettings;

/// The weight of each new measurement.
const GAIN: f64 = 0.08;

/// Estimates how far behind the owner playback must run so as not to run out of snapshots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Delay {
    /// The age on arrival of a snapshot that had none just before it.
    first_age: f64,
    /// The mean and mean deviation of the age that a snapshot reaches before the next one comes.
    lateness: Option<(f64, f64)>,
}

impl Delay {
    pub fn observe_age(&mut self, age: f64) {
        self.first_age = age;
    }

    pub fn observe_lateness(&mut self, lateness: f64, settings: &InterpolationSettings) {
        // An outage would leave the delay long for seconds, so one measurement counts for only so much.
        let lateness = lateness.min(settings.max_delay().as_secs_f64());
        self.lateness = Some(self.lateness.map_or((lateness, 0.02), |(mean, deviation)| {
            let error = (lateness - mean).min(0.05 + 4.0 * deviation);
            (mean + error * GAIN, deviation + (error.abs() - deviation) * GAIN)
        }));
    }

    pub fn seconds(&self, settings: &InterpolationSettings, interval: f32) -> f64 {
        let margin = f64::from(settings.jitter_margin());
        let guess = self.first_age + 1.5 * f64::from(interval);
        let delay = self.lateness.map_or(guess, |(mean, deviation)| mean + margin * deviation);
        delay.max(settings.min_delay().as_secs_f64()).min(settings.max_delay().as_secs_f64())
    }
}
