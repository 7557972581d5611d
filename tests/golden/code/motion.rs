//! Simple physics for the golden recordings: things that fly, bounce, tumble, run and jump.

use fastrand::Rng;
use glam::{Quat, Vec3};
use snapwire::{D2, D3, MoverNetState, NetState, RigidBodyNetState};

#[derive(Clone, Copy)]
pub enum Kind {
    Body3,
    Body2,
    Mover3,
    Mover2,
}

pub struct Actor {
    pub kind: Kind,
    pub position: Vec3,
    rotation: Quat,
    angle: f32,
    pub velocity: Vec3,
    spin: Vec3,
    torque: Vec3,
    /// The axis that gravity is along, and the rate at which spins die down.
    pub up: usize,
    pub damping: f32,
    /// What a mover's real velocity has besides its two parts. Without it, the mover reports none.
    drift: Option<Vec3>,
    crouching: bool,
    random: Rng,
}

impl Actor {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            kind,
            position: scatter(&mut random, 2.0) + 2.0 * Vec3::Y,
            rotation: Quat::from_scaled_axis(scatter(&mut random, 3.0)),
            angle: 2.5,
            velocity: scatter(&mut random, 4.0),
            spin: scatter(&mut random, 14.0).with_z(if seed.is_multiple_of(2) { 17.0 } else { -23.0 }),
            torque: Vec3::ZERO,
            up: 1,
            damping: 0.0,
            drift: None,
            crouching: false,
            random,
        }
    }

    /// Semi-implicit Euler, as engines integrate, which is what the lead describes.
    pub fn step(&mut self, seconds: f32) {
        let up = self.up;
        self.velocity[up] -= 9.81 * seconds;
        self.spin = (self.spin + self.torque * seconds) / (1.0 + self.damping * seconds);
        self.position += self.velocity * seconds;
        self.rotation = (Quat::from_scaled_axis(self.spin * seconds) * self.rotation).normalize();
        self.angle = glam::Vec2::from_angle(self.angle + self.spin.z * seconds).to_angle();
        if self.position[up] < 0.0 {
            (self.position[up], self.velocity[up]) = (0.0, 1.0 - 0.7 * self.velocity[up]);
        }
        let restless = matches!(self.kind, Kind::Mover3 | Kind::Mover2);
        match self.random.u32(..if restless { 16 } else { 70 }) {
            0 => self.velocity = scatter(&mut self.random, 6.0),
            1 => self.spin = scatter(&mut self.random, 20.0),
            2 => self.torque = scatter(&mut self.random, 40.0),
            3 => (self.spin, self.torque) = (Vec3::ZERO, Vec3::ZERO),
            4 => self.velocity = Vec3::ZERO,
            5 => self.crouching = !self.crouching,
            6 => self.drift = Some(scatter(&mut self.random, 1.0)),
            7 => self.drift = self.drift.xor(Some(Vec3::ZERO)),
            _ => {}
        }
    }

    pub fn state(&self) -> NetState {
        let flat = |vector: Vec3| [vector.x, vector.y];
        // Which way is down differs between games.
        let down = [Vec3::Y, Vec3::X, Vec3::Z, Vec3::ZERO, Vec3::ONE][(self.spin.x.abs() as usize) % 5];
        let (fall, air) = (self.velocity * down, self.velocity * (Vec3::ONE - down));
        let real = self.drift.map(|drift| self.velocity + drift);
        match self.kind {
            Kind::Body3 => RigidBodyNetState::<D3>::new(self.position.into(), self.rotation.into())
                .with_velocities(self.velocity.into(), self.spin.into())
                .into(),
            Kind::Body2 => RigidBodyNetState::<D2>::new(flat(self.position), self.angle)
                .with_velocities(flat(self.velocity), self.spin.z)
                .into(),
            Kind::Mover3 => {
                let facing = Quat::from_rotation_y(self.angle);
                let mut mover = MoverNetState::<D3>::new(self.position.into(), facing.into());
                (mover.fall_velocity, mover.air_velocity) = (fall.into(), air.into());
                (mover.velocity, mover.crouching) = (real.map(Into::into), self.crouching);
                mover.into()
            }
            Kind::Mover2 => {
                let mut mover = MoverNetState::<D2>::new(flat(self.position), self.angle);
                (mover.fall_velocity, mover.air_velocity) = (flat(fall), flat(air));
                (mover.velocity, mover.crouching) = (real.map(flat), self.crouching);
                mover.into()
            }
        }
    }
}

fn scatter(random: &mut Rng, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| (2.0 * random.f32() - 1.0) * reach))
}
