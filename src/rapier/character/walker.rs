//! The motion of a character in one step: riding, walking, jumping and falling.

use glam::Quat;

use super::engine::math::{Pose, Rotation, Vector};
use super::ground::{self, Ground, Place};
use super::motor::{Mode, Motor};
use super::scenery::Solids;
use super::{Space, rotation_from_engine, rotation_to_engine};
use crate::state::math::{lift_rotation, lift_vector, lower_rotation};

/// On ground that it can climb but not rest on, it slips at the speed that this many seconds of sliding give.
const SLIP_TIME: f32 = 0.1;

/// What the game asks of one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    pub walk: Vector,
    /// The speed of a jump.
    pub jump: Option<f32>,
    pub displacement: Vector,
}

/// All that a step changes.
#[derive(Clone, Copy, Debug)]
pub struct Walker {
    pub pose: Pose,
    /// It is zero on the ground.
    pub fall_velocity: Vector,
    /// On the ground it is the ground's velocity, which tells a replica that its owner is being carried.
    pub air_velocity: Vector,
    pub velocity: Vector,
    pub ground: Option<Ground>,
}

/// What the scenery did to a walker in a step.
#[derive(Clone, Copy, Debug, Default)]
pub struct PassiveMotion {
    /// How far the ground carried it.
    pub distance: Vector,
    pub was_pushed: bool,
}

impl Walker {
    pub fn at(pose: Pose) -> Self {
        let still = Vector::ZERO;
        Self { pose, fall_velocity: still, air_velocity: still, velocity: still, ground: None }
    }

    pub fn position(&self) -> Vector {
        self.pose.translation
    }

    pub fn is_finite(&self) -> bool {
        self.pose.is_finite() && self.fall_velocity.is_finite() && self.air_velocity.is_finite()
    }

    pub fn ground_velocity(&self) -> Vector {
        if self.ground.is_some() { self.air_velocity } else { Vector::ZERO }
    }

    /// Its velocity without the ground's.
    pub fn own_velocity(&self) -> Vector {
        self.velocity - self.ground_velocity()
    }

    pub fn put(&mut self, place: Place) {
        self.pose.translation = place.position;
        self.ground = place.ground;
    }

    /// Becomes the other walker, but for the way that it faces.
    pub fn take_motion(&mut self, other: &Self) {
        *self = Self { pose: Pose::from_parts(other.position(), self.pose.rotation), ..*other };
    }

    /// Finds what it stood on after its last step, which has since moved on at the velocity that it had then.
    pub fn find_ground(&mut self, motor: &Motor, dt: f32) {
        let carry = self.air_velocity * dt;
        self.ground =
            ground::settle(motor, self.position() + carry, motor.skin * 3.0).ground.map(|mut ground| {
                ground.pose.translation -= carry;
                ground.point -= carry;
                ground
            });
    }

    pub fn step(&mut self, motor: &Motor, input: &Input, dt: f32) -> PassiveMotion {
        let passive = self.yield_to_scenery(motor, dt);
        let start = self.position();
        let passive_velocity = self.velocity;
        if let Some(speed) = input.jump.filter(|_| self.ground.is_some()) {
            self.fall_velocity = motor.up * speed;
        }
        self.fall_velocity += motor.gravity * dt;
        let walk = motor.horizontal(input.walk);
        match self.ground {
            Some(ground) if self.fall_velocity.dot(motor.up) <= 0.0 => {
                self.walk(motor, &ground, walk, input.displacement, dt);
            }
            Some(_) => self.jump(motor, walk, input.displacement, dt),
            None => self.fly(motor, input.displacement, dt),
        }
        self.velocity = passive_velocity + (self.position() - start) / dt;
        passive
    }

    /// Goes with the ground and out of the way of whatever moved. The velocity is then that of this move.
    pub fn yield_to_scenery(&mut self, motor: &Motor, dt: f32) -> PassiveMotion {
        let start = self.position();
        let is_teleport = self.ride(motor, dt);
        let distance = self.position() - start;
        let moved =
            motor.separate(self.position(), if self.ground.is_some() { Mode::Walk } else { Mode::Fly });
        self.pose.translation = moved.position;
        self.velocity = if is_teleport { self.air_velocity } else { (moved.position - start) / dt };
        PassiveMotion { distance, was_pushed: moved.was_pushed }
    }

