use std::time::Duration;

use super::engine::control::KinematicCharacterController;
use super::engine::geometry::SharedShape;
use super::engine::math::{Pose, Vector};
use super::engine::pipeline::QueryPipeline;
use super::{Space, rotation_from_engine, rotation_to_engine};
use crate::correct::Mover;
use crate::state::Dim;

type Array = <Space as Dim>::Vector;
type Rotation = <Space as Dim>::Rotation;

/// A walking, jumping [`Mover`] on Rapier's character controller. Owner and replica both call
/// [`step`](Self::step), so a correction slides along walls and climbs steps like any other movement.
///
/// It has no collider of its own. To let bodies bump into it, move a kinematic body to its
/// [`pose`](Self::pose) after each step, and exclude that body from the queries.
#[derive(Clone, Debug)]
pub struct Character {
    controller: KinematicCharacterController,
    standing: SharedShape,
    crouched: Option<SharedShape>,
    pose: Pose,
    fall_velocity: Vector,
    air_velocity: Vector,
    velocity: Vector,
    displacement: Vector,
    crouching: bool,
    grounded: bool,
}

impl Character {
    /// A character that stands still. The controller says which way is up, and what it can climb.
    pub fn new(controller: KinematicCharacterController, shape: SharedShape, position: Vector) -> Self {
        Self {
            controller,
            standing: shape,
            crouched: None,
            pose: Pose::from_translation(position),
            fall_velocity: Vector::ZERO,
            air_velocity: Vector::ZERO,
            velocity: Vector::ZERO,
            displacement: Vector::ZERO,
            crouching: false,
            grounded: false,
        }
    }

    /// Gives it another shape while it crouches. Both shapes are placed at the same pose, so this one
    /// should reach as far down as the other.
    #[must_use]
    pub fn with_crouched_shape(self, shape: SharedShape) -> Self {
        Self { crouched: Some(shape), ..self }
    }

    /// Where it is.
    pub fn pose(&self) -> Pose {
        self.pose
    }

    /// The shape that it has now.
    pub fn shape(&self) -> &SharedShape {
        self.crouched.as_ref().filter(|_| self.crouching).unwrap_or(&self.standing)
    }

    /// Whether its last step ended on the ground.
    pub fn is_grounded(&self) -> bool {
        self.grounded
    }

    /// Leaves the ground at this speed in the next step. Returns false, and does nothing, in the air.
    pub fn jump(&mut self, speed: f32) -> bool {
        if self.grounded {
            self.fall_velocity = self.controller.up * speed;
        }
        self.grounded
    }

    /// Moves it by one step: at the velocity `walk` on the ground, and in the air at the velocity that
    /// it took off with. A pending correction is added. A step of no length does nothing.
    pub fn step(&mut self, queries: &QueryPipeline, gravity: Vector, walk: Vector, dt: Duration) {
        if dt.is_zero() {
            return;
        }
        let (dt, up) = (dt.as_secs_f32(), self.controller.up);
        let horizontal = if self.grounded { walk } else { self.air_velocity };
        self.fall_velocity += gravity * dt;
        let rising = self.fall_velocity.dot(up) > 0.0;
        let (sideways, fall) =
            (horizontal * dt + std::mem::take(&mut self.displacement), self.fall_velocity * dt);

        let start = self.pose.translation;
        let mut hit_ceiling = false;
        let mut supported = false;
        // Pressed onto the ground, the controller now and then loses a whole step. So walk, then fall.
        let moves = if self.grounded && !rising { &[sideways, fall][..] } else { &[sideways + fall] };
        for &wanted in moves {
            let moved =
                self.controller.move_shape(dt, queries, &**self.shape(), &self.pose, wanted, |collision| {
                    hit_ceiling |= collision.hit.normal1.dot(up) < -CEILING_SLOPE;
                });
            self.pose.translation += moved.translation;
            supported = moved.grounded;
        }
        self.velocity = (self.pose.translation - start) / dt;

        // The controller still reports ground for the first centimetres of a jump.
        self.grounded = supported && !rising;
        if self.grounded || (rising && hit_ceiling) {
            self.fall_velocity = Vector::ZERO;
        }
        self.air_velocity = if self.grounded { Vector::ZERO } else { horizontal };
    }
}

/// A surface whose normal points down by more than this cosine ends a jump.
const CEILING_SLOPE: f32 = 0.7;

impl Mover for Character {
    type Dim = Space;

    fn position(&self) -> Array {
        self.pose.translation.into()
    }

    fn rotation(&self) -> Rotation {
        rotation_from_engine(&self.pose.rotation)
    }

    fn fall_velocity(&self) -> Array {
        self.fall_velocity.into()
    }

    fn air_velocity(&self) -> Array {
        self.air_velocity.into()
    }

    fn is_crouching(&self) -> bool {
        self.crouching
    }

    fn velocity(&self) -> Option<Array> {
        Some(self.velocity.into())
    }

    fn set_position(&mut self, position: Array) {
        self.pose.translation = position.into();
        // Whatever it stood on is somewhere else now.
        self.grounded = false;
    }

    fn set_rotation(&mut self, rotation: Rotation) {
        self.pose.rotation = rotation_to_engine(rotation);
    }

    fn set_fall_velocity(&mut self, velocity: Array) {
        self.fall_velocity = velocity.into();
    }

    fn set_air_velocity(&mut self, velocity: Array) {
        self.air_velocity = velocity.into();
    }

    fn set_crouching(&mut self, crouching: bool) {
        self.crouching = crouching;
    }

    fn set_external_displacement(&mut self, displacement: Array) {
        self.displacement = displacement.into();
    }
}
