use std::any::Any;

use glam::{Quat, Vec3};

use super::body::RigidBodyNetState;
use super::dim::{D2, D3, Dim};
use super::error::{Field, Problem};
use super::math::{lift_angular, lift_rotation, lift_vector};
use super::mover::MoverNetState;

/// The state of an entity of any kind. One stream can carry all kinds at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum NetState {
    /// No motion: the entity only carries attributes, such as a score.
    #[default]
    Empty,
    /// A rigid body in 2D.
    Body2(RigidBodyNetState<D2>),
    /// A rigid body in 3D.
    Body3(RigidBodyNetState<D3>),
    /// A character in 2D.
    Mover2(MoverNetState<D2>),
    /// A character in 3D.
    Mover3(MoverNetState<D3>),
}

/// What straight-line extrapolation needs of any state, in 3D.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Motion {
    pub position: Vec3,
    pub rotation: Quat,
    pub linear_velocity: Vec3,
    pub angular_velocity: Vec3,
}

impl NetState {
    /// The rigid body, if this is one of dimension `D`.
    pub fn body<D: Dim>(&self) -> Option<RigidBodyNetState<D>> {
        match self {
            Self::Body2(body) => cast(body),
            Self::Body3(body) => cast(body),
            _ => None,
        }
    }

    /// The character, if this is one of dimension `D`.
    pub fn mover<D: Dim>(&self) -> Option<MoverNetState<D>> {
        match self {
            Self::Mover2(mover) => cast(mover),
            Self::Mover3(mover) => cast(mover),
            _ => None,
        }
    }

    /// Finds the first field that no format can carry.
    pub(crate) fn check(&self) -> Result<(), (Field, Problem)> {
        match self {
            Self::Empty => Ok(()),
            Self::Body2(body) => check_body(body),
            Self::Body3(body) => check_body(body),
            Self::Mover2(mover) => check_mover(mover),
            Self::Mover3(mover) => check_mover(mover),
        }
    }

    /// Returns the squared length. It may drift from 1, but a quaternion far from unit length is refused.
    #[inline(always)]
    pub(crate) fn check_quaternion([x, y, z, w]: [f32; 4]) -> Result<f32, (Field, Problem)> {
        let length_squared = (x * x + y * y) + (z * z + w * w);
        if (0.25..=4.0).contains(&length_squared) {
            return Ok(length_squared);
        }
        let finite = [x, y, z, w].iter().all(|part| part.is_finite());
        Err((Field::Rotation, if finite { Problem::NotARotation } else { Problem::NotFinite }))
    }

    pub(crate) fn motion(&self) -> Motion {
        match self {
            Self::Empty => Motion::default(),
            Self::Body2(body) => body_motion(body),
            Self::Body3(body) => body_motion(body),
            Self::Mover2(mover) => mover_motion(mover),
            Self::Mover3(mover) => mover_motion(mover),
        }
    }

    /// Whether extrapolation leaves the state where it is, however old it gets.
    pub(crate) fn is_at_rest(&self) -> bool {
        let motion = self.motion();
        motion.linear_velocity == Vec3::ZERO && motion.angular_velocity == Vec3::ZERO
    }

    /// The kind and the switches of the state, which extrapolation cannot foresee.
    pub(crate) fn switches(&self) -> [u8; 4] {
        match self {
            Self::Empty => [0; 4],
            Self::Body2(body) => [1, body.asleep.into(), body.kinematic.into(), body.locks.to_bits()],
            Self::Body3(body) => [2, body.asleep.into(), body.kinematic.into(), body.locks.to_bits()],
            Self::Mover2(mover) => [3, mover.crouching.into(), 0, 0],
            Self::Mover3(mover) => [4, mover.crouching.into(), 0, 0],
        }
    }
}

impl<D: Dim> From<RigidBodyNetState<D>> for NetState {
    fn from(body: RigidBodyNetState<D>) -> Self {
        cast(&body).map(Self::Body2).or_else(|| cast(&body).map(Self::Body3)).expect(TWO_DIMS)
    }
}

impl<D: Dim> From<MoverNetState<D>> for NetState {
    fn from(mover: MoverNetState<D>) -> Self {
        cast(&mover).map(Self::Mover2).or_else(|| cast(&mover).map(Self::Mover3)).expect(TWO_DIMS)
    }
}

const TWO_DIMS: &str = "`Dim` is sealed, so a dimension is `D2` or `D3`";

/// Returns the value if it is a `T`. Both types are known at compile time, so the test is optimised away.
#[inline(always)]
fn cast<T: Any + Copy>(value: &impl Any) -> Option<T> {
    (value as &dyn Any).downcast_ref().copied()
}

fn body_motion<D: Dim>(body: &RigidBodyNetState<D>) -> Motion {
    let awake = |velocity| if body.asleep { Vec3::ZERO } else { velocity };
    Motion {
        position: lift_vector::<D>(body.position),
        rotation: lift_rotation::<D>(body.rotation),
        linear_velocity: awake(lift_vector::<D>(body.linear_velocity)),
        angular_velocity: awake(lift_angular::<D>(body.angular_velocity)),
    }
}

fn mover_motion<D: Dim>(mover: &MoverNetState<D>) -> Motion {
    let sum = || lift_vector::<D>(mover.fall_velocity) + lift_vector::<D>(mover.air_velocity);
    Motion {
        position: lift_vector::<D>(mover.position),
        rotation: lift_rotation::<D>(mover.rotation),
        linear_velocity: mover.velocity.map_or_else(sum, lift_vector::<D>),
        angular_velocity: Vec3::ZERO,
    }
}

fn check_body<D: Dim>(body: &RigidBodyNetState<D>) -> Result<(), (Field, Problem)> {
    check_pose::<D>(body.position, body.rotation)?;
    finite(Field::LinearVelocity, lift_vector::<D>(body.linear_velocity))?;
    finite(Field::AngularVelocity, lift_angular::<D>(body.angular_velocity))
}

fn check_mover<D: Dim>(mover: &MoverNetState<D>) -> Result<(), (Field, Problem)> {
    check_pose::<D>(mover.position, mover.rotation)?;
    finite(Field::FallVelocity, lift_vector::<D>(mover.fall_velocity))?;
    finite(Field::AirVelocity, lift_vector::<D>(mover.air_velocity))?;
    finite(Field::Velocity, lift_vector::<D>(mover.velocity.unwrap_or_default()))
}

fn check_pose<D: Dim>(position: D::Vector, rotation: D::Rotation) -> Result<(), (Field, Problem)> {
    finite(Field::Position, lift_vector::<D>(position))?;
    NetState::check_quaternion((D::BRIDGE.lift_rotation)(rotation)).map(drop)
}

fn finite(field: Field, vector: Vec3) -> Result<(), (Field, Problem)> {
    if vector.is_finite() { Ok(()) } else { Err((field, Problem::NotFinite)) }
}
