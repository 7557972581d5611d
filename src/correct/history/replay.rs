//! Works out the owner's path since a snapshot, from what the replica did over the same time.

use glam::Vec3;

use super::trail::{Sample, Trail};
use crate::correct::kinematics::Kinematics;
use crate::correct::rotation::{rotated, rotation_between};

/// The rate per second at which friction evens out two bodies that slide side by side.
const FRICTION_RATE: f32 = 17.0;
/// A body is taken to fly once its vertical speed is what this many seconds of gravity give.
const FLIGHT_TIME: f32 = 0.02;
/// A contact carries a body if it takes up this share of its weight.
const CARRIED_WEIGHT: f32 = 0.4;

/// What acts on the two bodies besides contacts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Replay {
    pub gravity: Vec3,
    /// The push that the replica was given.
    pub local_push: Vec3,
    /// The push that the owner is now believed to get.
    pub owner_push: Vec3,
    pub velocity_threshold: f32,
}

impl Replay {
    /// Replaces the trail with the owner's likely path from `remote` on, so that nothing is corrected
    /// twice, and returns where that path ends. `past` is the replica's state at the same time.
    pub fn run(&self, trail: &mut Trail, remote: Sample, past: Option<Kinematics>) -> Kinematics {
        let alike = past.filter(|past| past.linear.distance(remote.state.linear) <= self.velocity_threshold);
        let mut previous = alike.map(|past| (past, remote));
        trail.rewrite_from(remote, |sample| {
            let Some((local, owner)) = previous else {
                let seconds = (sample.time - remote.time) as f32;
                return extrapolate(&remote.state, seconds, self.gravity, self.owner_push);
            };
            let state = self.carry(&owner.state, &local, &sample.state, (sample.time - owner.time) as f32);
            previous = Some((sample.state, Sample { state, ..sample }));
            state
        })
    }

    /// Takes the owner through the step of `span` seconds in which the replica went `from` one state
    /// `to` another.
    fn carry(&self, owner: &Kinematics, from: &Kinematics, to: &Kinematics, span: f32) -> Kinematics {
        let extra_push = (self.owner_push - self.local_push) * span;
        let (mut linear, mut angular) = (owner.linear - from.linear, owner.angular - from.angular);
        let mut apart = owner.position - from.position + (linear + extra_push * 0.5) * span;
        linear += extra_push;

        let contact = to.linear - from.linear - (self.gravity + self.local_push) * span;
        let up = -self.gravity.normalize_or_zero();
        if contact.length() > self.velocity_threshold {
            // The owner bounces off the same surface, which mirrors its lead along the normal.
            let normal = contact.normalize_or_zero();
            let restitution = to.linear.dot(normal) / -from.linear.dot(normal);
            let mirrored = if restitution.is_finite() { 1.0 + restitution.clamp(0.0, 1.0) } else { 0.0 };
            linear -= normal * (linear.dot(normal) * mirrored);
            apart -= normal * (apart.dot(normal) * mirrored);
        } else if contact.dot(up) > CARRIED_WEIGHT * self.gravity.length() * span {
            // The owner cannot sink into the ground that carries the replica.
            let kept = (-FRICTION_RATE * span).exp();
            linear = (linear - up * linear.dot(up).min(0.0)) * kept;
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

/// The best guess without a history: an arc, unless the body seems to be on the ground.
pub(super) fn extrapolate(motion: &Kinematics, seconds: f32, gravity: Vec3, push: Vec3) -> Kinematics {
    let weight = gravity.length_squared();
    let flies = motion.linear.dot(gravity).abs() > weight * FLIGHT_TIME;
    let lifted = -push.dot(gravity) > weight * CARRIED_WEIGHT;
    motion.advanced(seconds, if flies || lifted { gravity + push } else { push })
}
