use std::time::Duration;

use glam::Vec3;

use super::ForecastSettings;

/// Holds correction back while a local collision plays out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ImpactWindow {
    since_impact: Option<Duration>,
    /// The body's own velocity before the step. The last correction is left out of it, or pushing
    /// against an obstacle would count as hitting it.
    pub velocity: Vec3,
}

impl ImpactWindow {
    pub fn open(&mut self) {
        self.since_impact = Some(Duration::ZERO);
    }

    pub fn close(&mut self) {
        self.since_impact = None;
    }

    pub fn report(&mut self, normal: Vec3, other_velocity: Vec3, settings: &ForecastSettings) {
        let relative = self.velocity - other_velocity;
        let closing = (-relative.dot(normal.normalize_or_zero())).max(0.0);
        // The allowance lets an alignment of 1 be met despite rounding.
        let head_on = closing >= (settings.impact_alignment() - 1e-4) * relative.length();
        if head_on && closing >= settings.impact_speed() {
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
