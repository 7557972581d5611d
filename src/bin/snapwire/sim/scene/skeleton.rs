//! The bodies and joints of a ragdoll, 1.75 m tall. It stands facing +y with its arms spread.

use glam::Vec3;

use crate::sim::layout::{JointKind, Layout, Material, Shape};

pub const PARTS: usize = 10;
/// These are places among one ragdoll's bodies.
pub const TORSO: usize = 0;
/// The forearms and shins.
pub const LIMB_ENDS: [usize; 4] = [3, 5, 7, 9];

const FLESH: Material =
    Material { friction: 0.8, linear_damping: 0.1, angular_damping: 1.5, ..Material::PLAIN };

/// A box that hangs on an earlier part. Limbs are those of the +x side.
#[derive(Clone, Copy)]
struct Part {
    name: &'static str,
    centre: Vec3,
    half_size: [f32; 3],
    pivot: Vec3,
    joint: JointKind,
}

const HEAD: Part = Part {
    name: "head",
    centre: Vec3::new(0.0, 0.0, 1.63),
    half_size: [0.1, 0.11, 0.12],
    pivot: Vec3::new(0.0, 0.0, 1.5),
    joint: JointKind::Ball { swing: 0.6 },
};
const UPPER_ARM: Part = Part {
    name: "arm",
    centre: Vec3::new(0.36, 0.0, 1.4),
    half_size: [0.14, 0.06, 0.06],
    pivot: Vec3::new(0.21, 0.0, 1.4),
    joint: JointKind::Ball { swing: 1.3 },
};
const FOREARM: Part = Part {
    name: "forearm",
    centre: Vec3::new(0.69, 0.0, 1.4),
    half_size: [0.17, 0.055, 0.055],
    pivot: Vec3::new(0.51, 0.0, 1.4),
    joint: JointKind::Hinge { axis: Vec3::Z, limits: [0.0, 2.2] },
};
const THIGH: Part = Part {
    name: "thigh",
    centre: Vec3::new(0.11, 0.0, 0.67),
    half_size: [0.08, 0.08, 0.2],
    pivot: Vec3::new(0.11, 0.0, 0.89),
    joint: JointKind::Ball { swing: 1.0 },
};
const SHIN: Part = Part {
    name: "shin",
    centre: Vec3::new(0.11, 0.0, 0.22),
    half_size: [0.065, 0.065, 0.22],
    pivot: Vec3::new(0.11, 0.0, 0.455),
    joint: JointKind::Hinge { axis: Vec3::X, limits: [-2.2, 0.0] },
};

/// Adds a ragdoll whose feet are at `origin`.
pub fn add_ragdoll(layout: &mut Layout, name: &str, origin: Vec3) {
    let torso = layout.bodies.len();
    let trunk = Shape::Cuboid { half_size: [0.2, 0.11, 0.29] };
    layout.add_body(trunk, origin + Vec3::Z * 1.2, FLESH).name = format!("{name}-torso");
    let mut attach = |parent: usize, part: Part, side: &str| {
        let body = layout.bodies.len();
        let shape = Shape::Cuboid { half_size: part.half_size };
        layout.add_body(shape, origin + part.centre, FLESH).name = format!("{name}-{side}{}", part.name);
        layout.add_joint([parent, body], origin + part.pivot, part.joint);
        body
    };
    attach(torso, HEAD, "");
    for [upper, lower] in [[UPPER_ARM, FOREARM], [THIGH, SHIN]] {
        let right = attach(torso, upper, "right-");
        attach(right, lower, "right-");
        let left = attach(torso, upper.mirrored(), "left-");
        attach(left, lower.mirrored(), "left-");
    }
}

impl Part {
    /// The same part on the −x side.
    fn mirrored(self) -> Self {
        let flip = Vec3::new(-1.0, 1.0, 1.0);
        let joint = match self.joint {
            // A mirror also reverses the sense of a turn.
            JointKind::Hinge { axis, limits } => JointKind::Hinge { axis: -axis * flip, limits },
            ball => ball,
        };
        Self { centre: self.centre * flip, pivot: self.pivot * flip, joint, ..self }
    }
}
