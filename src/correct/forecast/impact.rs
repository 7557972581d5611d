use std::time::Duration;

use glam::Vec3;

use super::ForecastSettings;
use crate::correct::kinematics::Kinematics;

/// A contact of the last step, in world space.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contact {
    /// It points toward this body.
    pub normal: Vec3,
    /// From this body's centre of mass to the contact point.
    pub offset: Vec3,
    /// The other body's velocity at the contact point.
    pub other_velocity: Vec3,
}

/// Holds correction back while a local collision plays out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ImpactWindow {
    since_impact: Option<Duration>,
    last_dt: Duration,
    /// How long the window has waited for a snapshot that can tell of the impact.
    waited: Duration,
    pub is_by_hand: bool,
    /// The body before the last correction.
    pub local: Kinematics,
    pub target: Kinematics,
    /// The position and velocity that the last call left the body with.
    pub departure: Option<(Vec3, Vec3)>,
}

impl ImpactWindow {
    pub fn open(&mut self) {
        self.since_impact = Some(Duration::ZERO);
        (self.waited, self.is_by_hand) = (Duration::ZERO, true);
    }

    pub fn close(&mut self) {
        self.since_impact = None;
    }

    pub fn report(&mut self, contact: Contact, settings: &ForecastSettings) {
        let normal = contact.normal.normalize_or_zero();
        let relative_of =
            |body: &Kinematics| body.linear + body.angular.cross(contact.offset) - contact.other_velocity;
        let relative = relative_of(&self.local);
        let closing = (-relative.dot(normal)).max(0.0);
        // The allowance lets an alignment of 1 be met despite rounding.
        let head_on = closing >= (settings.impact_alignment() - 1e-4) * relative.length();
        // Speed that the target doesn't share came from correction, which must not switch itself off.
        let speed = closing.min((-relative_of(&self.target).dot(normal)).max(0.0));
        // A contact does not prolong the window either, or a body in a tumbling heap would never be corrected.
        if head_on && speed >= settings.impact_speed() && self.since_impact.is_none() {
            // On average, it happened in the middle of the step.
            self.since_impact = Some(self.last_dt / 2);
            (self.waited, self.is_by_hand) = (Duration::ZERO, false);
        }
    }

    /// Continuous collision detection stops a fast body at the obstacle, and reports the contact only a
    /// step later. Correcting in between would ram it in, and make it rebound too fast.
    pub fn notice_stop(&mut self, local: &Kinematics, elapsed: f32, settings: &ForecastSettings) {
        let Some((position, velocity)) = self.departure.take() else { return };
        let shortfall = position + local.linear * elapsed - local.position;
        let kept_going = local.linear.distance(velocity) < 0.1 * velocity.length();
        let straight = shortfall.normalize_or_zero().dot(velocity.normalize_or_zero()) > 0.99;
        if kept_going && straight && shortfall.length() > settings.min_distance() {
            self.report(Contact { normal: -velocity, ..Contact::default() }, settings);
        }
    }

    /// The weight for the middle of a step of `dt`, after which the window is that much older.
    pub fn advance(&mut self, age: Duration, dt: Duration, settings: &ForecastSettings) -> f32 {
        self.last_dt = dt;
        let Some(since) = self.since_impact else { return 1.0 };
        self.since_impact = Some(since.saturating_add(dt));
        // A snapshot from before the contact would pull the body back into it, however slow the link.
        // The owner may meet the obstacle up to a step later than the replica did.
        // The owner first has to hear of a predicted move, which takes as long again.
        let answered_after = age.saturating_mul(1 + u32::from(self.is_by_hand)).saturating_add(dt);
        if since < answered_after.min(settings.impact_wait()) {
            self.waited = since.saturating_add(dt);
        }
        let pause = settings.impact_pause().max(self.waited);
        match since.saturating_add(dt / 2).checked_sub(pause) {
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
