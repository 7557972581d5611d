use super::engine::dynamics::{LockedAxes, RigidBody, RigidBodyType};
use super::{Space, rotation_from_engine, rotation_to_engine};
use crate::correct::{Body, BodyKind};
use crate::state::math::{lift_rotation, lower_rotation};
use crate::state::{AxisLocks, Dim};

type Vector = <Space as Dim>::Vector;
type Rotation = <Space as Dim>::Rotation;
type Angular = <Space as Dim>::Angular;

/// A soft body's frame counts as static, because Rapier ignores writes to it.
#[allow(clippy::useless_conversion, reason = "a spin is a plain number in 2D only")]
impl Body for RigidBody {
    type Dim = Space;

    fn kind(&self) -> BodyKind {
        match self.body_type() {
            RigidBodyType::Dynamic => BodyKind::Dynamic,
            RigidBodyType::KinematicPositionBased => BodyKind::KinematicPosition,
            RigidBodyType::KinematicVelocityBased => BodyKind::KinematicVelocity,
            RigidBodyType::Fixed | RigidBodyType::SoftFrame => BodyKind::Static,
        }
    }

    fn position(&self) -> Vector {
        self.translation().into()
    }

    fn rotation(&self) -> Rotation {
        rotation_from_engine(RigidBody::rotation(self))
    }

    fn linear_velocity(&self) -> Vector {
        self.linvel().into()
    }

    fn angular_velocity(&self) -> Angular {
        self.angvel().into()
    }

    fn is_asleep(&self) -> bool {
        self.is_sleeping()
    }

    fn set_position(&mut self, position: Vector) {
        self.set_translation(position.into(), false);
    }

    fn set_rotation(&mut self, rotation: Rotation) {
        RigidBody::set_rotation(self, rotation_to_engine(rotation), false);
    }

    fn set_linear_velocity(&mut self, velocity: Vector) {
        self.set_linvel(velocity.into(), false);
    }

    fn set_angular_velocity(&mut self, velocity: Angular) {
        self.set_angvel(velocity.into(), false);
    }

    fn sleep(&mut self) {
        RigidBody::sleep(self);
    }

    fn wake(&mut self) {
        self.wake_up(true);
    }

    fn move_to(&mut self, position: Vector) {
        self.set_next_kinematic_translation(position.into());
    }

    fn turn_to(&mut self, rotation: Rotation) {
        // A quaternion and its negative are one rotation, but a change of sign makes Rapier fling what is
        // jointed to the body.
        let [from, to] = [Body::rotation(self), rotation].map(lift_rotation::<Space>);
        let rotation = if from.dot(to) < 0.0 { lower_rotation::<Space>(-to) } else { rotation };
        self.set_next_kinematic_rotation(rotation_to_engine(rotation));
    }

    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        let kind = match (self.kind(), kinematic) {
            (BodyKind::Dynamic, true) => RigidBodyType::KinematicPositionBased,
            (BodyKind::KinematicPosition | BodyKind::KinematicVelocity, false) => RigidBodyType::Dynamic,
            _ => return false,
        };
        self.set_body_type(kind, true);
        true
    }

    // Rapier orders its six flags as `AxisLocks` does.
    fn locks(&self) -> AxisLocks {
        AxisLocks::from_bits(self.locked_axes().bits())
    }

    fn set_locks(&mut self, locks: AxisLocks) {
        self.set_locked_axes(LockedAxes::from_bits_truncate(locks.to_bits()), false);
    }

    fn gravity_scale(&self) -> f32 {
        RigidBody::gravity_scale(self)
    }

    fn local_center_of_mass(&self) -> Vector {
        RigidBody::local_center_of_mass(self).into()
    }

    // Only the world's `MultibodyJointSet` knows. No step can tell for a disabled body, so it counts as one.
    fn is_link(&self) -> Option<bool> {
        (!self.is_enabled()).then_some(true)
    }

    fn has_ccd(&self) -> bool {
        self.is_ccd_enabled()
    }
}
