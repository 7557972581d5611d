//! A kinematic character, as its owner and its replicas run it.

mod ground;
mod motor;
mod replica;
mod scenery;
mod walker;

use std::time::Duration;

use motor::Motor;
use replica::Replica;
use walker::{Input, Walker};

use super::engine::control::KinematicCharacterController;
use super::engine::geometry::SharedShape;
use super::engine::math::{Pose, Vector};
use super::engine::pipeline::QueryPipeline;
use super::{Space, engine, rotation_from_engine, rotation_to_engine};
use crate::correct::{CorrectionOutcome, Mover};
use crate::state::{Dim, MoverNetState, NetworkApplyContext};

type Array = <Space as Dim>::Vector;
type Rotation = <Space as Dim>::Rotation;

/// A [`Mover`] that walks, jumps, climbs steps and rides platforms in a Rapier world. Owner and replica both
/// call [`step`](Self::step), and the replica calls [`correct_mover`](crate::correct::correct_mover) before
/// each step.
///
/// It has no collider of its own, and passes through sensors. To let bodies bump into it, move a kinematic
/// body to its [`pose`](Self::pose) after each step, and exclude that body from the queries.
#[derive(Clone, Debug)]
pub struct Character {
    controller: KinematicCharacterController,
    standing: SharedShape,
    crouched: Option<SharedShape>,
    walker: Walker,
    /// What the next step adds to the walk.
    jump: Option<f32>,
    displacement: Vector,
    posture: Posture,
    /// It was restored to a state that stood on something, which the next step has to find again.
    seeks_ground: bool,
    replica: Option<Box<Replica>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Posture {
    Standing,
    Crouching,
    /// It was told to stand, and the next step finds out whether there is room.
    Rising,
    /// It crouches until there is room to stand.
    Stooping,
}

impl Character {
    /// A character that stands still. The controller says which way is up, and what it can climb.
    pub fn new(controller: KinematicCharacterController, shape: SharedShape, position: Vector) -> Self {
        Self {
            controller,
            standing: shape,
            crouched: None,
            walker: Walker::at(Pose::from_translation(position)),
            jump: None,
            displacement: Vector::ZERO,
            posture: Posture::Standing,
            seeks_ground: false,
            replica: None,
        }
    }

    /// Gives it another shape while it crouches. Both shapes are placed at the same pose, so this one
    /// should reach as far down as the other. Under a low ceiling it stays down until there is space.
    #[must_use]
    pub fn with_crouched_shape(self, shape: SharedShape) -> Self {
        Self { crouched: Some(shape), ..self }
    }

    /// Where it is.
    pub fn pose(&self) -> Pose {
        self.walker.pose
    }

    /// The shape that it has now.
    pub fn shape(&self) -> &SharedShape {
        self.crouched.as_ref().filter(|_| self.is_crouching()).unwrap_or(&self.standing)
    }

    /// Whether its last step ended on ground that is flat enough to stand on.
    pub fn is_grounded(&self) -> bool {
        self.walker.ground.is_some() || self.seeks_ground
    }

    /// Leaves the ground at this speed in the next step, on top of the ground's own velocity. Returns false,
    /// and does nothing, in the air.
    pub fn jump(&mut self, speed: f32) -> bool {
        // A replica's prediction may have landed a little before the replica has.
        self.jump = Some(speed).filter(|speed| speed.is_finite());
        if self.is_grounded() && self.jump.is_some() {
            self.walker.fall_velocity = self.controller.up * speed;
        }
        self.is_grounded()
    }

    /// Moves it by one step: at the horizontal velocity `walk` over the ground, and in the air at the velocity
    /// that it took off with. A pending correction is added.
    ///
    /// A step of no length moves nothing, and a `gravity` or `walk` that is not finite counts as zero.
    pub fn step(&mut self, queries: &QueryPipeline, gravity: Vector, walk: Vector, dt: Duration) {
        let finite = |vector: Vector| if vector.is_finite() { vector } else { Vector::ZERO };
        let mut input = Input { walk: finite(walk), ..Input::default() };
        if !dt.is_zero() {
            input.jump = self.jump.take().filter(|_| self.replica.is_some());
            input.displacement = finite(std::mem::take(&mut self.displacement));
            self.stand_up(queries);
        }
        let (shape, dt) = (self.shape().clone(), dt.as_secs_f32());
        let motor =
            Motor::new(&self.controller, queries, &*shape, self.walker.pose.rotation, finite(gravity));
        if dt > 0.0 && std::mem::take(&mut self.seeks_ground) {
            self.walker.find_ground(&motor, dt);
        }
        self.replica.take_if(|replica| !replica.is_corrected());
        if let Some(replica) = &mut self.replica {
            replica.step(&motor, &mut self.walker, input, dt);
        } else if dt > 0.0 {
            self.walker.step(&motor, &input, dt);
        }
    }

