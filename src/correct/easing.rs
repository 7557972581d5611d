//! Shrinks the offset that hides a correction, without inventing motion: a body that is drawn too far ahead
//! waits for its owner rather than going back, and one that is drawn behind catches up at a bounded speed.

use std::time::Duration;

use glam::Vec3;

use super::kinematics::Kinematics;
use super::offset::Offset;
use crate::state::CorrectionTuning;

/// A body goes back after all if its owner would take more seconds than this to reach it.
const LONGEST_WAIT: f32 = 0.5;
/// A body that waits slows down by at most this share of its speed.
const SLOWDOWN: f32 = 0.9;
/// The speeds at which an offset may shrink however slow the body: in snap distances, and in radians, a second.
const LEAST_SPEED: f32 = 1.0;
const LEAST_SPIN: f32 = 12.0;
/// The most that catching up adds to the speed of a body that pushes others, as a multiple of that speed.
pub(super) const CATCH_UP: f32 = 1.0;
/// The same after a kick, where every tick of lag is a large error.
pub(super) const BRISK_CATCH_UP: f32 = 5.0;
/// A glide shrinks an offset by a factor of e in this many seconds, or at this share of the body's speed.
const GLIDE_TIME: f32 = 0.4;
const GLIDE_SHARE: f32 = 0.25;
/// The share of the least speed that a glide may add to a slow body, whose new owner may be catching up as well.
const GLIDE_FLOOR: f32 = 0.5;
/// A handover can leave a body ahead by a round trip and two delays of playback, so a glide waits longer.
const GLIDE_WAIT: f32 = 2.0;

/// One tick of shrinking.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Easing {
    dt: f32,
    /// The seconds of its path that the body covers in this tick.
    headway: f32,
    /// The share of the offset to remove.
    share: f32,
    /// What this adds to the body's speed at least and at most, as multiples of that.
    least_catch_up: f32,
    catch_up: f32,
    /// The same for a slow body, as a multiple of the least speed and spin.
    least_floor: f32,
    floor: f32,
    snap_distance: f32,
    longest_wait: f32,
}

impl Easing {
    /// By a factor of e in `time` seconds, and at no more than `catch_up` times the body's speed.
    pub fn new(time: f32, catch_up: f32, dt: Duration, tuning: &CorrectionTuning) -> Self {
        let dt = dt.as_secs_f32();
        // `max` turns the NaN of zero over zero into no offset.
        let share = 1.0 - (-dt / time).exp().max(0.0);
        let floor = if time == 0.0 { f32::INFINITY } else { 1.0 };
        let snap_distance = tuning.snap_distance();
        Self {
            dt,
            headway: dt,
            share,
            least_catch_up: 0.0,
            catch_up,
            least_floor: 0.0,
            floor,
            snap_distance,
            longest_wait: LONGEST_WAIT,
        }
    }

    /// For a change of owner or parent. Nothing has happened to the body, so it must not be seen to do anything.
    pub fn glide(dt: Duration, tuning: &CorrectionTuning) -> Self {
        Self {
            least_catch_up: GLIDE_SHARE,
            least_floor: 0.1,
            floor: GLIDE_FLOOR,
            longest_wait: GLIDE_WAIT,
            ..Self::new(GLIDE_TIME, CATCH_UP, dt, tuning)
        }
    }

    pub fn with_share(self, share: f32) -> Self {
        Self { share, ..self }
    }

    pub fn with_headway(self, headway: f32) -> Self {
        Self { headway, ..self }
    }

    /// `motion` has the velocities of the body, and `pace` is the highest speed that it has had of late.
    pub fn apply(&self, offset: &mut Offset, motion: &Kinematics, pace: f32) {
        if self.floor.is_infinite() {
            *offset = Offset::default();
        }
        offset.position = self.shrunk(offset.position, motion.linear, pace, LEAST_SPEED * self.snap_distance);
        offset.rotation = self.shrunk(offset.rotation, motion.angular, 0.0, LEAST_SPIN);
    }

    fn shrunk(&self, offset: Vec3, velocity: Vec3, pace: f32, unit_speed: f32) -> Vec3 {
        if offset.length_squared() < 1e-12 {
            return Vec3::ZERO;
        }
        let (length, speed) = (offset.length(), velocity.length());
        let least = (self.least_catch_up * speed).max(self.least_floor * unit_speed) * self.dt;
        let most = (self.catch_up * speed.max(pace)).max(self.floor * unit_speed) * self.dt;
        let step = offset * ((length * self.share).max(least).min(most) / length).min(1.0);
        let shrunk = offset
            - not_backward(
                step,
                offset * (LONGEST_WAIT / self.longest_wait),
                velocity,
                SLOWDOWN * self.headway,
            );
        if shrunk.is_finite() { shrunk } else { Vec3::ZERO }
    }
}

/// Limits a `step` that is taken off an offset to the way that the body makes in `seconds`, if the body
/// will soon have caught up with the offset.
pub(crate) fn not_backward(step: Vec3, offset: Vec3, velocity: Vec3, seconds: f32) -> Vec3 {
    let speed_squared = velocity.length_squared();
    let excess = step.dot(velocity) - speed_squared * seconds;
    let would_go_back = excess > 0.0 && offset.dot(velocity) <= speed_squared * LONGEST_WAIT;
    if would_go_back { step - velocity * (excess / speed_squared) } else { step }
}
