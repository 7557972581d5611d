//! The usual quantiser, for the rival `bitcode-delta`: a grid for vectors, the smallest three for rotations.

use half::f16;
use snapwire::{NetState, Profile, VelocityPrecision};
use wide::{f32x4, i32x4};

use super::rows::{self, BODY2, BODY3, FLAG_BITS, Groups, MOVER3};

#[derive(Clone, Copy)]
pub struct Quantiser {
    position: Grid,
    angle: Grid,
    component: Grid,
    linear: Scale,
    angular: Scale,
}

#[derive(Clone, Copy)]
struct Grid {
    step: f32,
    inverse: f32,
}

#[derive(Clone, Copy)]
enum Scale {
    Grid(Grid),
    Half,
    Omitted,
}

impl Quantiser {
    pub fn new(profile: &Profile) -> Self {
        Self {
            position: Grid::new(profile.position()),
            angle: Grid::new(profile.rotation()),
            component: Grid::new(profile.rotation() / 2.0),
            linear: Scale::new(profile.linear_velocity()),
            angular: Scale::new(profile.angular_velocity()),
        }
    }

    /// Whether states of this kind have any velocity left to send.
    pub fn has_velocities(&self, kind: u8) -> bool {
        !matches!((self.linear, self.second_scale(kind)), (Scale::Omitted, Scale::Omitted))
    }

    /// A state's flags and integers, if it is of the kind `KIND`.
    #[inline(always)]
    pub fn quantise<const KIND: u8>(&self, state: &NetState) -> Option<(u8, Groups<i32>)> {
        let (flags, [position, rotation, first, second, third]) = rows::flatten::<KIND>(state)?;
        let (largest, rotation) = match KIND {
            BODY3 | MOVER3 => self.smallest_three(rotation),
            _ => (0, self.angle.round(rotation)),
        };
        let third = if KIND <= BODY3 { [0; 4] } else { self.linear.round(third) };
        let (first, second) = (self.linear.round(first), self.second_scale(KIND).round(second));
        Some((flags | largest << FLAG_BITS, [self.position.round(position), rotation, first, second, third]))
    }

    #[inline(always)]
    pub fn restore<const KIND: u8>(&self, flags: u8, groups: &Groups<i32>) -> NetState {
        let [position, rotation, first, second, third] = *groups;
        let rotation = match KIND {
            BODY3 | MOVER3 => self.whole_quaternion(flags >> FLAG_BITS, rotation),
            _ => self.angle.restore(rotation),
        };
        let (first, second) = (self.linear.restore(first), self.second_scale(KIND).restore(second));
        rows::assemble::<KIND>(
            flags,
            &[self.position.restore(position), rotation, first, second, self.linear.restore(third)],
        )
    }

    /// A body's second velocity is angular, and a mover's linear.
    #[inline(always)]
    fn second_scale(&self, kind: u8) -> Scale {
        if matches!(kind, BODY2 | BODY3) { self.angular } else { self.linear }
    }

    #[inline(always)]
    fn smallest_three(&self, rotation: [f32; 4]) -> (u8, [i32; 4]) {
        let squares = rotation.map(|component| component * component);
        let (low, high) = (usize::from(squares[1] > squares[0]), 2 + usize::from(squares[3] > squares[2]));
        let largest = if squares[high] > squares[low] { high } else { low };
        let scale = squares.iter().sum::<f32>().sqrt().recip().copysign(rotation[largest]);
        let other = |offset| rotation[(largest + offset) % 4] * scale;
        (largest as u8, self.component.round([other(1), other(2), other(3), 0.0]))
    }

    #[inline(always)]
    fn whole_quaternion(&self, largest: u8, others: [i32; 4]) -> [f32; 4] {
        let [a, b, c, _] = self.component.restore(others);
        let from_largest = [(1.0 - a * a - b * b - c * c).max(0.0).sqrt(), a, b, c];
        std::array::from_fn(|axis| from_largest[axis.wrapping_sub(largest.into()) % 4])
    }
}

impl Grid {
    fn new(step: f64) -> Self {
        Self { step: step as f32, inverse: step.recip() as f32 }
    }

    #[inline(always)]
    fn round(self, values: [f32; 4]) -> [i32; 4] {
        (f32x4::from(values) * self.inverse).fast_round_int().to_array()
    }

    #[inline(always)]
    fn restore(self, values: [i32; 4]) -> [f32; 4] {
        (f32x4::from_i32x4(i32x4::from(values)) * self.step).to_array()
    }
}

impl Scale {
    fn new(precision: VelocityPrecision) -> Self {
        match precision {
            VelocityPrecision::Step(step) => Self::Grid(Grid::new(step)),
            VelocityPrecision::Omitted => Self::Omitted,
            _ => Self::Half,
        }
    }

    #[inline(always)]
    fn round(self, values: [f32; 4]) -> [i32; 4] {
        match self {
            Self::Grid(grid) => grid.round(values),
            Self::Half => values.map(|value| ordered(f16::from_f32(value).to_bits() as i16).into()),
            Self::Omitted => [0; 4],
        }
    }

    #[inline(always)]
    fn restore(self, values: [i32; 4]) -> [f32; 4] {
        match self {
            Self::Grid(grid) => grid.restore(values),
            Self::Half => values.map(|value| f16::from_bits(ordered(value as i16) as u16).to_f32()),
            Self::Omitted => [0.0; 4],
        }
    }
}

/// Maps a float's bits to and from integers of the same order, so that near values have small differences.
fn ordered(bits: i16) -> i16 {
    bits ^ (bits >> 15 & i16::MAX)
}
