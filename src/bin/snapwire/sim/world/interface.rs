//! What scenes and simulations can do with a world, whatever its dimension.

use anyhow::Result;
use glam::Vec3;
use snapwire::{NetState, Receiver, Timestamp};

use super::input::Input;
use crate::sim::corrector::Corrector;
use crate::sim::motion::{Motion, Pose};
use crate::sim::observe::Seen;

/// Where a ray meets a surface.
pub struct Hit {
    pub distance: f32,
    pub normal: Vec3,
}

pub trait World {
    fn body_count(&self) -> usize;

    /// Advances by one fixed step.
    fn step(&mut self);

    fn capture(&self, body: usize) -> NetState;

    fn motion(&self, body: usize) -> Motion {
        Motion::of(&self.capture(body))
    }

    /// The first fixed block within `reach` of `origin`, along the unit vector `direction`.
    fn cast_at_scenery(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<Hit>;

    /// Adds to a rigid body's velocities, and wakes it.
    fn add_velocities(&mut self, body: usize, linear: Vec3, angular: Vec3);

    /// Gives a rigid body an angular impulse of this much times its mass.
    fn twist(&mut self, body: usize, impulse_per_mass: Vec3);

    /// Puts a rigid body somewhere else, at rest.
    fn teleport(&mut self, body: usize, position: Vec3);

    /// How often a body has been [teleported](Self::teleport).
    fn teleports(&self, body: usize) -> u32;

    /// Has a kinematic body travel to this pose during the next step.
    fn move_kinematic(&mut self, body: usize, pose: Pose);

    /// Damps every rigid body enough to stop a rolling ball in a few seconds.
    fn add_drag(&mut self);

    /// What drives a character; `None` for a rigid body.
    fn input(&self, body: usize) -> Option<Input>;

    fn set_input(&mut self, body: usize, input: Input);

    /// Chooses how rigid bodies [`follow`](Self::follow). The default is to blend.
    fn set_corrector(&mut self, corrector: Corrector);

    /// Corrects the replicas toward their owners' states, ahead of the next step.
    fn follow(&mut self, receiver: &mut Receiver, now: Timestamp) -> Result<()>;

    fn seen(&self, body: usize) -> Seen;
}
