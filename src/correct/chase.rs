//! Takes a replica that no forces move along the straight line from its snapshot.

use super::access::Access;
use super::kinematics::Kinematics;
use super::offset::Offset;
use super::{Body, CorrectionOutcome};
use crate::state::NetworkApplyContext;
use glam::Vec3;

/// The share of the deadzone within which the body is put on a resting target.
const NEAR: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Chase {
    /// Where the owner was last known to be, and where it is taken to be now.
    pub visited: Vec3,
    pub target: Kinematics,
    /// For how many seconds of the coming step the target moves on.
    pub ahead: f32,
    pub asleep: bool,
}

impl Chase {
    /// The body pushes others, so `ease` shrinks the error of the body itself rather than of its picture.
    pub fn run<B: Body + ?Sized>(
        &self,
        body: &mut Access<B>,
        ease: impl FnOnce(&mut Offset, f32),
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let target = body.short_of_scenery(self.visited, self.target);
        let mut goal = body.short_of_scenery(self.visited, self.target.advanced(self.ahead, Vec3::ZERO));
        let mut error = Offset::between(&target, &body.local);
        if !(goal.is_still() && error.is_within(ctx.tuning.deadzone() * NEAR, ctx.tuning.rotation_deadzone()))
        {
            ease(&mut error, self.ahead);
            goal = error.applied_to(&goal);
        }
        body.drive(&goal, self.asleep, ctx)
    }
}