    /// Follows the ground's change of pose, so it does not matter how or when the ground is moved. Returns
    /// whether the ground was teleported.
    fn ride(&mut self, motor: &Motor, dt: f32) -> bool {
        let Some(ground) = &mut self.ground else { return false };
        let now = motor.scenery.pose_of(ground.collider);
        let Some(now) = now.filter(|now| *now != ground.pose && now.is_finite()) else {
            self.air_velocity = Vector::ZERO;
            return false;
        };
        let foot = self.pose.translation - motor.up * motor.leg;
        let local = ground.pose.inverse_transform_point(foot);
        let carry = now * local - ground.pose * local;
        let turn = now.rotation * ground.pose.rotation.inverse();
        self.pose.rotation = turned_about(motor.up, turn, self.pose.rotation);
        ground.point += carry;
        ground.pose = now;

        let expected = motor.scenery.velocity_at(ground.collider, foot + carry) * dt;
        let is_teleport = carry.distance(expected) > motor.height / 2.0;
        if is_teleport {
            self.pose.translation += carry;
        } else {
            // The ground is at the end of its move already, so only other things can be in the way.
            let others = motor.among(Solids::Except(ground.collider));
            self.pose.translation = others.slide(self.pose.translation, carry, Mode::Walk).position;
            self.air_velocity = carry / dt;
        }
        is_teleport
    }

    fn walk(&mut self, motor: &Motor, ground: &Ground, walk: Vector, displacement: Vector, dt: f32) {
        let mut velocity = walk;
        if !motor.is_flatter_than(ground.normal, motor.controller.min_slope_slide_angle) {
            velocity += motor.horizontal(motor.gravity.reject_from_normalized(ground.normal)) * SLIP_TIME;
        }
        let lift = displacement.dot(motor.up).max(0.0);
        let from = motor.slide(self.position(), motor.up * lift, Mode::Fly).position;
        self.put(ground::walk(motor, from, ground, velocity * dt + motor.horizontal(displacement)));
        match self.ground {
            Some(_) => self.fall_velocity = Vector::ZERO,
            None => self.take_off(motor, walk),
        }
    }

    fn jump(&mut self, motor: &Motor, walk: Vector, displacement: Vector, dt: f32) {
        // The ground has carried it through this step already, so the ground's velocity is added afterwards.
        self.move_in_air(motor, (walk + self.fall_velocity) * dt + displacement, dt);
        self.take_off(motor, walk);
    }

    fn take_off(&mut self, motor: &Motor, walk: Vector) {
        let sideways = motor.horizontal(self.air_velocity);
        self.fall_velocity += self.air_velocity - sideways;
        self.air_velocity = sideways + walk;
        self.ground = None;
    }

    fn fly(&mut self, motor: &Motor, displacement: Vector, dt: f32) {
        self.move_in_air(motor, (self.air_velocity + self.fall_velocity) * dt + displacement, dt);
        let place = ground::land(motor, self.position());
        let Some(ground) = place.ground else { return };
        let ground_velocity = motor.scenery.velocity_at(ground.collider, ground.point);
        if (self.fall_velocity - ground_velocity).dot(motor.up) <= 0.0 {
            self.put(place);
            self.fall_velocity = Vector::ZERO;
            self.air_velocity = ground_velocity;
        }
    }

    fn move_in_air(&mut self, motor: &Motor, motion: Vector, dt: f32) {
        let moved = motor.slide(self.position(), motion, Mode::Fly);
        self.pose.translation = moved.position;
        if moved.hit_ceiling && self.fall_velocity.dot(motor.up) > 0.0 {
            // A fall velocity of zero would tell replicas that it stands.
            self.fall_velocity = motor.gravity * dt;
        }
    }
}

/// Applies the part of `turn` that is about `up`, so that a rider faces with its platform but stays upright.
fn turned_about(up: Vector, turn: Rotation, rotation: Rotation) -> Rotation {
    let lift = |rotation| lift_rotation::<Space>(rotation_from_engine(&rotation));
    let (up, turn) = (lift_vector::<Space>(up.into()), lift(turn));
    let axis = up * turn.xyz().dot(up);
    if axis.length() < f32::EPSILON {
        return rotation;
    }
    let turned = Quat::from_vec4(axis.extend(turn.w)) * lift(rotation);
    rotation_to_engine(lower_rotation::<Space>(turned.normalize()))
}
