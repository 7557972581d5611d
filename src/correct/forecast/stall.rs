use std::time::Duration;

use glam::Vec3;

use super::{ForecastSettings, StallHeuristic};

/// Notices a body that is pushed toward its target and gets no nearer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stall {
    pub similarity: f32,
    pub progress: f32,
    pub time: Duration,
    /// The position and the error a tick ago.
    last: Option<(Vec3, Vec3)>,
}

impl Stall {
    /// Returns whether the body has been stalled for too long.
    pub fn update(&mut self, position: Vec3, error: Vec3, elapsed: f32, settings: &ForecastSettings) -> bool {
        let last = self.last.replace((position, error));
        let Some((last_position, last_error)) = last.filter(|_| elapsed > 0.0) else { return false };
        let direction = last_error.normalize_or_zero();
        let advance = (position - last_position).dot(direction);
        let measures = match settings.stall_heuristic() {
            StallHeuristic::Raw => [error.dot(last_error), advance],
            StallHeuristic::Normalized => [
                error.normalize_or_zero().dot(direction),
                advance / (last_error.length().max(settings.min_distance()) * elapsed),
            ],
        };
        [self.similarity, self.progress] = measures.map(|value| if value.is_finite() { value } else { 0.0 });

        let stalled = error.length() > settings.min_distance()
            && self.similarity > settings.similarity_threshold()
            && self.progress < settings.progress_threshold();
        // The time drains rather than resets, or a body that rattles against a wall would never snap.
        let elapsed = Duration::from_secs_f32(elapsed);
        self.time =
            if stalled { self.time.saturating_add(elapsed) } else { self.time.saturating_sub(elapsed) };
        self.time > settings.max_error_time()
    }
}
