use glam::Vec3;

/// The accelerations that count as a push, in velocity thresholds per second. Less is noise, and more is
/// a run of collisions.
const STRENGTHS: std::ops::RangeInclusive<f32> = 4.0..=80.0;
/// A push is kept up for this many intervals between snapshots.
const LIFETIME: f32 = 3.0;

/// A steady force that only the owner knows of, such as an engine or a magnet, as an acceleration.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Push {
    pub acceleration: Vec3,
    /// What the last snapshot alone suggested.
    suggested: Vec3,
    seconds_left: f32,
}

impl Push {
    /// Learns from a snapshot whose velocity was off by `surprise` after `gap` seconds. Only what two
    /// snapshots in a row agree on is believed, since a kick or a collision does not repeat.
    pub fn observe(&mut self, surprise: Vec3, gap: f32, interval: f32, velocity_threshold: f32) {
        let suggested = self.acceleration + surprise / gap.min(2.0 * interval);
        let agreement = (suggested.dot(self.suggested) / suggested.length_squared()).clamp(0.0, 1.0);
        let agreed = suggested * agreement;
        let believed = STRENGTHS.contains(&(agreed.length() / velocity_threshold));
        let acceleration = if believed { agreed } else { Vec3::ZERO };
        *self = Self { acceleration, suggested, seconds_left: LIFETIME * interval };
    }

    /// The velocity that the push adds in the next `dt` seconds, if it still acts.
    pub fn advance(&mut self, dt: f32) -> Option<Vec3> {
        if self.seconds_left <= 0.0 {
            self.acceleration = Vec3::ZERO;
        }
        let seconds = dt.min(self.seconds_left);
        self.seconds_left -= seconds;
        (self.acceleration != Vec3::ZERO).then(|| self.acceleration * seconds)
    }
}
