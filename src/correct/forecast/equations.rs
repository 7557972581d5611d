//! The built-in stages of a forecast. Every rate is per second, so none depends on the tick's length.

use glam::Vec3;

use super::{CorrectionType, ErrorBand, ForecastSettings, GravityMode};
use crate::correct::feed::Snapshot;
use crate::correct::kinematics::{Kinematics, factor};
use crate::correct::offset::Offset;
use crate::correct::rotation::rotated;

/// At a multiplier of 1, an error shrinks at this rate.
pub(super) const CLOSING_RATE: f32 = 90.0;
/// A body counts as falling once it is as fast as this many seconds of gravity make it. Slower is the
/// jitter of a resting contact.
const FALL_TIME: f32 = 0.01;

/// The seconds by which a snapshot is extrapolated.
pub(super) fn lead(snapshot: &Snapshot, settings: &ForecastSettings) -> f32 {
    snapshot.age.min(settings.max_extrapolation().as_secs_f32())
}

/// The snapshot after `seconds`, which may be negative while the body catches up after a snap.
pub(super) fn extrapolate(
    snapshot: &Snapshot,
    seconds: f32,
    gravity: Vec3,
    settings: &ForecastSettings,
) -> Kinematics {
    let falls = match settings.gravity_mode() {
        GravityMode::Always => !snapshot.asleep,
        GravityMode::Never => false,
        GravityMode::Auto => snapshot.motion.linear.dot(gravity) > gravity.length_squared() * FALL_TIME,
    };
    snapshot.motion.advanced(seconds, if falls { gravity } else { Vec3::ZERO })
}

pub(super) fn band(error: &Offset, settings: &ForecastSettings) -> ErrorBand {
    let [max_distance, max_angle] = [settings.max_distance(), settings.max_angle()]
        .map(|limit| limit.filter(|&limit| limit > 0.0).unwrap_or(f32::MAX));
    if !error.is_within(max_distance, max_angle) {
        ErrorBand::Snap
    } else if error.is_within(settings.min_distance(), settings.min_angle()) {
        ErrorBand::Deadzone
    } else {
        ErrorBand::Correct
    }
}

/// The part of an error that a snap can mend. `lead` is the way from the remote state to the target, which
/// a snap gives up, so it would only enlarge a shorter error along that line.
pub(super) fn mendable(error: &Offset, lead: &Offset) -> Offset {
    let mendable = |error: Vec3, lead: Vec3| {
        let direction = lead.normalize_or_zero();
        let along = error.dot(direction);
        if along.abs() <= lead.length() { error - direction * along } else { error }
    };
    Offset {
        position: mendable(error.position, lead.position),
        rotation: mendable(error.rotation, lead.rotation),
    }
}

/// Restates a share per 1/60 s for a step of `dt`.
pub(super) fn share_in(share: f32, dt: f32) -> f32 {
    1.0 - (1.0 - share).powf(60.0 * dt)
}

/// The state to give the body. `dt` is above zero.
pub(super) fn correct(
    local: &Kinematics,
    target: &Kinematics,
    weight: f32,
    dt: f32,
    settings: &ForecastSettings,
) -> Kinematics {
    let mut error = Offset::between(local, target);
    let mut next = *local;
    if settings.correction() == CorrectionType::SpringAndDamper {
        // Any stiffer, and one step would carry the body past the target.
        let stiffness = (settings.spring() * dt).min(dt.recip()) * weight;
        let damping = factor(settings.damper() * weight, dt);
        let relative = local.linear - target.linear;
        let limit = settings.max_correction_speed().max(relative.length());
        let pulled = relative + error.position * stiffness - relative * damping;
        next.linear += pulled.clamp_length_max(limit) - relative;
        next.angular += error.rotation * stiffness + (target.angular - local.angular) * damping;
        return next;
    }
    if settings.correction() == CorrectionType::PositionAndRotation {
        next.position += error.position * share_in(settings.position_share() * weight, dt);
        next.rotation =
            rotated(next.rotation, error.rotation * share_in(settings.rotation_share() * weight, dt));
        error = Offset::between(&next, target);
    }
    let closing = |multiplier: f32| factor(CLOSING_RATE * multiplier, dt) / dt;
    let linear = target.linear
        + (error.position * closing(settings.linear_multiplier()))
            .clamp_length_max(settings.max_correction_speed());
    let angular = target.angular + error.rotation * closing(settings.angular_multiplier());
    let share = share_in(weight, dt);
    Kinematics {
        linear: local.linear.lerp(linear, share),
        angular: local.angular.lerp(angular, share),
        ..next
    }
}
