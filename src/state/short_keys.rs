//! The short keys of a body or a mover, and the rules that turn their values into a state.
//!
//! The JSON format's reader and `Deserialize` both collect values here, so they accept the same states.

use std::fmt;

use super::body::{AxisLocks, RigidBodyNetState};
use super::dim::{D2, D3, Dim};
use super::error::Problem;
use super::mover::MoverNetState;
use super::net_state::NetState;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateKind {
    Body,
    Mover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateKey {
    Position,
    Rotation,
    LinearVelocity,
    AngularVelocity,
    Asleep,
    FallVelocity,
    AirVelocity,
    Crouching,
    Velocity,
    Kinematic,
    Locks,
}

impl StateKey {
    /// The names, in the order of the variants.
    pub const NAMES: &[&str] = &["p", "r", "lv", "av", "s", "fv", "ahv", "crouch", "v", "kin", "locks"];

    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"p" => Self::Position,
            b"r" => Self::Rotation,
            b"lv" => Self::LinearVelocity,
            b"av" => Self::AngularVelocity,
            b"s" => Self::Asleep,
            b"fv" => Self::FallVelocity,
            b"ahv" => Self::AirVelocity,
            b"crouch" => Self::Crouching,
            b"v" => Self::Velocity,
            b"kin" => Self::Kinematic,
            b"locks" => Self::Locks,
            _ => return None,
        })
    }

    pub const fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// A set of [`StateKey`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeySet(u16);

impl KeySet {
    /// The keys of a body in an item's `s`. An item has `kin` and `locks` beside `s`, not in it.
    pub const BODY: Self =
        Self::POSE.with(StateKey::LinearVelocity).with(StateKey::AngularVelocity).with(StateKey::Asleep);
    /// The keys of a mover.
    pub const MOVER: Self = Self::POSE.union(Self::MOVER_MARKS).with(StateKey::Velocity);

    const POSE: Self = Self(0).with(StateKey::Position).with(StateKey::Rotation);
    const MOVER_MARKS: Self =
        Self(0).with(StateKey::FallVelocity).with(StateKey::AirVelocity).with(StateKey::Crouching);
    const VELOCITIES: Self = Self(0)
        .with(StateKey::LinearVelocity)
        .with(StateKey::AngularVelocity)
        .with(StateKey::FallVelocity)
        .with(StateKey::AirVelocity);

    pub const fn with(self, key: StateKey) -> Self {
        Self(self.0 | 1 << key as u16)
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, key: StateKey) -> bool {
        self.with(key) == self
    }

    pub fn includes(self, other: Self) -> bool {
        self.union(other) == self
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// What an object with these keys is meant to be, or `None` if it is all the application's.
    ///
    /// A state that lacks some keys still has a pose or a velocity, so it is recognised and then refused.
    /// A lone `p`, `r`, `s` or `v` is too common a name to mean anything.
    #[inline]
    pub fn kind(self) -> Option<StateKind> {
        let is_state = self.includes(Self::POSE) || self.overlaps(Self::VELOCITIES);
        let is_mover = self.overlaps(Self::MOVER_MARKS) && !self.contains(StateKey::LinearVelocity);
        is_state.then_some(if is_mover { StateKind::Mover } else { StateKind::Body })
    }
}

/// What a value looks like. An object has a bit for each axis that it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape(u8);

impl Shape {
    pub const XY: Self = Self(0b0011);
    pub const XYZ: Self = Self(0b0111);
    pub const XYZW: Self = Self(0b1111);
    pub const NUMBER: Self = Self(0x10);
    pub const BOOLEAN: Self = Self(0x20);
    const UNUSABLE: Self = Self(0x40);

    /// The names of the axes, in the order of their bits.
    pub const AXES: &[&str] = &["x", "y", "z", "w"];

    /// The names of a vector's or a quaternion's axes. Other shapes have none.
    pub fn axes(self) -> &'static [&'static str] {
        &Self::AXES[..(self.0 & Self::XYZW.0).count_ones() as usize]
    }
}

/// The value of one key. The default is an object without axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KeyValue {
    shape: Shape,
    numbers: [f32; 4],
}

impl KeyValue {
    /// A value that no key takes, such as a string.
    pub const UNUSABLE: Self = Self { shape: Shape::UNUSABLE, numbers: [0.0; 4] };

    pub fn number(number: f32) -> Self {
        Self { shape: Shape::NUMBER, numbers: [number, 0.0, 0.0, 0.0] }
    }

    pub fn boolean(flag: bool) -> Self {
        Self { shape: Shape::BOOLEAN, ..Self::number(flag.into()) }
    }

    pub fn as_number(self) -> Option<f32> {
        (self.shape == Shape::NUMBER).then_some(self.numbers[0])
    }

    /// Sets an axis, by its index in [`Shape::AXES`]. `None` stands for a value that is not a number.
    #[inline]
    pub fn set_axis(&mut self, axis: usize, number: Option<f32>) {
        self.shape.0 |= if number.is_some() { 1 << axis } else { Shape::UNUSABLE.0 };
        self.numbers[axis] = number.unwrap_or_default();
    }
}

/// A key that keeps its object from being a state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BadKey {
    pub key: StateKey,
    pub problem: KeyProblem,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum KeyProblem {
    Missing,
    /// The value has the wrong shape. This describes the right one.
    Expected(&'static str),
    Value(Problem),
}

impl fmt::Display for BadKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "key {:?} ", self.key.name())?;
        match self.problem {
            KeyProblem::Missing => f.write_str("is missing"),
            KeyProblem::Expected(expected) => write!(f, "must be {expected}"),
            KeyProblem::Value(problem) => problem.fmt(f),
        }
    }
}

