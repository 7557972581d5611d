//! A ragdoll of ten bodies, for the tests of joints and multibodies.

use super::engine::prelude::*;
use super::rig::{JointSpec, Rig};
use super::{spin, vector};

pub const PARTS: [&str; 10] =
    ["torso", "head", "arm", "hand", "other-arm", "other-hand", "thigh", "shin", "other-thigh", "other-shin"];
const PARENTS: [usize; 10] = [0, 0, 0, 2, 0, 4, 0, 6, 0, 8];
const CENTRES: [[f32; 2]; 10] = [
    [0.0, 1.2],
    [0.0, 1.65],
    [0.4, 1.35],
    [0.8, 1.35],
    [-0.4, 1.35],
    [-0.8, 1.35],
    [0.2, 0.75],
    [0.2, 0.3],
    [-0.2, 0.75],
    [-0.2, 0.3],
];

pub struct Ragdoll {
    pub root: RigidBodyType,
    pub is_multibody: bool,
}

impl Ragdoll {
    pub fn add_to(&self, rig: &mut Rig) {
        let centre = |part: usize| vector(CENTRES[part][0], CENTRES[part][1] + 0.5);
        for (part, name) in PARTS.into_iter().enumerate() {
            let kind = if part == 0 { self.root } else { RigidBodyType::Dynamic };
            let body = RigidBodyBuilder::new(kind).translation(centre(part)).angular_damping(1.5);
            rig.spawn(name, body.additional_solver_iterations(4), super::cuboid(0.12, 0.12));
            // At Rapier's default, a ragdoll may twitch for ever.
            rig.owner_body(name).activation_mut().normalized_linear_threshold = 0.2;
        }
        for (part, &parent) in PARENTS.iter().enumerate().skip(1) {
            let half = (centre(part) - centre(parent)) / 2.0;
            let joint = GenericJointBuilder::new(JointAxesMask::LIN_AXES).contacts_enabled(false);
            rig.join(JointSpec {
                names: [parent, part].map(|end| PARTS[end].to_owned()),
                joint: joint.local_anchor1(half).local_anchor2(-half).build(),
                is_multibody: self.is_multibody,
            });
        }
    }
}

/// Pushes the owner's ragdoll about, in ways that its replica cannot foresee.
pub fn bully(rig: &mut Rig, tick: u32) {
    let limb = rig.owner_body(PARTS[[3, 7, 5, 1][(tick / 60 % 4) as usize]]);
    limb.reset_forces(true);
    limb.reset_torques(true);
    if tick % 60 < 12 {
        let side = if tick % 120 < 60 { 60.0 } else { -60.0 };
        let force = vector(side, 150.0) + Vector::splat(15.0);
        limb.add_force(force * limb.mass(), true);
        limb.add_torque(spin(0.2) * limb.mass(), true);
    }
}
