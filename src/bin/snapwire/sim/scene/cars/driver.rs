//! A made-up player.

use fastrand::Rng;
use glam::Vec3;

use super::arena::FLOOR_REACH;
use super::car::{Car, STRANDED_SPEED};
use super::controls::Controls;
use super::role::Role;
use crate::sim::motion::Motion;
use crate::sim::scene::placement::{scatter, uniform};
use crate::sim::time::TICK_RATE;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Looks at the game a few times a second and holds the controls in between. Brakes, drifts, jumps and flips.
    /// Each axis is off or at its limit.
    Keyboard,
    /// The same with a stick.
    Stick,
    /// Watches all the time, keeps the throttle down, steers smoothly with a stick, and does no stunts.
    Steady,
}

impl Style {
    /// How far the steering moves toward where it is wanted, in one tick.
    fn steering_share(self) -> f32 {
        match self {
            Self::Keyboard => 1.0,
            Self::Stick => 0.35,
            Self::Steady => 0.2,
        }
    }

    /// How much the driver allows for where the ball is going, and for where it should go.
    fn foresight(self) -> f32 {
        if self == Self::Steady { 0.5 } else { 1.0 }
    }
}

pub struct Driver {
    style: Style,
    /// Where the ball should go.
    goal: Vec3,
    random: Rng,
    wanted: Controls,
    steer: f32,
    next_look: u32,
    /// Where to drive in support, and the tick at which to choose again.
    post: Vec3,
    next_post: u32,
    /// When to flip, in the jump that is under way.
    flip_at: Option<u32>,
    /// The looks in a row at which the car was hardly moving.
    slow_looks: u32,
    reverse_until: u32,
}

impl Driver {
    pub fn new(style: Style, goal: Vec3, random: Rng) -> Self {
        Self {
            style,
            goal,
            random,
            wanted: Controls::default(),
            steer: 0.0,
            next_look: 0,
            post: Vec3::ZERO,
            next_post: 0,
            flip_at: None,
            slow_looks: 0,
            reverse_until: 0,
        }
    }

    pub fn controls(&mut self, tick: u32, role: Role, car: &Car, own: &Motion, ball: &Motion) -> Controls {
        if tick >= self.next_look {
            let is_steady = self.style == Style::Steady;
            self.next_look = tick + if is_steady { 1 } else { self.random.u32(4..=14) };
            let target = match role {
                Role::Attack => self.point_of_attack(own, ball),
                Role::Support => self.post(tick, own, ball),
            };
            let target = own.pose.to_local(target);
            self.wanted = if !car.is_grounded() {
                self.in_the_air(tick, role, own, target)
            } else if is_steady {
                self.steadily(tick, car, own, target)
            } else {
                self.with_stunts(tick, role, car, own, target)
            };
        }
        self.steer += (self.wanted.steer - self.steer) * self.style.steering_share();
        Controls { steer: self.steer, ..self.wanted }
    }

    /// Ahead of the ball, and on the side from which a hit sends it toward the goal.
    fn point_of_attack(&self, own: &Motion, ball: &Motion) -> Vec3 {
        let distance = own.pose.position.distance(ball.pose.position);
        let seconds = (distance / own.velocity.length().max(10.0)).min(1.5) * self.style.foresight();
        let meeting = ball.pose.position + ball.velocity.with_z(0.0) * seconds;
        let run_up = (0.2 * distance).min(5.0) * self.style.foresight();
        meeting - (self.goal - meeting).with_z(0.0).normalize_or_zero() * run_up
    }

    fn post(&mut self, tick: u32, own: &Motion, ball: &Motion) -> Vec3 {
        if tick >= self.next_post || own.pose.position.distance(self.post) < 6.0 {
            self.next_post = tick + self.random.u32(2 * TICK_RATE..5 * TICK_RATE);
            let behind_ball = ball.pose.position.lerp(-self.goal, 0.4);
            self.post =
                (behind_ball + scatter(&mut self.random, 28.0)).with_z(0.0).clamp_length_max(FLOOR_REACH);
        }
        self.post
    }

    /// A car that is stuck against another for more than this many looks backs away.
    fn backs_away(&mut self, tick: u32, speed: f32, patience: u32) -> bool {
        self.slow_looks = if speed < 2.0 { self.slow_looks + 1 } else { 0 };
        if self.slow_looks > patience {
            self.slow_looks = 0;
            self.reverse_until = tick + self.random.u32(TICK_RATE / 2..TICK_RATE * 3 / 2);
        }
        tick < self.reverse_until
    }

