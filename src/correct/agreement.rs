//! Notices a replica that is right without any help, so that its corrector leaves it alone.
//!
//! No estimate is sure to foresee a force or a bounce, but the replica's own simulation may.

use std::collections::VecDeque;

use super::feed::{Feed, Snapshot};
use super::kinematics::Kinematics;
use super::offset::Offset;
use super::rotation::{rotation_between, turn};
use crate::state::{Dim, NetworkApplyContext};

/// In seconds: how far back states are kept, and how far the two clocks may disagree.
const WINDOW: f64 = 0.75;
const CLOCK_ERROR: f32 = 0.008;
const CAPACITY: usize = 128;
/// The differences that rounding explains: in deadzones, and in deadzones a second.
const POSITION_NOISE: f32 = 0.25;
const VELOCITY_NOISE: f32 = 2.5;
/// Below this many deadzones a second the body rests.
const RESTING_SPEED: f32 = 0.5;
/// After resting in its place for this many seconds, a body that sets off may be ahead of the news.
const CALM: f32 = 0.5;

#[derive(Clone, Copy, Debug)]
struct Sample {
    time: f64,
    state: Kinematics,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Agreement {
    /// The states since the replica was last corrected, oldest first.
    past: VecDeque<Sample>,
    /// For how many more seconds it counts as right.
    seconds_left: f32,
    rested_for: f32,
    is_still: bool,
    is_from_rest: bool,
}

impl Agreement {
    /// Call when the replica was corrected, or can no longer be vouched for.
    pub fn end(&mut self) {
        self.past.clear();
        self.seconds_left = 0.0;
        self.rested_for = 0.0;
        self.is_from_rest = false;
    }

    /// Call on every tick. True if the replica is to be left alone.
    pub fn holds<D: Dim>(
        &mut self,
        local: &Kinematics,
        snapshot: &Snapshot,
        feed: &Feed<D>,
        ctx: &NetworkApplyContext,
    ) -> bool {
        let (elapsed, deadzone) = (feed.clock.elapsed, ctx.tuning.deadzone());
        let owner_rests = snapshot.motion.is_still();
        if self.past.back().is_some_and(|last| was_moved_by_hand(&last.state, local, elapsed, deadzone)) {
            self.end();
        }
        self.record(
            Sample { time: feed.clock.now, state: *local },
            local.is_still() && owner_rests && self.rested_for > CALM,
        );
        self.seconds_left -= elapsed;

        // A body that slept has set off as soon as it stirs. Any other trembles a little even at rest.
        let was_still = std::mem::replace(&mut self.is_still, local.is_still());
        let is_slow = || {
            local.linear.length() <= RESTING_SPEED * deadzone
                && local.angular.length() <= RESTING_SPEED * ctx.tuning.rotation_deadzone()
        };
        if owner_rests && (self.is_still || (!was_still && self.seconds_left <= 0.0 && is_slow())) {
            let is_in_place = local.position.distance(snapshot.motion.position) <= deadzone;
            self.rested_for = if is_in_place { self.rested_for + elapsed } else { 0.0 };
            self.seconds_left = 0.0;
        } else if std::mem::take(&mut self.rested_for) > CALM {
            self.is_from_rest = true;
            self.seconds_left = feed.news_time();
        }
        if snapshot.fresh && !snapshot.is_repeat {
            let agrees =
                !snapshot.asleep && self.agrees(snapshot, feed.clock.now - f64::from(snapshot.age), ctx);
            self.seconds_left = if agrees { feed.news_time() } else { 0.0 };
        }
        self.seconds_left > 0.0
    }

    /// The same, but only for a replica that has needed no correction since it rested with its owner.
    pub fn holds_from_rest<D: Dim>(
        &mut self,
        local: &Kinematics,
        snapshot: &Snapshot,
        feed: &Feed<D>,
        ctx: &NetworkApplyContext,
    ) -> bool {
        let may_hold = self.is_from_rest || self.rested_for > CALM || snapshot.motion.is_still();
        may_hold && self.holds(local, snapshot, feed, ctx) && self.is_from_rest
    }

    /// One sample stands for all of a rest.
    fn record(&mut self, sample: Sample, is_resting: bool) {
        if is_resting {
            self.past.clear();
            self.past.push_back(Sample { time: sample.time - WINDOW, ..sample });
        }
        self.past.pop_back_if(|last| last.time == sample.time);
        if self.past.len() >= CAPACITY
            || self.past.get(1).is_some_and(|next| next.time < sample.time - WINDOW)
        {
            self.past.pop_front();
        }
        self.past.push_back(sample);
    }

    fn agrees(&self, snapshot: &Snapshot, time: f64, ctx: &NetworkApplyContext) -> bool {
        let next = self.past.partition_point(|sample| sample.time < time);
        let (Some(from), Some(to)) = (self.past.get(next.wrapping_sub(1)), self.past.get(next)) else {
            return false;
        };
        let (span, share) =
            ((to.time - from.time) as f32, ((time - from.time) / (to.time - from.time)) as f32);
        let (from, to, owner) = (&from.state, &to.state, &snapshot.motion);
        let error = Offset {
            position: owner.position - from.position.lerp(to.position, share),
            rotation: rotation_between(turn(from.rotation, to.rotation, share), owner.rotation),
        };
        // The snapshot may be from any moment of this step, or just beside it.
        let (change, spin_change) = (from.linear.distance(to.linear), from.angular.distance(to.angular));
        let drift = owner.linear
            * (error.position.dot(owner.linear) / owner.linear.length_squared().max(1e-12))
                .clamp(-CLOCK_ERROR, CLOCK_ERROR);
        let (deadzone, angle) = (ctx.tuning.deadzone(), ctx.tuning.rotation_deadzone());
        error.position.distance(drift) <= POSITION_NOISE * deadzone + 0.5 * change * span
            && error.rotation.length()
                <= angle + owner.angular.length() * CLOCK_ERROR + 0.5 * spin_change * span
            && owner.linear.distance(from.linear.lerp(to.linear, share)) <= VELOCITY_NOISE * deadzone + change
            && owner.angular.distance(from.angular.lerp(to.angular, share))
                <= 2.0 * VELOCITY_NOISE * angle + spin_change
    }
}

/// Whether the way between two states is more than their velocities explain.
fn was_moved_by_hand(from: &Kinematics, to: &Kinematics, seconds: f32, deadzone: f32) -> bool {
    from.position.distance(to.position) > from.linear.length().max(to.linear.length()) * seconds + deadzone
}
