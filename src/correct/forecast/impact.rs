use std::time::Duration;

use glam::Vec3;

use super::ForecastSettings;

/// Holds correction back while a local collision plays out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ImpactWindow {
    since_impact: Option<Duration>,
    /// The body's velocity before the last correction.
    pub local_velocity: Vec3,
    pub target_velocity: Vec3,
}

impl ImpactWindow {
    pub fn open(&mut self) {
        self.since_impact = Some(Duration::ZERO);
    }

    pub fn close(&mut self) {
        self.since_impact = None;
    }

    pub fn report(&mut self, normal: Vec3, other_velocity: Vec3, settings: &ForecastSettings) {
        let normal = normal.normalize_or_zero();
        let relative = self.local_velocity - other_velocity;
        let closing = (-relative.dot(normal)).max(0.0);
        // The allowance lets an alignment of 1 be met despite rounding.
        let head_on = closing >= (settings.impact_alignment() - 1e-4) * relative.length();
        // Speed that the target doesn't share came from correction, which must not switch itself off.
        let speed = closing.min((other_velocity - self.target_velocity).dot(normal).max(0.0));
        // Nor does a contact prolong the window, or a body in a tumbling heap would never be corrected.
        if head_on && speed >= settings.impact_speed() && self.since_impact.is_none() {
            self.open();
        }
    }

    /// The weight for the middle of a step of `dt`, after which the window is that much older.
    pub fn advance(&mut self, dt: Duration, settings: &ForecastSettings) -> f32 {
        let Some(since) = self.since_impact else { return 1.0 };
        self.since_impact = Some(since.saturating_add(dt));
        match since.saturating_add(dt / 2).checked_sub(settings.impact_pause()) {
            None => 0.0,
            Some(ramped) if ramped < settings.impact_ramp() => {
                ramped.div_duration_f32(settings.impact_ramp())
            }
            Some(_) => {
                self.close();
                1.0
            }
        }
    }
}