/// The values of an object's keys. They are kept until all have been read, because keys come in any order
/// and the shape of `p` decides what shape the others must have.
#[derive(Debug, Default)]
pub(crate) struct KeyValues {
    present: KeySet,
    values: [KeyValue; StateKey::NAMES.len()],
}

impl KeyValues {
    pub fn present(&self) -> KeySet {
        self.present
    }

    /// Marks the key as present, and returns the place for its value.
    #[inline]
    pub fn insert(&mut self, key: StateKey) -> &mut KeyValue {
        self.present = self.present.with(key);
        &mut self.values[key as usize]
    }

    /// Builds a state of this kind, in the dimension that the position has.
    pub fn to_state(&self, kind: StateKind) -> Result<NetState, BadKey> {
        match self.values[StateKey::Position as usize].shape {
            Shape::XY => {
                let vector = |key| self.get(key, Shape::XY, "the numbers {x,y}, as the position is 2D");
                let number = |key| {
                    self.get(key, Shape::NUMBER, "a number, as the position is 2D").map(|[value]| value)
                };
                self.assemble::<D2>(kind, vector, number, number)
            }
            Shape::XYZ => {
                let vector = |key| self.get(key, Shape::XYZ, "the numbers {x,y,z}, as the position is 3D");
                let rotation =
                    |key| self.get(key, Shape::XYZW, "the numbers {x,y,z,w}, as the position is 3D");
                let state = self.assemble::<D3>(kind, vector, rotation, vector)?;
                let key = StateKey::Rotation;
                NetState::check_quaternion(self.values[key as usize].numbers)
                    .map_err(|(_, problem)| BadKey { key, problem: KeyProblem::Value(problem) })?;
                Ok(state)
            }
            _ => Err(self.wrong_shape(StateKey::Position, "the numbers {x,y} or {x,y,z}")),
        }
    }

    #[inline]
    fn assemble<D: Dim>(
        &self,
        kind: StateKind,
        vector: impl Fn(StateKey) -> Result<D::Vector, BadKey>,
        rotation: impl Fn(StateKey) -> Result<D::Rotation, BadKey>,
        angular: impl Fn(StateKey) -> Result<D::Angular, BadKey>,
    ) -> Result<NetState, BadKey> {
        let flag = |key| self.get(key, Shape::BOOLEAN, "true or false").map(|[value]| value != 0.0);
        let position = vector(StateKey::Position)?;
        let rotation = rotation(StateKey::Rotation)?;
        Ok(match kind {
            StateKind::Body => NetState::from(RigidBodyNetState::<D> {
                position,
                rotation,
                linear_velocity: vector(StateKey::LinearVelocity)?,
                angular_velocity: angular(StateKey::AngularVelocity)?,
                asleep: flag(StateKey::Asleep)?,
                kinematic: self.optional(StateKey::Kinematic, flag)?.unwrap_or_default(),
                locks: self.optional(StateKey::Locks, |key| self.locks(key))?.unwrap_or_default(),
            }),
            StateKind::Mover => NetState::from(MoverNetState::<D> {
                position,
                rotation,
                fall_velocity: vector(StateKey::FallVelocity)?,
                air_velocity: vector(StateKey::AirVelocity)?,
                crouching: flag(StateKey::Crouching)?,
                velocity: self.optional(StateKey::Velocity, vector)?,
            }),
        })
    }

    #[inline]
    fn get<const N: usize>(
        &self,
        key: StateKey,
        shape: Shape,
        expected: &'static str,
    ) -> Result<[f32; N], BadKey> {
        let value = &self.values[key as usize];
        if value.shape != shape {
            return Err(self.wrong_shape(key, expected));
        }
        let numbers: [f32; N] = std::array::from_fn(|axis| value.numbers[axis]);
        if numbers.iter().all(|number| number.is_finite()) {
            return Ok(numbers);
        }
        // A number that is too large for `f32` has been read as infinity.
        let problem = if numbers.iter().any(|number| number.is_nan()) {
            Problem::NotFinite
        } else {
            Problem::OutOfRange { limit: f32::MAX.into() }
        };
        Err(BadKey { key, problem: KeyProblem::Value(problem) })
    }

    #[inline]
    fn optional<T>(
        &self,
        key: StateKey,
        get: impl Fn(StateKey) -> Result<T, BadKey>,
    ) -> Result<Option<T>, BadKey> {
        self.present.contains(key).then(|| get(key)).transpose()
    }

    fn locks(&self, key: StateKey) -> Result<AxisLocks, BadKey> {
        let [number] = self.get(key, Shape::NUMBER, AxisLocks::EXPECTED)?;
        let locks = AxisLocks::from_bits(number as u8);
        let is_exact = f32::from(locks.to_bits()) == number;
        if is_exact { Ok(locks) } else { Err(self.wrong_shape(key, AxisLocks::EXPECTED)) }
    }

    #[cold]
    fn wrong_shape(&self, key: StateKey, expected: &'static str) -> BadKey {
        let problem =
            if self.present.contains(key) { KeyProblem::Expected(expected) } else { KeyProblem::Missing };
        BadKey { key, problem }
    }
}
