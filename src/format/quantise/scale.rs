//! One quantity to whole steps or 16-bit floats, and back.

use half::f16;
use wide::f32x4;

use super::Triple;
use super::rounding::{is_small, round, round_lanes};
use crate::state::{Field, Problem, VelocityPrecision};

pub(super) type Fault = (Field, Problem);

/// The precision of one quantity, with the constants derived from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub precision: VelocityPrecision,
    /// Zero unless the quantity is sent in steps.
    pub step: f64,
    inverse: f64,
    limit: f32,
    /// The inverse in single precision, or NaN for 16-bit floats, which fails every test for a quick path.
    pub(super) quick_inverse: f32,
}

impl Scale {
    pub(super) fn new(precision: VelocityPrecision) -> Self {
        let (step, limit) = match precision {
            // Just short of the integers' range, so that no rounding on the way can overflow.
            VelocityPrecision::Step(step) => (step, (step * 2.147e9) as f32),
            VelocityPrecision::Half => (0.0, f16::MAX.to_f32()),
            VelocityPrecision::Omitted => (0.0, f32::MAX),
        };
        let inverse = if step == 0.0 { 0.0 } else { 1.0 / step };
        let quick_inverse = if precision == VelocityPrecision::Half { f32::NAN } else { inverse as f32 };
        Self { precision, step, inverse, limit, quick_inverse }
    }

    #[inline(always)]
    pub fn is_half(&self) -> bool {
        matches!(self.precision, VelocityPrecision::Half)
    }

    #[inline(always)]
    pub fn is_sent(&self) -> bool {
        !matches!(self.precision, VelocityPrecision::Omitted)
    }

    pub(super) fn quantise(&self, field: Field, vector: [f32; 3]) -> Result<Triple, Fault> {
        let steps = f32x4::from_array([vector[0], vector[1], vector[2], 0.0]) * self.quick_inverse;
        if is_small(steps).all() {
            return Ok(round_lanes(steps));
        }
        if !vector.iter().all(|axis| axis.abs() <= self.limit) {
            return Err(self.fault(field, vector));
        }
        Ok(Triple(if self.is_half() {
            vector.map(half_code)
        } else {
            vector.map(|axis| round(f64::from(axis) * self.inverse))
        }))
    }

    #[cold]
    fn fault(&self, field: Field, vector: [f32; 3]) -> Fault {
        let finite = vector.iter().all(|axis| axis.is_finite());
        (field, if finite { Problem::OutOfRange { limit: self.limit.into() } } else { Problem::NotFinite })
    }

    pub(super) fn restore(&self, Triple([x, y, z]): Triple) -> [f32; 3] {
        if self.is_half() {
            return [x, y, z].map(half_value);
        }
        [x, y, z].map(|axis| (f64::from(axis) * self.step) as f32)
    }
}

/// The bits of the magnitude, negated for a negative number, so that near values have near codes.
fn half_code(value: f32) -> i32 {
    let code = i32::from(f16::from_f32(value.abs()).to_bits());
    if value < 0.0 { -code } else { code }
}

fn half_value(code: i32) -> f32 {
    f16::from_bits(code.unsigned_abs() as u16).to_f32().copysign(code as f32)
}
