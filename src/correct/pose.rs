use glam::{Quat, Vec3};

use super::Body;
use super::kinematics::{turn, unit_rotation};
use crate::Dim;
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

    /// The pose a `fraction` (0 to 1) of the way to `next`, turning the shorter way.
    pub(super) fn toward(self, next: Self, fraction: f32) -> Self {
        let position = lift_vector::<D>(self.position).lerp(lift_vector::<D>(next.position), fraction);
        let [from, to] = [self, next].map(|pose| unit_rotation::<D>(pose.rotation));
        Self::lower(position, turn(from, to, fraction))
    }

    pub(super) fn lower(position: Vec3, rotation: Quat) -> Self {
        Self::new(lower_vector::<D>(position), lower_rotation::<D>(rotation))
    }
}

impl<D: Dim> Default for Pose<D> {
    fn default() -> Self {
        Self::new(Default::default(), D::IDENTITY)
    }
}
