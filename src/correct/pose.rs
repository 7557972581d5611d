use glam::{Quat, Vec3};

use super::Body;
use super::rotation::{turn, unit_rotation};
use crate::state::Dim;
use crate::state::math::{lift_vector, lower_rotation, lower_vector};

/// A position and a rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose<D: Dim> {
    /// Where it is.
    pub position: D::Vector,
    /// How it is turned.
    pub rotation: D::Rotation,
}

impl<D: Dim> Pose<D> {
    /// A pose from its parts.
    pub fn new(position: D::Vector, rotation: D::Rotation) -> Self {
        Self { position, rotation }
    }

    /// Where a body is now.
    pub fn of<B: Body<Dim = D> + ?Sized>(body: &B) -> Self {
        Self::new(body.position(), body.rotation())
    }

    fn toward(self, next: Self, fraction: f32) -> Self {
        let position = lift_vector::<D>(self.position).lerp(lift_vector::<D>(next.position), fraction);
        let [from, to] = [self, next].map(|pose| unit_rotation::<D>(pose.rotation));
        Self::lower(position, turn(from, to, fraction))
    }

    pub(crate) fn lower(position: Vec3, rotation: Quat) -> Self {
        Self::new(lower_vector::<D>(position), lower_rotation::<D>(rotation))
    }
}

impl<D: Dim> Default for Pose<D> {
    fn default() -> Self {
        Self::new(Default::default(), D::IDENTITY)
    }
}

/// Blends the poses of the last two ticks, for frames that are drawn between ticks.
///
/// ```
/// use snapwire::D2;
/// use snapwire::correct::{Pose, StepBlend};
///
/// let mut drawn = StepBlend::new(Pose::<D2>::new([0.0, 0.0], 0.0));
/// drawn.push(Pose::new([4.0, 0.0], 0.0));
/// assert_eq!(drawn.at(0.25).position, [1.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepBlend<D: Dim> {
    previous: Pose<D>,
    latest: Pose<D>,
}

impl<D: Dim> StepBlend<D> {
    /// Starts at this pose. Make a new one after a snap, so that no frame is drawn partway through the jump.
    pub fn new(pose: Pose<D>) -> Self {
        Self { previous: pose, latest: pose }
    }

    /// Adds the pose of the tick that just ran.
    pub fn push(&mut self, pose: Pose<D>) {
        *self = Self { previous: self.latest, latest: pose };
    }

    pub(crate) fn with_latest(self, latest: Pose<D>) -> Self {
        Self { latest, ..self }
    }

    /// The pose when this `fraction` of a tick has passed since the last one. At 0 or less it is the previous
    /// tick's pose, and at 1 or more the last tick's.
    pub fn at(&self, fraction: f32) -> Pose<D> {
        if fraction < 1.0 { self.previous.toward(self.latest, fraction.max(0.0)) } else { self.latest }
    }
}
