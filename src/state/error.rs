use std::fmt;

/// A value of an entity that cannot be sent or was refused on arrival.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("entity {entity:?}: {field} {problem}")]
#[non_exhaustive]
pub struct StateError {
    /// The entity's name.
    pub entity: String,
    /// Which of its values is at fault.
    pub field: Field,
    /// What is wrong with the value.
    pub problem: Problem,
}

impl StateError {
    pub(crate) fn new(entity: &str, (field, problem): (Field, Problem)) -> Self {
        Self { entity: entity.to_owned(), field, problem }
    }
}

/// One of an entity's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// The entity's name.
    Name,
    /// The capture time.
    CapturedAt,
    /// The position.
    Position,
    /// The rotation.
    Rotation,
    /// A body's linear velocity.
    LinearVelocity,
    /// A body's angular velocity.
    AngularVelocity,
    /// A mover's fall velocity.
    FallVelocity,
    /// A mover's air velocity.
    AirVelocity,
    /// A mover's real velocity.
    Velocity,
    /// The owner's name.
    Owner,
    /// The ownership epoch.
    Epoch,
    /// The holder's name.
    Holder,
    /// The parent's name.
    Parent,
    /// The name and all attributes together.
    Attributes,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "name (id)",
            Self::CapturedAt => "capture time (ts)",
            Self::Position => "position (p)",
            Self::Rotation => "rotation (r)",
            Self::LinearVelocity => "linear velocity (lv)",
            Self::AngularVelocity => "angular velocity (av)",
            Self::FallVelocity => "fall velocity (fv)",
            Self::AirVelocity => "air velocity (ahv)",
            Self::Velocity => "velocity (v)",
            Self::Owner => "owner",
            Self::Epoch => "epoch",
            Self::Holder => "holder (pp)",
            Self::Parent => "parent",
            Self::Attributes => "the whole entity with its data",
        })
    }
}

/// What is wrong with a value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// NaN or infinity.
    #[error("is not finite")]
    NotFinite,
    /// Beyond what the format can represent.
    #[error("is out of range (the limit is {limit})")]
    OutOfRange {
        /// The nearest magnitude that can be represented.
        limit: f64,
    },
    /// A quaternion whose length is not between 0.5 and 2.
    #[error("is not a unit quaternion")]
    NotARotation,
    /// Too many bytes.
    #[error("takes {bytes} bytes, over the limit of {limit}")]
    TooLong {
        /// The size of the value.
        bytes: usize,
        /// The most that fits.
        limit: usize,
    },
    /// Too many bytes for one packet, while a sender of version 2 has a peer of version 1.
    #[error("takes {bytes} bytes, over the limit of {limit} for a peer of version 1, which has no fragments")]
    NeedsFragments {
        /// The size of the entity.
        bytes: usize,
        /// The most that fits.
        limit: usize,
    },
    /// Not of the kind that the game's field was declared with.
    #[error("is not {expected}")]
    WrongType {
        /// What it has to be.
        expected: &'static str,
    },
    /// The schema has no such field.
    #[error("is not declared")]
    Undeclared,
    /// The entity's data has a key with the name of one of the game's fields.
    #[error("is declared, so it cannot be a key of the entity's data")]
    AlsoInData,
    /// The entity would have both fields and data, but its data is not a JSON object.
    #[error("cannot go beside data that is not a JSON object")]
    BesideOpaqueData,
}

/// A setting that was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} must be {expected}, but is {found}")]
#[non_exhaustive]
pub struct SettingError {
    /// The setting's name.
    pub name: &'static str,
    /// What it has to be.
    pub expected: &'static str,
    /// What it was.
    pub found: String,
}

impl SettingError {
    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        expected: &'static str,
        found: impl fmt::Display,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { name, expected, found: found.to_string() }) }
    }

    pub(crate) fn non_negative(name: &'static str, value: f32) -> Result<(), Self> {
        Self::require(value.is_finite() && value >= 0.0, name, "finite and not negative", value)
    }

    pub(crate) fn positive(name: &'static str, value: f32) -> Result<(), Self> {
        Self::require(value.is_finite() && value > 0.0, name, "finite and above zero", value)
    }
}