    /// `target` is in the car's own frame, here and below.
    fn steadily(&mut self, tick: u32, car: &Car, own: &Motion, target: Vec3) -> Controls {
        let turn = target.y.atan2(target.x);
        if self.backs_away(tick, own.velocity.length(), TICK_RATE * 2 / 3) {
            return Controls { throttle: -1.0, steer: self.axis(-turn), ..Controls::default() };
        }
        let starts_boost = turn.abs() < 0.35 && car.boost_left() > 1.0;
        let keeps_boost = self.wanted.boost && turn.abs() < 0.8 && car.boost_left() > 0.1;
        let boost = starts_boost || keeps_boost;
        Controls { throttle: 1.0, steer: self.axis(3.0 * turn), boost, ..Controls::default() }
    }

    fn with_stunts(&mut self, tick: u32, role: Role, car: &Car, own: &Motion, target: Vec3) -> Controls {
        let speed = own.velocity.length();
        let distance = target.truncate().length();
        let turn = target.y.atan2(target.x) + uniform(&mut self.random, -0.06, 0.06);
        let is_lined_up = turn.abs() < 0.35;

        let is_stuck = self.backs_away(tick, speed, 4);
        let would_overshoot = turn.abs() > 0.9 && distance < 0.6 * speed && speed > 9.0;
        let waits_for_ball = role == Role::Attack && target.z > 4.0 && distance < 8.0;
        let throttle = if is_stuck || would_overshoot {
            -1.0
        } else if waits_for_ball || self.chance(0.06) {
            0.0
        } else {
            1.0
        };

        let strikes = role == Role::Attack && is_lined_up && distance < 0.45 * speed && target.z < 5.0;
        let flips_for_speed = is_lined_up && distance > 25.0 && speed > 12.0 && self.chance(0.08);
        let jump = flips_for_speed || (strikes && (target.z > 1.2 || self.chance(0.4)));
        let will_flip = flips_for_speed || (jump && self.chance(0.6));
        self.flip_at = will_flip.then_some(tick + TICK_RATE / 8);

        let wants_boost = self.wanted.boost || (car.boost_left() > 1.0 && self.chance(0.4));
        Controls {
            throttle,
            steer: self.axis(if is_stuck { -turn } else { 2.0 * turn }),
            boost: wants_boost && is_lined_up && throttle > 0.0 && car.boost_left() > 0.1,
            handbrake: turn.abs() > 1.6 && speed > 8.0,
            jump,
            ..Controls::default()
        }
    }

    /// Flips if that was the plan, and otherwise turns the wheels down and the nose along the path.
    fn in_the_air(&mut self, tick: u32, role: Role, own: &Motion, target: Vec3) -> Controls {
        let to_local = own.pose.rotation.conjugate();
        let up = to_local * Vec3::Z;
        // On its roof, the shortest way round is ill defined, so the car rolls.
        let level = if up.z < -0.5 { Vec3::X * -up.y.signum() } else { Vec3::Z.cross(up) };
        let path = (to_local * own.velocity).normalize_or_zero();
        let tumble = 2.5 * (level + Vec3::Z * path.y) - 0.3 * (to_local * own.spin);
        let flip = self.flip_at.take_if(|at| tick >= *at);
        Controls {
            throttle: 1.0,
            tumble: tumble.to_array().map(|amount| self.axis(amount)).into(),
            boost: role == Role::Attack && target.normalize_or_zero().x > 0.8,
            jump: own.velocity.length() < STRANDED_SPEED,
            flip: flip.map(|_| target.with_z(0.0).normalize_or(Vec3::X)),
            ..Controls::default()
        }
    }

    /// What the keys or the stick make of wanting this much of an axis.
    fn axis(&self, amount: f32) -> f32 {
        match self.style {
            Style::Keyboard if amount.abs() < 0.35 => 0.0,
            Style::Keyboard => amount.signum(),
            Style::Stick if amount.abs() < 0.12 => 0.0,
            Style::Stick | Style::Steady => amount.clamp(-1.0, 1.0),
        }
    }

    fn chance(&mut self, probability: f32) -> bool {
        self.random.f32() < probability
    }
}
