use std::fmt;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::error::SettingError;

/// The precision of each quantity. Both ends of a binary stream must use the same profile.
///
/// Each axis and each 2D angle comes back within half a step, and a 3D rotation within 1.75 steps of
/// angle. Zero and the identity come back exactly. The default is 1 mm, 1 mrad, 1 cm/s and 0.01 rad/s.
///
/// ```
/// use snapwire::{Profile, VelocityPrecision};
///
/// let text = r#"{"position":0.002,"rotation":0.005,"linear_velocity":"f16","angular_velocity":null}"#;
/// let profile: Profile = serde_json::from_str(text)?;
/// assert_eq!(profile.linear_velocity(), VelocityPrecision::Half);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Profile {
    position: f64,
    rotation: f64,
    linear_velocity: VelocityPrecision,
    angular_velocity: VelocityPrecision,
}

/// How a velocity is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum VelocityPrecision {
    /// As a multiple of this step.
    Step(f64),
    /// As a 16-bit float, for speeds that span many orders of magnitude. `"f16"` in JSON.
    Half,
    /// Not at all: it arrives as zero. `null` in JSON.
    Omitted,
}

impl Profile {
    /// A profile with these steps: from 1e-9 to 1e9 in the world's units, and from 1e-6 to 0.5 radians
    /// for rotations.
    pub fn new(
        position: f64,
        rotation: f64,
        linear_velocity: VelocityPrecision,
        angular_velocity: VelocityPrecision,
    ) -> Result<Self, SettingError> {
        let check = |name, step: f64| {
            SettingError::require((1e-9..=1e9).contains(&step), name, "a step from 1e-9 to 1e9", step)
        };
        check("position", position)?;
        let usable = (1e-6..=0.5).contains(&rotation);
        SettingError::require(usable, "rotation", "a step from 1e-6 to 0.5 radians", rotation)?;
        for (name, precision) in
            [("linear_velocity", linear_velocity), ("angular_velocity", angular_velocity)]
        {
            if let VelocityPrecision::Step(step) = precision {
                check(name, step)?;
            }
        }
        Ok(Self { position, rotation, linear_velocity, angular_velocity })
    }

    /// The same precision for a world with this many units to the metre, such as 100 pixels.
    ///
    /// It is refused if a step would leave its range. A 16-bit velocity has no step, and still ends at 65,504
    /// units a second.
    pub fn scaled(self, units_per_metre: f32) -> Result<Self, SettingError> {
        SettingError::positive("units_per_metre", units_per_metre)?;
        let scale = f64::from(units_per_metre);
        let linear_velocity = match self.linear_velocity {
            VelocityPrecision::Step(step) => VelocityPrecision::Step(step * scale),
            stepless => stepless,
        };
        Self::new(self.position * scale, self.rotation, linear_velocity, self.angular_velocity)
    }

    /// The step of positions.
    pub fn position(&self) -> f64 {
        self.position
    }

    /// The step of rotations, in radians.
    pub fn rotation(&self) -> f64 {
        self.rotation
    }

    /// The precision of linear velocities, a mover's included.
    pub fn linear_velocity(&self) -> VelocityPrecision {
        self.linear_velocity
    }

    /// The precision of angular velocities.
    pub fn angular_velocity(&self) -> VelocityPrecision {
        self.angular_velocity
    }
}

impl Default for Profile {
    fn default() -> Self {
        let velocity = VelocityPrecision::Step(0.01);
        Self { position: 0.001, rotation: 0.001, linear_velocity: velocity, angular_velocity: velocity }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a profile object")]
struct Unchecked {
    position: f64,
    rotation: f64,
    linear_velocity: VelocityPrecision,
    angular_velocity: VelocityPrecision,
}

impl TryFrom<Unchecked> for Profile {
    type Error = SettingError;

    fn try_from(steps: Unchecked) -> Result<Self, SettingError> {
        Self::new(steps.position, steps.rotation, steps.linear_velocity, steps.angular_velocity)
    }
}

impl Serialize for VelocityPrecision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Step(step) => serializer.serialize_f64(step),
            Self::Half => serializer.serialize_str("f16"),
            Self::Omitted => serializer.serialize_unit(),
        }
    }
}

impl<'de> Deserialize<'de> for VelocityPrecision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PrecisionVisitor)
    }
}

struct PrecisionVisitor;

impl Visitor<'_> for PrecisionVisitor {
    type Value = VelocityPrecision;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a velocity step, \"f16\" or null")
    }

    fn visit_f64<E>(self, step: f64) -> Result<Self::Value, E> {
        Ok(VelocityPrecision::Step(step))
    }

    fn visit_u64<E>(self, step: u64) -> Result<Self::Value, E> {
        Ok(VelocityPrecision::Step(step as f64))
    }

    fn visit_i64<E>(self, step: i64) -> Result<Self::Value, E> {
        Ok(VelocityPrecision::Step(step as f64))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        match text {
            "f16" => Ok(VelocityPrecision::Half),
            _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(VelocityPrecision::Omitted)
    }
}
