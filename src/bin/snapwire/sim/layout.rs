//! What a scene is made of, as plain data. A 2D scene lies in the xy plane with y up; in 3D z is up.

use glam::{Quat, Vec3};
use serde::Serialize;

/// Everything that each peer loads before a run.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub planar: bool,
    pub scenery: Vec<Block>,
    pub bodies: Vec<BodySpec>,
    pub joints: Vec<Joint>,
}

/// A fixed box.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub centre: Vec3,
    pub half_size: Vec3,
    pub rotation: Quat,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Ball {
        radius: f32,
    },
    Cuboid {
        half_size: [f32; 3],
    },
    /// A character: an upright capsule whose straight part is twice `half_height` long.
    Walker {
        radius: f32,
        half_height: f32,
    },
}

#[derive(Clone, Debug)]
pub struct BodySpec {
    pub name: String,
    pub shape: Shape,
    pub position: Vec3,
    pub material: Material,
    pub asleep: bool,
    pub drive: Drive,
}

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Drive {
    /// Physics, or a player's input.
    Free,
    /// The owner's script, as a kinematic body that others ride.
    Carrier,
    /// The owner's script, as a kinematic body that is in the way.
    Obstacle,
}

/// Holds a point of one rigid body to a point of another. The two bodies don't collide.
#[derive(Clone, Copy, Debug)]
pub struct Joint {
    pub bodies: [usize; 2],
    /// Each in its own body's frame.
    pub anchors: [Vec3; 2],
    pub kind: JointKind,
}

/// Angles are in radians, from the pose in the layout.
#[derive(Clone, Copy, Debug)]
pub enum JointKind {
    /// It turns by up to `swing` either way about each axis.
    Ball {
        swing: f32,
    },
    Hinge {
        axis: Vec3,
        limits: [f32; 2],
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Material {
    pub density: f32,
    pub friction: f32,
    pub restitution: f32,
    /// Whether a contact takes the larger restitution of the two, rather than their mean.
    pub bounciest_wins: bool,
    pub linear_damping: f32,
    pub angular_damping: f32,
}

impl Material {
    /// Rapier's defaults.
    pub const PLAIN: Self = Self {
        density: 1.0,
        friction: 0.5,
        restitution: 0.0,
        bounciest_wins: false,
        linear_damping: 0.0,
        angular_damping: 0.0,
    };
}

impl Shape {
    pub fn cube(side: f32) -> Self {
        Self::Cuboid { half_size: [side / 2.0; 3] }
    }

    /// Half the size of its bounds, before any rotation.
    pub fn half_size(self, up: Vec3) -> Vec3 {
        match self {
            Self::Ball { radius } => Vec3::splat(radius),
            Self::Cuboid { half_size } => half_size.into(),
            Self::Walker { radius, half_height } => Vec3::splat(radius) + up * half_height,
        }
    }
}

impl Layout {
    pub const GRAVITY: f32 = 9.81;

    /// A flat, square floor at height zero with four walls 40 m high.
    pub fn arena(side: f32) -> Self {
        let mut layout = Self::default();
        let (reach, wall) = (side / 2.0 + 1.0, side / 2.0 + 0.5);
        layout.add_block(Vec3::new(0.0, 0.0, -0.5), Vec3::new(reach, reach, 0.5));
        for sign in [-1.0, 1.0] {
            layout.add_block(Vec3::new(sign * wall, 0.0, 20.0), Vec3::new(0.5, reach, 20.0));
            layout.add_block(Vec3::new(0.0, sign * wall, 20.0), Vec3::new(reach, 0.5, 20.0));
        }
        layout
    }

    pub fn up(&self) -> Vec3 {
        if self.planar { Vec3::Y } else { Vec3::Z }
    }

    pub fn add_block(&mut self, centre: Vec3, half_size: Vec3) -> &mut Block {
        let index = self.scenery.len();
        self.scenery.push(Block { centre, half_size, rotation: Quat::IDENTITY });
        &mut self.scenery[index]
    }

    /// Adds a free, awake body, named after its index.
    pub fn add_body(&mut self, shape: Shape, position: Vec3, material: Material) -> &mut BodySpec {
        let index = self.bodies.len();
        let name = format!("b{index}");
        self.bodies.push(BodySpec { name, shape, position, material, asleep: false, drive: Drive::Free });
        &mut self.bodies[index]
    }

    /// Joins two bodies at a point in the world.
    pub fn add_joint(&mut self, bodies: [usize; 2], pivot: Vec3, kind: JointKind) {
        let anchors = bodies.map(|body| pivot - self.bodies[body].position);
        self.joints.push(Joint { bodies, anchors, kind });
    }
}
