//! Moves public arrays into glam's 3D types and back. A 2D world lies in the xy plane and turns about z.

use glam::{Quat, Vec3};

use super::dim::Dim;

pub(crate) fn lift_vector<D: Dim>(vector: D::Vector) -> Vec3 {
    (D::BRIDGE.lift_vector)(vector).into()
}

pub(crate) fn lower_vector<D: Dim>(vector: Vec3) -> D::Vector {
    (D::BRIDGE.lower_vector)(vector.into())
}

/// The result is as long as the quaternion given, which need not be a unit.
pub(crate) fn lift_rotation<D: Dim>(rotation: D::Rotation) -> Quat {
    Quat::from_array((D::BRIDGE.lift_rotation)(rotation))
}

pub(crate) fn lower_rotation<D: Dim>(rotation: Quat) -> D::Rotation {
    (D::BRIDGE.lower_rotation)(rotation.to_array())
}

pub(crate) fn lift_angular<D: Dim>(angular: D::Angular) -> Vec3 {
    (D::BRIDGE.lift_angular)(angular).into()
}

pub(crate) fn lower_angular<D: Dim>(angular: Vec3) -> D::Angular {
    (D::BRIDGE.lower_angular)(angular.into())
}
