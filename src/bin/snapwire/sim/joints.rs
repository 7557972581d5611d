//! How far joints are drawn apart.

use serde::Serialize;

use super::layout::{Joint, Layout};
use super::metrics::{Distribution, Spread};
use super::motion::Pose;
use super::observe::{Seen, Truth};

/// Gathers the gaps of the joints that have a moving body on the owner.
#[derive(Default)]
pub struct JointMeter {
    drawn: Distribution,
    owner: Distribution,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct JointGaps {
    pub gap_m: Spread,
    /// The engine's own slack, at the same ticks.
    pub owner_gap_m: Spread,
}

impl JointMeter {
    pub fn observe(&mut self, layout: &Layout, truth: &[Option<Truth>], seen: &[Option<Seen>]) {
        for joint in &layout.joints {
            let [Some(first), Some(second)] = joint.bodies.map(|body| truth[body]) else { continue };
            let [Some(drawn_first), Some(drawn_second)] = joint.bodies.map(|body| seen[body]) else {
                continue;
            };
            if first.motion.is_moving() || second.motion.is_moving() {
                self.owner.add(gap(joint, first.motion.pose, second.motion.pose));
                self.drawn.add(gap(joint, drawn_first.motion.pose, drawn_second.motion.pose));
            }
        }
    }

    /// `None` for a scene without joints.
    pub fn figures(&self, layout: &Layout) -> Option<JointGaps> {
        let gaps = JointGaps { gap_m: self.drawn.spread(), owner_gap_m: self.owner.spread() };
        (!layout.joints.is_empty()).then_some(gaps)
    }
}

/// The distance between a joint's two anchors.
fn gap(joint: &Joint, first: Pose, second: Pose) -> f32 {
    first.to_world(joint.anchors[0]).distance(second.to_world(joint.anchors[1]))
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;
    use crate::sim::layout::{JointKind, Material, Shape};
    use crate::sim::motion::Motion;

    #[test]
    fn a_gap_comes_from_the_drawn_poses_not_from_their_common_error() {
        let mut layout = Layout::default();
        for x in [0.0, 2.0] {
            layout.add_body(Shape::cube(1.0), Vec3::X * x, Material::PLAIN);
        }
        layout.add_joint([0, 1], Vec3::X, JointKind::Ball { swing: 1.0 });
        let at = |x: f32, angle: f32| {
            let pose = Pose { position: Vec3::X * x, rotation: Quat::from_rotation_z(angle) };
            Motion { pose, velocity: Vec3::X, ..Motion::default() }
        };
        let truth = [at(0.0, 0.0), at(2.01, 0.0)].map(|motion| Some(Truth { motion, owner: 0 }));
        let seen = [at(5.0, 0.0), at(7.0, std::f32::consts::PI)];
        let mut meter = JointMeter::default();
        meter.observe(&layout, &truth, &seen.map(|motion| Some(Seen { motion, ..Seen::default() })));
        let gaps = meter.figures(&layout).unwrap();
        assert!((gaps.gap_m.mean.unwrap() - 2.0).abs() < 1e-5, "{gaps:?}");
        assert!((gaps.owner_gap_m.mean.unwrap() - 0.01).abs() < 1e-5, "{gaps:?}");
    }
}
