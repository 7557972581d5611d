//! Leaves a long move to the engine, whose continuous collision detection stops it at any wall.
//!
//! The body is put where its owner has been, and is given one step at the speed that takes it the rest of the way.

use glam::Vec3;

use crate::correct::kinematics::Kinematics;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dash {
    /// The state to give the body.
    pub launch: Kinematics,
    /// The velocity that it should really have.
    velocity: Vec3,
}

impl Dash {
    pub fn new(visited: Vec3, target: &Kinematics, dt: f32) -> Option<Self> {
        let linear = target.linear + (target.position - visited) / dt;
        let launch = Kinematics { position: visited, linear, ..*target };
        launch.is_finite().then_some(Self { launch, velocity: target.linear })
    }

    /// The velocity to go on with, for a body that has this one after the step.
    pub fn finish(&self, velocity: Vec3, gravity: Vec3, dt: f32) -> Vec3 {
        // A bounce or drag takes its share of the real velocity, as it did of the dash's.
        let share = (self.velocity.length() / self.launch.linear.length()).min(1.0);
        self.velocity + gravity * dt + (velocity - self.launch.linear - gravity * dt) * share
    }
}
