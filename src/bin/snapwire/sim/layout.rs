//! What a scene is made of, as plain data. A 2D scene lies in the xy plane with y up; in 3D z is up.

use glam::{Quat, Vec3};
use serde::Serialize;

/// Everything that each peer loads before a run.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub planar: bool,
    pub scenery: Vec<Block>,
    pub bodies: Vec<BodySpec>,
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

    /// Adds an awake body, named after its index.
    pub fn add_body(&mut self, shape: Shape, position: Vec3, material: Material) -> &mut BodySpec {
        let index = self.bodies.len();
        self.bodies.push(BodySpec { name: format!("b{index}"), shape, position, material, asleep: false });
        &mut self.bodies[index]
    }
}
