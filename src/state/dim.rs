use std::fmt::Debug;

use serde::{Deserialize, Serialize};

/// The number of dimensions of a world: [`D2`] or [`D3`]. This trait is sealed.
///
/// Vectors are plain arrays, which every engine's own types convert from and to. Both dimensions implement
/// serde's traits, because deriving those for a struct that is generic over `D` asks them of `D`.
pub trait Dim: Copy + Debug + Default + PartialEq + Send + Sync + 'static + Sealed {
    /// A position, displacement or linear velocity.
    type Vector: Copy + Debug + Default + PartialEq + Send + Sync + 'static;
    /// An orientation.
    type Rotation: Copy + Debug + PartialEq + Send + Sync + 'static;
    /// An angular velocity in world space, in radians per second.
    type Angular: Copy + Debug + Default + PartialEq + Send + Sync + 'static;

    /// The rotation that turns nothing.
    const IDENTITY: Self::Rotation;

    #[doc(hidden)]
    const BRIDGE: Bridge<Self>;
}

/// Two dimensions. A rotation is an angle in radians, and an angular velocity one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct D2;

/// Three dimensions. A rotation is a quaternion `[x, y, z, w]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct D3;

pub trait Sealed {}
impl Sealed for D2 {}
impl Sealed for D3 {}

/// Embeds a dimension in 3D, so that each algorithm is written once. Its fields are private to the
/// crate, which trait methods could not be.
#[derive(Debug)]
pub struct Bridge<D: Dim> {
    pub(crate) is_planar: bool,
    pub(crate) lift_vector: fn(D::Vector) -> [f32; 3],
    pub(crate) lower_vector: fn([f32; 3]) -> D::Vector,
    pub(crate) lift_rotation: fn(D::Rotation) -> [f32; 4],
    pub(crate) lower_rotation: fn([f32; 4]) -> D::Rotation,
    pub(crate) lift_angular: fn(D::Angular) -> [f32; 3],
    pub(crate) lower_angular: fn([f32; 3]) -> D::Angular,
}

impl Dim for D2 {
    type Vector = [f32; 2];
    type Rotation = f32;
    type Angular = f32;

    const IDENTITY: f32 = 0.0;
    const BRIDGE: Bridge<Self> = Bridge {
        is_planar: true,
        lift_vector: |[x, y]| [x, y, 0.0],
        lower_vector: |[x, y, _]| [x, y],
        lift_rotation: |angle| {
            let (sin, cos) = (angle * 0.5).sin_cos();
            [0.0, 0.0, sin, cos]
        },
        lower_rotation: |[_, _, z, w]| 2.0 * if w < 0.0 { (-z).atan2(-w) } else { z.atan2(w) },
        lift_angular: |z| [0.0, 0.0, z],
        lower_angular: |[_, _, z]| z,
    };
}

impl Dim for D3 {
    type Vector = [f32; 3];
    type Rotation = [f32; 4];
    type Angular = [f32; 3];

    const IDENTITY: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
    const BRIDGE: Bridge<Self> = Bridge {
        is_planar: false,
        lift_vector: |vector| vector,
        lower_vector: |vector| vector,
        lift_rotation: |rotation| rotation,
        lower_rotation: |rotation| rotation,
        lift_angular: |angular| angular,
        lower_angular: |angular| angular,
    };
}
