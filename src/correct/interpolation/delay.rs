use super::settings::InterpolationSettings;
use crate::state::Cadence;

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
    pub fn is_guess(&self) -> bool {
        self.lateness.is_none()
    }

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

    /// The stream's figures give all its entities one timeline. Only one that is sent far less often than the
    /// others, for its low priority, goes by its own.
    pub fn seconds(&self, settings: &InterpolationSettings, interval: f32, stream: Option<Cadence>) -> f64 {
        let margin = f64::from(settings.jitter_margin());
        let shared = stream.filter(|stream| {
            let limit = f64::from(stream.lateness + 2.5 * stream.deviation + 0.5 * stream.interval);
            self.lateness.is_none_or(|(mean, _)| mean <= limit)
        });
        let lateness =
            shared.map(|stream| (stream.lateness.into(), stream.deviation.into())).or(self.lateness);
        let guess = self.first_age + 1.5 * f64::from(interval);
        let delay = lateness.map_or(guess, |(mean, deviation)| mean + margin * deviation);
        delay.max(settings.min_delay().as_secs_f64()).min(settings.max_delay().as_secs_f64())
    }
}
