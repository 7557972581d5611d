use glam::Vec3;

use super::kinematics::Kinematics;
use super::rotation::{rotated, rotation_between};

/// The difference between two poses. The rotation is a world axis times an angle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Offset {
    pub position: Vec3,
    pub rotation: Vec3,
}

impl Offset {
    pub fn between(from: &Kinematics, to: &Kinematics) -> Self {
        Self { position: to.position - from.position, rotation: rotation_between(from.rotation, to.rotation) }
    }

    pub fn applied_to(&self, state: &Kinematics) -> Kinematics {
        let rotation = rotated(state.rotation, self.rotation);
        Kinematics { position: state.position + self.position, rotation, ..*state }
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_within(&self, distance: f32, angle: f32) -> bool {
        self.position.length() <= distance && self.rotation.length() <= angle
    }

    /// Hides a jump from `from` to `to`. Returns false, and hides nothing at all, if that would take an
    /// offset above `limit`.
    pub fn absorb(&mut self, from: &Kinematics, to: &Kinematics, limit: f32) -> bool {
        let offset = Self::between(to, &self.applied_to(from));
        let hidden = offset.is_within(limit, f32::MAX);
        *self = if hidden { offset } else { Self::default() };
        hidden
    }
}
