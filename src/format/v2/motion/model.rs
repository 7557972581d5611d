//! The constants that prediction derives from a profile and a stream's parameters.

use super::vector::Vector;
use crate::format::binary::{Physics, UNITS_PER_SECOND};
use crate::format::quantise::{Flags, Quantiser, Scale};
use crate::format::v2::codes::{CodeMap, KINDS};
use crate::format::v2::parameters::Parameters;

/// How a velocity is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Rate {
    #[default]
    Steps,
    Half,
    Omitted,
}

impl Rate {
    fn of(scale: &Scale) -> Self {
        match scale {
            _ if scale.is_half() => Self::Half,
            _ if scale.is_sent() => Self::Steps,
            _ => Self::Omitted,
        }
    }
}

/// Times are in seconds, and positions in steps. Velocities are in steps, or in the world's units as 16-bit floats.
#[derive(Debug, Default)]
pub(crate) struct Model {
    /// For each kind of state.
    codes: Box<[CodeMap; KINDS]>,
    pub(super) linear: Rate,
    pub(super) angular: Rate,
    /// The distance that a velocity of one covers in a second.
    pub(super) travel: f32,
    /// Half the angle that a spin of one covers in a second.
    pub(super) turn: f32,
    /// Gravity, as a change of position and of velocity.
    pub(super) gravity: Vector,
    pub(super) fall: Vector,
    pub(super) lead: f32,
    /// The engine's fixed step, if capture times stray from it; else zero.
    pub(super) step: f32,
    pub(super) damping: f32,
    pub(super) lattice_scale: f32,
    pub(super) lattice_spacing: f32,
    /// The steps of a 2D angle in a half angle of one radian, and in a whole turn.
    pub(super) planar_steps: f32,
    pub(super) full_turn: i32,
    /// The axis that gravity is mostly along.
    pub(super) up: usize,
}

impl Model {
    pub fn adopt(&mut self, quantiser: &Quantiser, parameters: &Parameters) {
        parameters.codes.fill(&mut self.codes);
        let Physics { gravity, lead, step } = parameters.physics;
        let unit = |scale: &Scale| if scale.step > 0.0 { scale.step } else { 1.0 };
        let travel = unit(&quantiser.linear) / quantiser.position.step;
        self.linear = Rate::of(&quantiser.linear);
        self.angular = Rate::of(&quantiser.angular);
        self.travel = travel as f32;
        self.turn = (0.5 * unit(&quantiser.angular)) as f32;
        self.gravity = Vector(gravity.map(|axis| axis as f32));
        self.fall = Vector(gravity.map(|axis| (f64::from(axis) / travel) as f32));
        self.lead = (f64::from(lead) / UNITS_PER_SECOND) as f32;
        self.step = (f64::from(step) / (256.0 * UNITS_PER_SECOND)) as f32;
        self.damping = f32::from(parameters.angular_damping) / 1024.0;
        self.lattice_scale = quantiser.lattice.scale as f32;
        self.lattice_spacing = 1.0 / quantiser.lattice.scale as f32;
        self.planar_steps = (2.0 / quantiser.angle.step) as f32;
        self.full_turn = (std::f64::consts::TAU / quantiser.angle.step + 0.5) as i32;
        self.up = (0..3).max_by_key(|&axis| gravity[axis].unsigned_abs()).unwrap_or(2);
    }

    /// Whether a pose is predicted from the trend of two baselines, for lack of a velocity.
    #[inline(always)]
    pub fn follows_trends(&self) -> bool {
        self.linear == Rate::Omitted || self.angular == Rate::Omitted
    }

    /// The axes in the order that they are coded in, with the vertical one last.
    #[inline(always)]
    pub(super) fn axis_order(&self) -> [usize; 3] {
        [(self.up + 1) % 3, (self.up + 2) % 3, self.up % 3]
    }

    #[inline(always)]
    pub(super) fn codes(&self, flags: Flags) -> &CodeMap {
        &self.codes[flags.0 as usize % KINDS]
    }
}
