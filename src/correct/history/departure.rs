//! Tells what the engine does of its own accord from what it does in answer to a correction.
//!
//! A joint or a wall takes back at once whatever part of a correction it forbids. Replayed on a later
//! snapshot, that answer would be a new error, which the engine would answer in turn.

use glam::Vec3;

use super::trail::Step;
use crate::correct::kinematics::Kinematics;
use crate::correct::offset::Offset;
use crate::correct::rotation::{rotated, rotation_between};

/// How a tick left the body for the coming step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Departure {
    pub state: Kinematics,
    /// What the tick changed, if it changed anything.
    pub change: Option<Change>,
    pub dt: f32,
    /// The engine's accelerations in the step before.
    pub acceleration: Vec3,
    pub angular_acceleration: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    pub pose: Offset,
    pub linear: Vec3,
    pub angular: Vec3,
}

impl Departure {
    /// `arrived` is how the tick found the body, after the step `before`.
    pub fn new(arrived: &Kinematics, state: Kinematics, before: Option<&Step>, dt: f32) -> Self {
        let change = (state != *arrived).then(|| Change {
            pose: Offset::between(arrived, &state),
            linear: state.linear - arrived.linear,
            angular: state.angular - arrived.angular,
        });
        let before = before.filter(|_| change.is_some());
        Self {
            state,
            change,
            dt,
            acceleration: before.map_or(Vec3::ZERO, Step::acceleration),
            angular_acceleration: before
                .map_or(Vec3::ZERO, |step| (step.to.angular - step.from.angular) / step.span),
        }
    }

    /// The part of the correction's move that the engine took back in the step that led to `arrived`.
    pub fn undone_move(&self, arrived: &Kinematics, span: f32) -> Offset {
        let Some(change) = self.change.filter(|change| !change.pose.is_zero()) else {
            return Offset::default();
        };
        // Whatever happened to the velocities, they explain their part of the way.
        let start = self.with_lasting_velocities(arrived, span);
        let way = start.linear.midpoint(arrived.linear) * span;
        let spun = rotated(start.rotation, start.angular.midpoint(arrived.angular) * span);
        Offset {
            position: undone(change.pose.position, arrived.position - self.state.position - way),
            rotation: undone(change.pose.rotation, rotation_between(spun, arrived.rotation)),
        }
    }

    /// The step that led to `arrived`, as if it had begun with only as much of the correction as lasted.
    pub fn step(&self, arrived: &Kinematics, undone_move: &Offset, end: f64, span: f32) -> Step {
        let from = self.with_lasting_velocities(arrived, span);
        let from = if undone_move.is_zero() { from } else { undone_move.applied_to(&from) };
        Step { end, span, from, to: *arrived, is_bounce: false }
    }

    fn with_lasting_velocities(&self, arrived: &Kinematics, span: f32) -> Kinematics {
        let Self { mut state, change, .. } = *self;
        if let Some(change) = change {
            state.linear += undone(change.linear, arrived.linear - state.linear - self.acceleration * span);
            state.angular +=
                undone(change.angular, arrived.angular - state.angular - self.angular_acceleration * span);
        }
        state
    }
}

/// As much of a `surprise` as only takes back a `change`.
fn undone(change: Vec3, surprise: Vec3) -> Vec3 {
    let Some(direction) = surprise.try_normalize() else { return Vec3::ZERO };
    direction * (-change.dot(direction)).max(0.0).min(surprise.length())
}
