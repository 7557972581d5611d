//! Works out the owner's path since a snapshot, from what the engine did with the replica over the same time.

use glam::Vec3;

use super::trail::{Step, Trail};
use crate::correct::kinematics::Kinematics;
use crate::correct::rotation::{rotated, rotation_between};

/// The rate per second at which friction stops a body on the ground.
const FRICTION_RATE: f32 = 17.0;
/// A body is taken to fly once its vertical speed is what this many seconds of gravity give.
const FLIGHT_TIME: f32 = 0.02;
/// A contact carries a body if it takes up this share of its weight.
const CARRIED_WEIGHT: f32 = 0.4;
/// A contact pushes straight up if the cosine between the two is above this.
const LEVEL: f32 = 0.999;

#[derive(Clone, Copy, Debug)]
pub(super) struct Replay {
    pub gravity: Vec3,
    /// The force that the owner alone is believed to get, as an acceleration.
    pub push: Vec3,
    /// Up to this difference in velocity, the owner meets what the replica met.
    pub velocity_threshold: f32,
    /// Whether the two were last seen to feel the same forces, however different their velocities.
    pub shares_forces: bool,
}

impl Replay {
    /// Where a `snapshot` of that `time` leads by `now`.
    pub fn run(&self, trail: &Trail, snapshot: &Kinematics, time: f64, now: f64) -> Kinematics {
        let (mut owner, mut reached) = (*snapshot, time);
        // Judged only where a flight begins, or the top of its arc would count as the ground.
        let mut flight = free_acceleration(&owner, self.gravity, self.push);
        let fly = |owner: Kinematics, seconds: f64, flight| {
            if seconds > 1e-6 { owner.advanced(seconds as f32, flight) } else { owner }
        };
        for step in trail.since(time) {
            let start = step.end - f64::from(step.span);
            owner = fly(owner, start - reached, flight);
            let step = if start < reached - 1e-6 { step.after(reached, owner.linear) } else { *step };
            if step.from.linear.distance(owner.linear) <= self.velocity_threshold {
                owner = self.carry(&owner, &step);
                flight = free_acceleration(&owner, self.gravity, self.push);
            } else if self.shares_forces && !step.is_bounce {
                let twist = step.to.angular - step.from.angular;
                owner.angular += 0.5 * twist;
                owner = owner.advanced(step.span, step.acceleration() + self.push);
                owner.angular += 0.5 * twist;
            } else {
                owner = fly(owner, step.span.into(), flight);
            }
            reached = step.end;
        }
        fly(owner, now - reached, flight)
    }

    /// Takes the owner through a step of the replica's.
    fn carry(&self, owner: &Kinematics, step: &Step) -> Kinematics {
        let Step { from, to, span, .. } = *step;
        // The replica got its push at the start of each step.
        let mut linear = owner.linear + self.push * span - from.linear;
        let mut angular = owner.angular - from.angular;
        let mut apart = owner.position - from.position + (linear - self.push * (0.5 * span)) * span;

        let contact = to.linear - from.linear - self.gravity * span;
        let up = -self.gravity.normalize_or_zero();
        if step.is_bounce {
            // The owner bounces off the same surface, which mirrors its lead along the normal.
            let normal = contact.normalize_or_zero();
            let restitution = to.linear.dot(normal) / -from.linear.dot(normal);
            let mirrored = if restitution.is_finite() { 1.0 + restitution.clamp(0.0, 1.0) } else { 0.0 };
            linear -= normal * (linear.dot(normal) * mirrored);
            apart -= normal * (apart.dot(normal) * mirrored);
        } else if contact.dot(up) > CARRIED_WEIGHT * self.gravity.length() * span {
            // The owner cannot sink into the ground that carries the replica.
            // Two bodies that both roll or slide on keep their difference.
            let kept = if to.linear.length() < self.velocity_threshold {
                (-FRICTION_RATE * span).exp()
            } else {
                1.0
            };
            let rise = linear.dot(up).max(0.0);
            // A floor does not push an owner that is leaving it, so the replica's landings must not throw that up.
            // A joint or a spring, which carries a body along a curve, pushes both alike.
            let is_floor = contact.dot(up) > LEVEL * contact.length()
                && to.linear.dot(up).abs() <= FLIGHT_TIME * self.gravity.length();
            let unpushed = if is_floor { rise.min(contact.dot(up)) } else { 0.0 };
            apart -= up * (unpushed * span);
            linear = (linear - up * (linear.dot(up).min(0.0) + unpushed)) * kept;
            angular *= kept;
        }
        Kinematics {
            position: to.position + apart,
            rotation: rotated(owner.rotation, rotation_between(from.rotation, to.rotation) + angular * span),
            linear: to.linear + linear,
            angular: to.angular + angular,
        }
    }
}

/// The best guess without a step to go by: an arc, unless the body seems to be on the ground.
pub(super) fn free_acceleration(motion: &Kinematics, gravity: Vec3, push: Vec3) -> Vec3 {
    let weight = gravity.length_squared();
    let flies = motion.linear.dot(gravity).abs() > weight * FLIGHT_TIME;
    let lifted = -push.dot(gravity) > weight * CARRIED_WEIGHT;
    if flies || lifted { gravity + push } else { push }
}