    fn stand_up(&mut self, queries: &QueryPipeline) {
        if matches!(self.posture, Posture::Rising | Posture::Stooping) {
            let Pose { translation, rotation, .. } = self.walker.pose;
            let fits = |shape: &SharedShape| {
                Motor::new(&self.controller, queries, &**shape, rotation, Vector::ZERO).fits(translation, 0.0)
            };
            let must_stoop = !fits(&self.standing) && self.crouched.as_ref().is_some_and(fits);
            self.posture = if must_stoop { Posture::Stooping } else { Posture::Standing };
        }
    }

    /// Makes a change of the game's to a replica's prediction as well.
    fn change(&mut self, change: impl Fn(&mut Walker)) {
        change(&mut self.walker);
        if let Some(replica) = &mut self.replica {
            change(replica.predicted());
        }
    }
}

impl Mover for Character {
    type Dim = Space;

    fn position(&self) -> Array {
        self.walker.position().into()
    }

    fn rotation(&self) -> Rotation {
        rotation_from_engine(&self.walker.pose.rotation)
    }

    fn fall_velocity(&self) -> Array {
        self.walker.fall_velocity.into()
    }

    /// On the ground it is the velocity of the ground, which a jump keeps.
    fn air_velocity(&self) -> Array {
        self.walker.air_velocity.into()
    }

    fn is_crouching(&self) -> bool {
        matches!(self.posture, Posture::Crouching | Posture::Stooping)
    }

    fn velocity(&self) -> Option<Array> {
        Some(self.walker.velocity.into())
    }

    fn set_position(&mut self, position: Array) {
        self.walker.pose.translation = position.into();
        // Whatever it stood on is somewhere else now.
        if self.walker.ground.take().is_some() {
            self.walker.air_velocity = Vector::ZERO;
        }
        self.seeks_ground = false;
        self.replica = None;
    }

    fn set_rotation(&mut self, rotation: Rotation) {
        self.walker.pose.rotation = rotation_to_engine(rotation);
    }

    fn set_fall_velocity(&mut self, velocity: Array) {
        self.change(|walker| walker.fall_velocity = velocity.into());
    }

    fn set_air_velocity(&mut self, velocity: Array) {
        self.change(|walker| walker.air_velocity = velocity.into());
    }

    fn set_crouching(&mut self, crouching: bool) {
        self.posture = match self.posture {
            _ if crouching => Posture::Crouching,
            Posture::Crouching => Posture::Rising,
            other => other,
        };
    }

    fn set_external_displacement(&mut self, displacement: Array) {
        self.displacement = displacement.into();
    }

    fn restore(&mut self, state: &MoverNetState<Space>) {
        self.walker = Walker {
            pose: Pose::from_parts(state.position.into(), rotation_to_engine(state.rotation)),
            fall_velocity: state.fall_velocity.into(),
            air_velocity: state.air_velocity.into(),
            velocity: state.velocity.unwrap_or_default().into(),
            ground: None,
        };
        self.seeks_ground = self.walker.fall_velocity == Vector::ZERO;
        self.posture = if state.crouching { Posture::Crouching } else { Posture::Standing };
        (self.jump, self.displacement, self.replica) = (None, Vector::ZERO, None);
    }

    fn reconcile(
        &mut self,
        state: &MoverNetState<Space>,
        ctx: &NetworkApplyContext,
    ) -> Option<CorrectionOutcome> {
        let outcome = Replica::correct(&mut self.replica, &mut self.walker, state, ctx);
        if outcome == CorrectionOutcome::Snap {
            self.displacement = Vector::ZERO;
        }
        Some(outcome)
    }
}
