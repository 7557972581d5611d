//! One peer's Rapier world, in 2D or 3D behind one interface. Bodies go by their index in the layout.

// `d2` and `d3` compile the same file, each against its own build of Rapier.
#![allow(clippy::duplicate_mod)]

pub mod d2;
pub mod d3;

use glam::Vec3;
use serde::{Deserialize, Serialize};
use snapwire::{NetState, NetworkApplyContext};

use super::corrector::Corrector;
use super::layout::Layout;
use super::motion::Motion;
use super::observe::Seen;

pub trait World {
    fn body_count(&self) -> usize;

    /// Advances by one fixed step.
    fn step(&mut self);

    fn capture(&self, body: usize) -> NetState;

    fn motion(&self, body: usize) -> Motion {
        Motion::of(&self.capture(body))
    }

    /// Adds to a rigid body's velocities, and wakes it.
    fn add_velocities(&mut self, body: usize, linear: Vec3, angular: Vec3);

    /// Gives a rigid body an angular impulse of this much times its mass.
    fn twist(&mut self, body: usize, impulse_per_mass: Vec3);

    /// Damps every rigid body enough to stop a rolling ball in a few seconds.
    fn add_drag(&mut self);

    /// What drives a character; `None` for a rigid body.
    fn input(&self, body: usize) -> Option<Input>;

    fn set_input(&mut self, body: usize, input: Input);

    /// Chooses how rigid bodies [`follow`](Self::follow). The default is to blend.
    fn set_corrector(&mut self, corrector: Corrector);

    /// Corrects a replica toward its owner's state, ahead of the next step.
    fn follow(&mut self, body: usize, state: &NetState, context: &NetworkApplyContext);

    fn seen(&self, body: usize) -> Seen;
}

/// A player's controls. The default is neutral.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[i8; 3]", into = "[i8; 3]")]
pub struct Input {
    pub stick: [i8; 2],
    pub jump: bool,
    pub crouch: bool,
}

impl Input {
    pub const FULL_TILT: i8 = 100;
}

impl From<Input> for [i8; 3] {
    fn from(Input { stick: [x, y], jump, crouch }: Input) -> Self {
        [x, y, i8::from(jump) | i8::from(crouch) << 1]
    }
}

impl From<[i8; 3]> for Input {
    fn from([x, y, buttons]: [i8; 3]) -> Self {
        Self { stick: [x, y], jump: buttons & 1 != 0, crouch: buttons & 2 != 0 }
    }
}

/// A world in which everything stands still where the layout puts it.
pub fn build(layout: &Layout) -> Box<dyn World> {
    if layout.planar { Box::new(d2::Physics::new(layout)) } else { Box::new(d3::Physics::new(layout)) }
}
