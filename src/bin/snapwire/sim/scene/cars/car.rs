//! An arcade car: a box on four sprung rays, with an engine, a rocket and a jump.
//!
//! In its own frame x is forward, y is left and z is up. Rates are per second, and forces are per unit of mass.

use glam::Vec3;

use super::controls::Controls;
use super::model::Model;
use crate::sim::motion::Motion;
use crate::sim::time::{DT, TICK_RATE};
use crate::sim::world::World;

const SPRING: f32 = 50.0;
const DAMPER: f32 = 3.5;
/// Keeps the car on a wall.
const DOWNFORCE: f32 = 5.0;
/// How far below the centre the tyres push, which makes the car squat, dive and lean.
const TYRE_LEVER: f32 = 0.05;

const ENGINE: f32 = 14.0;
const BRAKES: f32 = 28.0;
const ROLLING_DRAG: f32 = 3.0;
const GRIP_RATE: f32 = 10.0;
const HANDBRAKE_GRIP_RATE: f32 = 1.5;
const STEERING_RATE: f32 = 12.0;

/// The seconds of boost in a full tank, and the seconds that it regains each second.
const TANK: f32 = 3.0;
const REFILL: f32 = 0.3;

const JUMP_SPEED: f32 = 5.5;
pub const STRANDED_SPEED: f32 = 2.0;
const AIR_TORQUE: Vec3 = Vec3::new(30.0, 12.0, 9.0);
const AIR_DAMPING: f32 = 3.0;
const FLIP_SPEED: f32 = 4.5;
const FLIP_SPIN: f32 = 7.5;
const FLIP_TICKS: u32 = TICK_RATE * 2 / 3;

#[derive(Clone, Copy)]
pub struct Car {
    pub model: &'static Model,
    /// The seconds of boost that are missing from the tank.
    pub boost_spent: f32,
    is_grounded: bool,
    may_flip: bool,
    flip: Option<Flip>,
}

#[derive(Clone, Copy)]
struct Flip {
    axis: Vec3,
    ticks_left: u32,
}

/// Accelerations in the car's own frame.
#[derive(Default)]
struct Push {
    linear: Vec3,
    angular: Vec3,
}

impl Car {
    pub const fn new(model: &'static Model) -> Self {
        Self { model, boost_spent: 0.0, is_grounded: false, may_flip: false, flip: None }
    }

    pub fn is_grounded(&self) -> bool {
        self.is_grounded
    }

    /// The seconds of boost in the tank.
    pub fn boost_left(&self) -> f32 {
        TANK - self.boost_spent
    }

    /// Acts on the car's body for one step.
    pub fn drive(&mut self, controls: Controls, body: usize, world: &mut dyn World) {
        let motion = world.motion(body);
        let rotation = motion.pose.rotation;
        let velocity = rotation.conjugate() * motion.velocity;
        let spin = rotation.conjugate() * motion.spin;

        let mut push = Push::default();
        self.is_grounded = suspend(self.model, &motion, world, &mut push) >= 3;
        if self.is_grounded {
            self.flip = None;
            roll(self.model, controls, velocity, spin, &mut push);
        } else {
            self.fly(controls, spin, &mut push);
        }
        if controls.jump && self.is_grounded {
            // The wheels are still down in the next step, and must not jump again.
            push.linear.z += (JUMP_SPEED - velocity.z).max(0.0) / DT;
            self.may_flip = true;
        } else if controls.jump && is_stranded(self.model, &motion, world) {
            push.linear += rotation.conjugate() * Vec3::Z * JUMP_SPEED / DT;
        }
        if controls.boost && self.boost_left() >= DT {
            self.boost_spent += DT;
            push.linear.x += self.model.boost;
        } else {
            self.boost_spent = (self.boost_spent - REFILL * DT).max(0.0);
        }

        let limited = (velocity + push.linear * DT).clamp_length_max(self.model.top_speed);
        world.add_velocities(body, rotation * (limited - velocity), rotation * push.angular * DT);
    }

    fn fly(&mut self, controls: Controls, spin: Vec3, push: &mut Push) {
        if let Some(direction) = controls.flip
            && std::mem::take(&mut self.may_flip)
        {
            push.linear += direction * FLIP_SPEED / DT;
            self.flip = Some(Flip { axis: Vec3::Z.cross(direction), ticks_left: FLIP_TICKS });
        }
        match &mut self.flip {
            Some(flip) if flip.ticks_left > 0 => {
                flip.ticks_left -= 1;
                push.angular += (flip.axis * FLIP_SPIN - spin) * STEERING_RATE * 2.0;
            }
            _ => push.angular += controls.tumble * AIR_TORQUE - spin * AIR_DAMPING,
        }
    }
}

/// Adds the springs' forces, and returns how many wheels touch.
fn suspend(model: &Model, motion: &Motion, world: &dyn World, push: &mut Push) -> usize {
    let Motion { pose, velocity, spin, .. } = *motion;
    let mut touching = 0;
    for wheel in model.wheels() {
        let down = pose.rotation * Vec3::NEG_Z;
        let Some(hit) = world.cast_at_scenery(pose.to_world(wheel), down, model.ride_height) else {
            continue;
        };
        let rising = (velocity + spin.cross(pose.rotation * wheel)).dot(hit.normal);
        let load = (SPRING * (model.ride_height - hit.distance) - DAMPER * rising).max(0.0);
        push.add_at(model, wheel, pose.rotation.conjugate() * hit.normal * load);
        touching += 1;
    }
    touching
}

/// Whether a car that is off its wheels lies still on the ground.
fn is_stranded(model: &Model, motion: &Motion, world: &dyn World) -> bool {
    motion.velocity.length() < STRANDED_SPEED
        && world.cast_at_scenery(motion.pose.position, Vec3::NEG_Z, model.half_size.length()).is_some()
}

/// Adds the forces of the engine, brakes and tyres.
fn roll(model: &Model, controls: Controls, velocity: Vec3, spin: Vec3, push: &mut Push) {
    let speed = velocity.x;
    let forward = if controls.throttle == 0.0 {
        -ROLLING_DRAG * speed.clamp(-1.0, 1.0)
    } else if controls.throttle * speed < 0.0 {
        BRAKES * controls.throttle
    } else {
        ENGINE * controls.throttle * (1.0 - (speed / model.engine_top_speed).powi(2)).max(0.0)
    };
    let grip = if controls.handbrake { HANDBRAKE_GRIP_RATE } else { GRIP_RATE };
    push.add_at(model, Vec3::NEG_Z * TYRE_LEVER, Vec3::new(forward, -velocity.y * grip, -DOWNFORCE));

    // The turning circle widens with speed, and the handbrake swings the tail out.
    let radius = (2.0 + 0.4 * speed.abs()) * if controls.handbrake { 0.6 } else { 1.0 };
    push.angular.z += (controls.steer * speed / radius - spin.z) * STEERING_RATE;
}

impl Push {
    fn add_at(&mut self, model: &Model, point: Vec3, force: Vec3) {
        self.linear += force;
        self.angular += point.cross(force) / model.inertia();
    }
}
