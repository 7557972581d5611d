use std::time::Duration;

/// A body that is behind runs this much faster than its owner, as a share of the owner's speed.
const CATCH_UP: f32 = 0.5;

/// How far behind local time the target is held after a snap.
///
/// A snap goes to the remote state, which a fast body has long left. Aiming at local time at once would
/// make it snap again, or ram it forward at the highest correction speed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lag {
    seconds: f32,
    /// The highest speed of the snapshots since the snap.
    speed: f32,
}

impl Lag {
    pub fn new(seconds: f32, speed: f32) -> Self {
        Self { seconds, speed }
    }

    /// Keeps the distance from growing when the owner speeds up, which would draw the body backward.
    pub fn observe_speed(&mut self, speed: f32) {
        if speed > self.speed {
            self.seconds *= self.speed / speed;
            self.speed = speed;
        }
    }

    pub fn seconds(self) -> f32 {
        self.seconds
    }

    /// How many times as fast as its owner the body moves in a step of `dt`.
    pub fn pace(self, dt: Duration) -> f32 {
        if self.seconds > 0.0 { 1.0 + (self.seconds / dt.as_secs_f32()).min(CATCH_UP) } else { 1.0 }
    }

    /// Takes off what a step of `dt` makes up.
    pub fn advance(&mut self, dt: Duration) {
        self.seconds = (self.seconds - CATCH_UP * dt.as_secs_f32()).max(0.0);
    }
}
