use std::f64::consts::PI;

use crate::state::limits::MAX_FIELD_INTEGER;

/// What a field holds. A kind that has a `step` rounds its values to the nearest multiple of that step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// True or false.
    Bool,
    /// A whole number. The bounds are within [`MAX_FIELD_INTEGER`] of zero.
    Integer {
        /// The least value.
        min: i64,
        /// The greatest value.
        max: i64,
    },
    /// A number.
    Float {
        /// The precision, from 10⁻⁹ to 10⁹.
        step: f64,
    },
    /// An angle in radians. It comes back between −π and π, to within the step.
    Angle {
        /// The precision, from 10⁻⁹ to π.
        step: f64,
    },
    /// Two numbers.
    Vector2 {
        /// The precision of each, from 10⁻⁹ to 10⁹.
        step: f64,
    },
    /// Three numbers.
    Vector3 {
        /// The precision of each, from 10⁻⁹ to 10⁹.
        step: f64,
    },
    /// A string of at most [`MAX_FIELD_BYTES`](crate::limits::MAX_FIELD_BYTES).
    Text,
    /// At most [`MAX_FIELD_BYTES`](crate::limits::MAX_FIELD_BYTES) bytes.
    Bytes,
    /// Another entity. It is given by its name, which is the same on every peer, unlike its handle.
    Entity,
}

impl Kind {
    pub(crate) fn step(self) -> Option<f64> {
        match self {
            Self::Float { step } | Self::Angle { step } | Self::Vector2 { step } | Self::Vector3 { step } => {
                Some(step)
            }
            _ => None,
        }
    }

    /// How many numbers a value is kept as. It is none for those that are kept as bytes.
    #[inline]
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Bool | Self::Integer { .. } | Self::Float { .. } | Self::Angle { .. } => 1,
            Self::Vector2 { .. } => 2,
            Self::Vector3 { .. } => 3,
            Self::Text | Self::Bytes | Self::Entity => 0,
        }
    }

    /// What a value has to be.
    pub(super) fn expected(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Integer { .. } => "a whole number",
            Self::Float { .. } | Self::Angle { .. } => "a number",
            Self::Vector2 { .. } => "a vector of x and y",
            Self::Vector3 { .. } => "a vector of x, y and z",
            Self::Text => "a string",
            Self::Bytes => "bytes (base64 in JSON)",
            Self::Entity => "an entity's name",
        }
    }

    /// Says what is wrong with the bounds or the step.
    pub(super) fn check(self) -> Result<(), String> {
        let most = if matches!(self, Self::Angle { .. }) { PI } else { 1e9 };
        match (self, self.step()) {
            (Self::Integer { min, max }, _)
                if min > max || min < -MAX_FIELD_INTEGER || max > MAX_FIELD_INTEGER =>
            {
                Err(format!("must have bounds in order and within ±{MAX_FIELD_INTEGER}, not {min} and {max}"))
            }
            (_, Some(step)) if !(1e-9..=most).contains(&step) => {
                Err(format!("must have a step from 1e-9 to {most}, not {step}"))
            }
            _ => Ok(()),
        }
    }
}
