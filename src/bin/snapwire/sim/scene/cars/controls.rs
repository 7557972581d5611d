//! What a driver can do to a car.

use glam::Vec3;

/// Each axis runs from -1 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Controls {
    /// Against the direction of travel, it brakes.
    pub throttle: f32,
    /// Positive turns left.
    pub steer: f32,
    /// How to turn in the air, about each of the car's own axes.
    pub tumble: Vec3,
    pub boost: bool,
    pub handbrake: bool,
    /// It also throws up a car that lies on its roof or side.
    pub jump: bool,
    /// Which way to flip, as a unit vector in the car's own frame. It works once in each jump.
    pub flip: Option<Vec3>,
}
