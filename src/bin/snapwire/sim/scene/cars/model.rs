//! What sets one kind of car apart from another. Speeds are per second, and forces are per unit of mass.

use glam::Vec3;

pub struct Model {
    pub half_size: Vec3,
    /// Where the front left wheel's ray starts. The others mirror it.
    pub wheel: Vec3,
    /// How far the unloaded wheels reach below the car's centre.
    pub ride_height: f32,
    /// The engine's force fades to nothing at this speed.
    pub engine_top_speed: f32,
    pub boost: f32,
    pub top_speed: f32,
}

impl Model {
    /// Small and low, so that it scoops the ball into the air.
    pub const WEDGE: Self = Self {
        half_size: Vec3::new(0.7, 0.45, 0.18),
        wheel: Vec3::new(0.6, 0.38, 0.0),
        ride_height: 0.38,
        engine_top_speed: 17.0,
        boost: 11.0,
        top_speed: 25.0,
    };

    /// Its bumper is as high as the middle of the ball, so that it drives the ball along the floor.
    pub const TRUCK: Self = Self {
        half_size: Vec3::new(1.0, 0.6, 0.25),
        wheel: Vec3::new(0.85, 0.55, 0.0),
        ride_height: 0.7,
        engine_top_speed: 14.0,
        boost: 8.0,
        top_speed: 22.0,
    };

    pub fn wheels(&self) -> [Vec3; 4] {
        let Vec3 { x, y, z } = self.wheel;
        [Vec3::new(x, y, z), Vec3::new(x, -y, z), Vec3::new(-x, y, z), Vec3::new(-x, -y, z)]
    }

    /// About each axis, per unit of mass.
    pub fn inertia(&self) -> Vec3 {
        let squares = self.half_size * self.half_size;
        (Vec3::splat(squares.element_sum()) - squares) / 3.0
    }
}
