//! Any state as one 3D type, so that scripts, measurements and the report are written once.

use glam::{Quat, Vec3};
use snapwire::{D2, D3, Dim, NetState};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Motion {
    pub pose: Pose,
    pub velocity: Vec3,
    pub spin: Vec3,
    /// A character never sleeps, so it counts as asleep while it stands still.
    pub asleep: bool,
}

/// A dimension as part of 3D space: 2D is the xy plane, and turns about z.
pub trait Embedded: Dim {
    fn lift(vector: Self::Vector) -> Vec3;
    fn lift_rotation(rotation: Self::Rotation) -> Quat;
    fn lift_spin(spin: Self::Angular) -> Vec3;
}

impl Embedded for D2 {
    fn lift([x, y]: [f32; 2]) -> Vec3 {
        Vec3::new(x, y, 0.0)
    }

    fn lift_rotation(angle: f32) -> Quat {
        Quat::from_rotation_z(angle)
    }

    fn lift_spin(spin: f32) -> Vec3 {
        Vec3::new(0.0, 0.0, spin)
    }
}

impl Embedded for D3 {
    fn lift(vector: [f32; 3]) -> Vec3 {
        vector.into()
    }

    fn lift_rotation(rotation: [f32; 4]) -> Quat {
        Quat::from_array(rotation)
    }

    fn lift_spin(spin: [f32; 3]) -> Vec3 {
        spin.into()
    }
}

impl Pose {
    pub fn lift<D: Embedded>(position: D::Vector, rotation: D::Rotation) -> Self {
        Self { position: D::lift(position), rotation: D::lift_rotation(rotation) }
    }

    pub fn to_world(self, local: Vec3) -> Vec3 {
        self.position + self.rotation * local
    }

    pub fn to_local(self, world: Vec3) -> Vec3 {
        self.rotation.conjugate() * (world - self.position)
    }
}

impl Motion {
    /// The speed up to which a body counts as still.
    const STILL: f32 = 0.05;

    pub fn of(state: &NetState) -> Self {
        Self::of_dimension::<D3>(state).or_else(|| Self::of_dimension::<D2>(state)).unwrap_or_default()
    }

    pub fn is_moving(&self) -> bool {
        !self.asleep && self.velocity.length() > Self::STILL
    }

    /// Whether a point a metre from its axis is moving.
    pub fn is_turning(&self) -> bool {
        !self.asleep && self.spin.length() > Self::STILL
    }

    fn of_dimension<D: Embedded>(state: &NetState) -> Option<Self> {
        if let Some(body) = state.body::<D>() {
            return Some(Self {
                pose: Pose::lift::<D>(body.position, body.rotation),
                velocity: D::lift(body.linear_velocity),
                spin: D::lift_spin(body.angular_velocity),
                asleep: body.asleep,
            });
        }
        let mover = state.mover::<D>()?;
        let velocity = D::lift(mover.velocity.unwrap_or_default());
        let pose = Pose::lift::<D>(mover.position, mover.rotation);
        Some(Self { pose, velocity, spin: Vec3::ZERO, asleep: velocity.length() <= Self::STILL })
    }
}
