use glam::Vec3;

/// The accelerations that count as a push, in bounces per second. Less is noise, and more is a run of collisions.
const STRENGTHS: std::ops::RangeInclusive<f32> = 4.0..=80.0;
/// A push may be this many times what the owner is seen to yield to it, as friction takes a part.
const RESISTANCE: f32 = 1.5;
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

/// The mean accelerations between two snapshots. Neither has any push of ours in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Accelerations {
    pub owner: Vec3,
    pub engine: Vec3,
}

impl Push {
    /// Only what two snapshots in a row agree on is believed, since a kick or a collision does not repeat.
    pub fn observe(&mut self, measured: Accelerations, gravity: Vec3, interval: f32, bounce: f32) {
        let suggested = measured.owner - measured.engine;
        let agreement = (suggested.dot(self.suggested) / suggested.length_squared()).clamp(0.0, 1.0).sqrt();
        // Whatever holds the replica back would be learnt as more push, so the owner must be seen to yield to it.
        let direction = suggested.normalize_or_zero();
        let yielded = measured.owner.dot(direction).max((measured.owner - gravity).dot(direction)).max(0.0);
        let agreed = (suggested * agreement).clamp_length_max(yielded * RESISTANCE);
        let believed = STRENGTHS.contains(&(agreed.length() / bounce));
        let acceleration = if believed { agreed } else { Vec3::ZERO };
        *self = Self { acceleration, suggested, seconds_left: LIFETIME * interval };
    }

    /// The velocity that the push adds in the next `dt` seconds.
    pub fn advance(&mut self, dt: f32) -> Vec3 {
        if self.seconds_left <= 0.0 {
            self.acceleration = Vec3::ZERO;
        }
        let seconds = dt.min(self.seconds_left);
        self.seconds_left -= seconds;
        self.acceleration * seconds
    }
}
