//! The constants that prediction derives from a profile.

use std::ops::Deref;

use super::rotation::FixedLattice;
use crate::format::binary::{UNITS_PER_SECOND, velocity_step};
use crate::format::quantise::Quantiser;
use crate::state::{Profile, VelocityPrecision};

/// A profile's quantiser, which it dereferences to, and the constants for predicting what that produces.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    quantiser: Quantiser,
    /// Plain flags, as a loop that tests a precision instead is vectorised half as wide.
    sends: [bool; 2],
    has_impacts: bool,
    pub(super) fixed_lattice: FixedLattice,
    /// Half the position steps travelled per velocity step and unit of time, with 32 fractional bits.
    pub(super) travel: i32,
    /// A quarter of the angle turned per spin step and unit of time, with 46 fractional bits.
    pub(super) turn: i32,
    /// Half the 2D angle steps turned per spin step and unit of time, with 32 fractional bits.
    pub(super) planar_turn: i32,
    /// Velocity steps gained per unit of gravity and unit of time, with 40 fractional bits.
    pub(super) fall: i32,
    /// A whole turn, in 2D angle steps.
    pub(super) full_turn: i32,
}

impl Model {
    pub fn new(profile: Profile) -> Self {
        let quantiser = Quantiser::new(profile);
        let Quantiser { position, angle, linear, angular, lattice, .. } = quantiser;
        let per_unit = |rate: f64, bits: u32| (rate * (1u64 << bits) as f64 / UNITS_PER_SECOND) as i32;
        let falls = matches!(linear.precision, VelocityPrecision::Step(_));
        Self {
            quantiser,
            sends: [linear.is_sent(), angular.is_sent()],
            has_impacts: falls,
            fixed_lattice: FixedLattice::new(lattice),
            travel: per_unit(velocity_step(&linear) / position.step, 31),
            turn: per_unit(velocity_step(&angular), 44),
            planar_turn: per_unit(velocity_step(&angular) / angle.step, 31),
            fall: if falls { per_unit(position.step / linear.step, 40) } else { 0 },
            full_turn: (std::f64::consts::TAU / angle.step + 0.5) as i32,
        }
    }

    pub fn sends_linear(&self) -> bool {
        self.sends[0]
    }

    pub fn sends_angular(&self) -> bool {
        self.sends[1]
    }

    /// Whether linear residuals are in proportion to velocities, as the moment of an impact needs.
    pub fn has_impacts(&self) -> bool {
        self.has_impacts
    }
}

impl Deref for Model {
    type Target = Quantiser;

    #[inline(always)]
    fn deref(&self) -> &Quantiser {
        &self.quantiser
    }
}
