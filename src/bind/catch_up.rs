//! Brings a body that was taken over from an old snapshot up to the present.
//!
//! Extrapolating at once could put the one true body through a floor. So for a while it makes each of its steps
//! one and a half times, and gives that up as soon as it meets anything.

use std::time::Duration;

use crate::correct::Body;
use crate::correct::internals::{Access, Kinematics};
use crate::state::NetworkApplyContext;

const EXTRA_SHARE: f32 = 0.5;
/// A step that changes the velocity by more than this many snap distances per second squared was no free one.
const IMPACT: f32 = 15.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct CatchUp {
    seconds_behind: f32,
    /// How the body began its last step.
    start: Kinematics,
}

impl CatchUp {
    pub fn new(seconds_behind: f32, start: Kinematics) -> Self {
        Self { seconds_behind, start }
    }

    pub fn lag(&self) -> Duration {
        Duration::try_from_secs_f32(self.seconds_behind).unwrap_or_default()
    }

    /// Call before each step. `None` once it is over.
    pub fn advance<B: Body + ?Sized>(self, body: &mut B, context: &NetworkApplyContext) -> Option<Self> {
        let mut body = Access::new(body);
        let dt = context.dt.as_secs_f32();
        if dt == 0.0 {
            return Some(self);
        }
        let acceleration = (body.local.linear - self.start.linear) / dt;
        let is_free = acceleration.length() <= IMPACT * context.tuning.snap_distance();
        if !(body.is_dynamic() && is_free && self.seconds_behind > 0.0) || body.local.is_still() {
            return None;
        }
        let seconds = self.seconds_behind.min(EXTRA_SHARE * dt);
        let next = body.local.advanced(seconds, acceleration);
        let is_clear =
            body.reach(body.local.position, next.position).map_or(!body.has_ccd, |end| end == next.position);
        is_clear.then(|| {
            body.set_pose(&next);
            body.set_velocities(next.linear, next.angular);
            Self { seconds_behind: self.seconds_behind - seconds, start: next }
        })
    }
}
