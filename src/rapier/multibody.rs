//! Fits a multibody's joints to the poses and velocities that were written to its links.
//!
//! Rapier derives the links from the joints at every step, so a write to a link's body alone is lost.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec3};

use super::engine::dynamics::{
    Multibody, MultibodyJoint, MultibodyLink, RigidBody, RigidBodyHandle, RigidBodySet,
};
use super::engine::math::{DIM, Pose, Rotation, SPATIAL_DIM, Vector};
use super::engine::na::{DMatrix, DVector};
use super::{Space, rotation_from_engine, rotation_to_engine};
use crate::correct::Body;
use crate::state::math::{
    lift_angular, lift_rotation, lift_vector, lower_angular, lower_rotation, lower_vector,
};

const MAX_STEPS: usize = 8;
/// How often a step that makes the fit worse is halved.
const MAX_HALVINGS: usize = 4;
/// Keeps a joint where it is if the weighted links say nothing about it.
const DAMPING: f64 = 1e-6;
/// The fit ends when the links are this close, as a share of their size.
const CLOSE_ENOUGH: f64 = 1e-5;
/// It also ends when a step leaves more than this share of the error.
const STAGNATION: f64 = 0.999;

/// Sets the joints to the weighted least-squares fit of the links' bodies, and moves the bodies to match.
///
/// A link is left out of the fit if its weight is not positive or its state is not finite. A root that is not
/// dynamic is not written to, and Rapier takes the other links' velocities as if it stood still. A multibody
/// that Rapier could not step is left alone. No body is woken.
pub(super) fn fit_joints(
    bodies: &mut RigidBodySet,
    multibody: &mut Multibody,
    weight: impl Fn(RigidBodyHandle) -> f32,
) {
    if multibody.num_links() == 0 || !multibody.links().all(|link| is_supported(bodies, link)) {
        return;
    }
    let handles = multibody.links().map(MultibodyLink::rigid_body_handle);
    let targets: Vec<_> = handles.map(|handle| Target::new(&bodies[handle], weight(handle))).collect();
    let root = &mut bodies[multibody.root().rigid_body_handle()];
    let is_floating = root.is_dynamic();
    if is_floating {
        root.set_position(unit_pose(root.position()).unwrap_or(*multibody.root().local_to_world()), false);
    }
    multibody.forward_kinematics(bodies, true);

    let mut fit = Fit { size: link_size(bodies, multibody), bodies, multibody, targets, is_floating };
    fit.fit_poses();
    let velocities = fit.fit_velocities();
    for (link, velocity) in multibody.links().zip(velocities).skip(usize::from(!is_floating)) {
        let body = &mut bodies[link.rigid_body_handle()];
        if let Some(pose) = unit_pose(link.local_to_world()) {
            body.set_position(pose, false);
        }
        let velocity = if velocity.is_finite() { velocity } else { Twist::default() };
        body.set_linear_velocity(lower_vector::<Space>(velocity.linear));
        body.set_angular_velocity(lower_angular::<Space>(velocity.angular));
    }
}

/// Rapier forgets where a kinematic root was told to go, so this puts it there now, and its links with it.
pub(super) fn move_kinematic_root(bodies: &mut RigidBodySet, multibody: &Multibody) {
    let root = multibody.link(0).and_then(|root| bodies.get(root.rigid_body_handle()));
    let Some(root) = root.filter(|root| root.is_kinematic() && root.next_position() != root.position())
    else {
        return;
    };
    let way = *root.next_position() * root.position().inverse();
    for link in multibody.links() {
        if let Some(body) = bodies.get_mut(link.rigid_body_handle())
            && let Some(pose) = unit_pose(&(way * *body.position()))
        {
            body.set_position(pose, false);
        }
    }
}

/// Rapier panics on a link that is not dynamic, and on a joint that turns about exactly two axes.
fn is_supported(bodies: &RigidBodySet, link: &MultibodyLink) -> bool {
    bodies.get(link.rigid_body_handle()).is_some_and(|body| {
        let can_be_placed = body.is_dynamic() || link.is_root() && unit_pose(body.position()).is_some();
        can_be_placed && free_turns(link.joint()) != 2
    })
}

/// The length that makes an angle comparable with a distance, whatever the world's units.
fn link_size(bodies: &RigidBodySet, multibody: &Multibody) -> f32 {
    let arm = |link: &MultibodyLink, anchor: &Pose| {
        anchor.translation.distance(bodies[link.rigid_body_handle()].local_center_of_mass())
    };
    let spans = multibody.links().filter_map(|link| {
        let (parent, joint) = (multibody.link(link.parent_id()?)?, &link.joint().data);
        Some(arm(parent, &joint.local_frame1) + arm(link, &joint.local_frame2))
    });
    let mean = spans.sum::<f32>() / (2 * (multibody.num_links() - 1)) as f32;
    if mean.is_normal() { mean } else { 1.0 }
}

/// What was written to a link's body.
struct Target {
    pose: Pose,
    velocity: Twist,
    local_centre: Vector,
    weight: f64,
}

impl Target {
    fn new(body: &RigidBody, weight: f32) -> Self {
        let velocity = Twist {
            linear: lift_vector::<Space>(body.linear_velocity()),
            angular: lift_angular::<Space>(body.angular_velocity()),
        };
        let pose = unit_pose(body.position());
        let counts = pose.is_some() && velocity.is_finite() && weight > 0.0 && body.is_dynamic();
        Self {
            pose: pose.unwrap_or(Pose::IDENTITY),
            velocity,
            local_centre: body.local_center_of_mass(),
            weight: if counts { weight.min(f32::MAX).into() } else { 0.0 },
        }
    }
}

struct Fit<'a> {
    bodies: &'a RigidBodySet,
    multibody: &'a mut Multibody,
    targets: Vec<Target>,
    size: f32,
    /// Whether the root is dynamic, and so has the first coordinates.
    is_floating: bool,
}

impl Fit<'_> {
    fn fit_poses(&mut self) {
        let start = self.joints();
        self.guess();
        let mut error = self.pose_error();
        if !error.is_finite() {
            return self.restore(&start);
        }
        let total_weight: f64 = self.targets.iter().map(|target| target.weight).sum();
        for _ in 0..MAX_STEPS {
            if error <= total_weight * (CLOSE_ENOUGH * f64::from(self.size)).powi(2) {
                return;
            }
            match self.descend(error) {
                Some(smaller) if smaller < error * STAGNATION => error = smaller,
                _ => return,
            }
        }
    }

    /// Reads each joint off the two links that it joins. That is exact for consistent targets however far
    /// away they are, where Gauss-Newton steps alone could end in a local minimum.
    fn guess(&mut self) {
        let is_known = |link: usize| self.targets[link].weight > 0.0 || link == 0 && !self.is_floating;
        for link in self.multibody.links_mut() {
            let target = &self.targets[link.link_id()];
            match link.parent_id() {
                None if self.is_floating => {
                    // In 2D, Rapier does not update the root's angle coordinate from its body.
                    let pose = *link.local_to_world();
                    set_joint(&mut link.joint, pose);
                }
                Some(parent) if target.weight > 0.0 && is_known(parent) => {
                    set_joint(&mut link.joint, self.targets[parent].pose.inverse() * target.pose);
                }
                _ => {}
            }
        }
        self.multibody.forward_kinematics(self.bodies, false);

        // The link that counts most decides where the whole multibody is.
        let links = self.multibody.links().zip(&self.targets);
        let heaviest = links.reduce(|best, next| if next.1.weight > best.1.weight { next } else { best });
        if let Some((link, target)) = heaviest.filter(|(link, _)| self.is_floating && !link.is_root()) {
            let root = link.local_to_world().inverse() * *self.multibody.root().local_to_world();
            set_joint(&mut self.multibody.root_mut().joint, target.pose * root);
            self.multibody.forward_kinematics(self.bodies, false);
        }
    }

    /// Takes one Gauss-Newton step and returns the new error, unless no step reduces it.
    fn descend(&mut self, error: f64) -> Option<f64> {
        // A displacement turns the root about its origin.
        let jacobian = self.jacobian(self.multibody.root().local_to_world().translation);
        let mut step = self.solve(&jacobian, &self.pose_residuals())?;
        let before = self.joints();
        for _ in 0..=MAX_HALVINGS {
            self.multibody.apply_displacements(&step);
            self.multibody.forward_kinematics(self.bodies, false);
            let new_error = self.pose_error();
            if new_error < error {
                return Some(new_error);
            }
            self.restore(&before);
            step.iter_mut().for_each(|part| *part *= 0.5);
        }
        None
    }

    /// Returns the velocity that each link then has.
    fn fit_velocities(&mut self) -> Vec<Twist> {
        // The root's linear velocity is that of its centre of mass.
        let jacobian = self.jacobian(*self.multibody.root().local_to_world() * self.targets[0].local_centre);
        // The second pass removes the bias of the damping.
        for _ in 0..2 {
            let links = self.targets.iter().zip(self.velocities(&jacobian));
            let residuals: Vec<_> = links.map(|(target, velocity)| target.velocity.minus(velocity)).collect();
            let Some(step) = self.solve(&jacobian, &residuals) else { break };
            for (velocity, change) in self.multibody.generalized_velocity_mut().iter_mut().zip(step) {
                if (*velocity + change).is_finite() {
                    *velocity += change;
                }
            }
        }
        self.velocities(&jacobian)
    }

    fn velocities(&self, jacobian: &DMatrix<f64>) -> Vec<Twist> {
        let stacked = jacobian * self.multibody.generalized_velocity().map(f64::from);
        stacked.as_slice().chunks(SPATIAL_DIM).map(|rows| Twist::from_rows(|row| rows[row] as f32)).collect()
    }

    fn pose_residuals(&self) -> Vec<Twist> {
        let residual = |(link, target): (&MultibodyLink, &Target)| Twist {
            linear: lift(target.pose * target.local_centre - *link.local_to_world() * target.local_centre),
            angular: turn_between(&link.local_to_world().rotation, &target.pose.rotation),
        };
        self.multibody.links().zip(&self.targets).map(residual).collect()
    }

    fn pose_error(&self) -> f64 {
        self.weigh(&self.pose_residuals()).norm_squared()
    }

    /// How the links' centres of mass move with each coordinate, if the root turns about `pivot`.
    fn jacobian(&self, pivot: Vector) -> DMatrix<f64> {
        let mut stacked = DMatrix::zeros(SPATIAL_DIM * self.targets.len(), self.multibody.ndofs());
        for (index, (link, target)) in self.multibody.links().zip(&self.targets).enumerate() {
            let mut rows = stacked.rows_mut(SPATIAL_DIM * index, SPATIAL_DIM);
            for (cell, value) in rows.iter_mut().zip(self.multibody.body_jacobian(index).iter()) {
                *cell = f64::from(*value);
            }
            // Rapier's own columns have another pivot, which is stale once a multibody has been split.
            let arm = lift(*link.local_to_world() * target.local_centre - pivot);
            for column in (DIM..SPATIAL_DIM).filter(|_| self.is_floating) {
                let swing = Vec3::AXES[turn_axis(column)].cross(arm);
                (0..DIM).for_each(|row| rows[(row, column)] = swing[row].into());
            }
        }
        stacked
    }

    /// The change of the coordinates that best removes the residuals.
    fn solve(&self, jacobian: &DMatrix<f64>, residuals: &[Twist]) -> Option<Vec<f32>> {
        let mut weighted = jacobian.clone();
        for (row, mut cells) in weighted.row_iter_mut().enumerate() {
            cells *= self.row_scale(row);
        }
        let mut normal = weighted.tr_mul(&weighted);
        for index in 0..normal.nrows() {
            let diagonal = &mut normal[(index, index)];
            *diagonal = if *diagonal > 0.0 { *diagonal * (1.0 + DAMPING) } else { 1.0 };
        }
        let step = normal.cholesky()?.solve(&weighted.tr_mul(&self.weigh(residuals)));
        let step: Vec<_> = step.iter().map(|&part| part as f32).collect();
        step.iter().all(|part| part.is_finite()).then_some(step)
    }

    fn weigh(&self, residuals: &[Twist]) -> DVector<f64> {
        DVector::from_fn(SPATIAL_DIM * residuals.len(), |row, _| match self.row_scale(row) {
            // The residual of a link that is left out need not be finite.
            0.0 => 0.0,
            scale => scale * f64::from(residuals[row / SPATIAL_DIM].row(row % SPATIAL_DIM)),
        })
    }

    fn row_scale(&self, row: usize) -> f64 {
        let length = if row % SPATIAL_DIM < DIM { 1.0 } else { self.size };
        self.targets[row / SPATIAL_DIM].weight.sqrt() * f64::from(length)
    }

    fn joints(&self) -> Vec<MultibodyJoint> {
        self.multibody.links().map(|link| link.joint).collect()
    }

    fn restore(&mut self, joints: &[MultibodyJoint]) {
        self.multibody.links_mut().zip(joints).for_each(|(link, joint)| link.joint = *joint);
        self.multibody.forward_kinematics(self.bodies, false);
    }
}

/// Moves a joint as near as it can get to a pose of its link relative to the parent.
fn set_joint(joint: &mut MultibodyJoint, relative: Pose) {
    let wanted = joint.data.local_frame1.inverse() * relative * joint.data.local_frame2;
    let displacement = |row| match row {
        _ if row < DIM => wanted.translation[row] - joint.coords()[row],
        _ if free_turns(joint) == 1 => hinge_turn(joint, row, quaternion(&wanted.rotation)),
        _ => turn_between(&joint.joint_rot(), &wanted.rotation)[turn_axis(row)],
    };
    let displacement: Vec<_> = free_rows(joint).map(displacement).collect();
    joint.apply_displacement(&displacement);
}

/// The shorter turn of a hinge to a rotation, or the longer one if that suits its limits better.
fn hinge_turn(joint: &MultibodyJoint, row: usize, wanted: Quat) -> f32 {
    let (now, angle) = (joint.coords()[row], 2.0 * wanted.xyz()[turn_axis(row)].atan2(wanted.w));
    let shorter = (angle - now + PI).rem_euclid(TAU) - PI;
    if joint.data.limit_axes.bits() & (1 << row) == 0 {
        return shorter;
    }
    let limits = &joint.data.limits[row];
    let excess = |turn: f32| (limits.min - now - turn).max(now + turn - limits.max).max(0.0);
    let longer = shorter - TAU.copysign(shorter);
    if excess(longer) < excess(shorter) { longer } else { shorter }
}

fn free_rows(joint: &MultibodyJoint) -> impl Iterator<Item = usize> {
    (0..SPATIAL_DIM).filter(|row| joint.data.locked_axes.bits() & (1 << row) == 0)
}

fn free_turns(joint: &MultibodyJoint) -> usize {
    free_rows(joint).filter(|&row| row >= DIM).count()
}

/// A velocity or a small displacement. Rapier stacks its parts as rows, the linear ones first.
#[derive(Clone, Copy, Default)]
struct Twist {
    linear: Vec3,
    angular: Vec3,
}

impl Twist {
    fn from_rows(value: impl Fn(usize) -> f32) -> Self {
        let mut twist = Self::default();
        (0..DIM).for_each(|row| twist.linear[row] = value(row));
        (DIM..SPATIAL_DIM).for_each(|row| twist.angular[turn_axis(row)] = value(row));
        twist
    }

    fn row(self, row: usize) -> f32 {
        if row < DIM { self.linear[row] } else { self.angular[turn_axis(row)] }
    }

    fn minus(self, other: Self) -> Self {
        Self { linear: self.linear - other.linear, angular: self.angular - other.angular }
    }

    fn is_finite(self) -> bool {
        self.linear.is_finite() && self.angular.is_finite()
    }
}

/// The axis that an angular row turns about, which is z in 2D.
fn turn_axis(row: usize) -> usize {
    row + 3 - SPATIAL_DIM
}

/// The shorter turn between two rotations, as an axis times an angle.
fn turn_between(from: &Rotation, to: &Rotation) -> Vec3 {
    let turn = quaternion(to) * quaternion(from).conjugate();
    turn.xyz().normalize_or_zero() * (2.0 * turn.xyz().length().atan2(turn.w.abs())).copysign(turn.w)
}

/// The pose with its rotation normalised, unless it is no pose at all.
fn unit_pose(pose: &Pose) -> Option<Pose> {
    let rotation = quaternion(&pose.rotation);
    (pose.translation.is_finite() && rotation.length_squared().is_normal()).then(|| {
        Pose::from_parts(pose.translation, rotation_to_engine(lower_rotation::<Space>(rotation.normalize())))
    })
}

fn quaternion(rotation: &Rotation) -> Quat {
    lift_rotation::<Space>(rotation_from_engine(rotation))
}

fn lift(vector: Vector) -> Vec3 {
    lift_vector::<Space>(vector.into())
}

#[cfg(test)]
mod tests {
    use super::super::engine::prelude::{
        ColliderBuilder, GenericJointBuilder, JointAxesMask, JointAxis, MultibodyJointHandle, PhysicsWorld,
        RigidBodyBuilder, RigidBodyType,
    };
    use super::*;

    const ALL: u8 = (1 << SPATIAL_DIM) - 1;
    const LINEAR: u8 = (1 << DIM) - 1;
    const HINGE: u8 = ALL & !(1 << DIM);
    /// The locked axes of a revolute, a prismatic, a spherical, a fixed and another revolute joint.
    const EVERY_JOINT: [u8; 5] = [HINGE, ALL & !1, LINEAR, ALL, HINGE];
    const ROOTS: [RigidBodyType; 3] =
        [RigidBodyType::Dynamic, RigidBodyType::KinematicPositionBased, RigidBodyType::Fixed];

    struct Chain {
        world: PhysicsWorld,
        links: Vec<RigidBodyHandle>,
        joints: Vec<MultibodyJointHandle>,
    }

    fn vector(x: f32, y: f32, z: f32) -> Vector {
        lower_vector::<Space>(Vec3::new(x, y, z)).into()
    }

    fn random_pose(random: &mut fastrand::Rng, reach: f32) -> Pose {
        let [x, y, z, a, b, c, w] = [(); 7].map(|()| 2.0 * random.f32() - 1.0);
        let rotation = lower_rotation::<Space>(Quat::from_xyzw(a, b, c, w).normalize());
        Pose::from_parts(vector(x, y, z) * reach, rotation_to_engine(rotation))
    }

    impl Chain {
        /// Every centre of mass is off its body's origin.
        fn new(root: RigidBodyType, locks: &[u8]) -> Self {
            let mut chain = Self { world: PhysicsWorld::new(), links: Vec::new(), joints: Vec::new() };
            for index in 0..=locks.len() {
                let kind = if index == 0 { root } else { RigidBodyType::Dynamic };
                let ball = ColliderBuilder::ball(0.2).translation(vector(0.1, 0.2, -0.1)).sensor(true);
                chain.links.push(chain.world.insert(RigidBodyBuilder::new(kind), ball).0);
            }
            let mut random = fastrand::Rng::with_seed(1);
            for (pair, &locked) in chain.links.windows(2).zip(locks) {
                let joint = GenericJointBuilder::new(JointAxesMask::from_bits_truncate(locked))
                    .local_frame1(random_pose(&mut random, 0.6))
                    .local_frame2(random_pose(&mut random, 0.6));
                chain.joints.extend(chain.world.multibody_joints.insert(pair[0], pair[1], joint, true));
            }
            chain
        }

        fn parts(&mut self) -> (&mut RigidBodySet, &mut Multibody) {
            let joint = *self.joints.last().unwrap();
            (&mut self.world.bodies, self.world.multibody_joints.get_mut(joint).unwrap().0)
        }

        fn body(&mut self, index: usize) -> &mut RigidBody {
            &mut self.world.bodies[self.links[index]]
        }

        /// Puts the chain anywhere, in any shape and motion, and lets Rapier work out the links.
        fn scramble(&mut self, seed: u64) {
            let mut random = fastrand::Rng::with_seed(seed);
            let (bodies, multibody) = self.parts();
            bodies[multibody.root().rigid_body_handle()].set_position(random_pose(&mut random, 40.0), true);
            multibody.forward_kinematics(bodies, true);
            let mut any = || PI * (2.0 * random.f32() - 1.0);
            multibody.apply_displacements(&(0..multibody.ndofs()).map(|_| any()).collect::<Vec<_>>());
            multibody.generalized_velocity_mut().iter_mut().for_each(|velocity| *velocity = any());
            multibody.forward_kinematics(bodies, false);
            multibody.update_rigid_bodies(bodies, true);
            // Over a longer step, the links' velocities would lag behind their poses.
            self.world.integration_parameters.dt = 1e-5;
            self.world.step();
            self.world.integration_parameters.dt = 1.0 / 60.0;
        }

        fn copy_bodies(&mut self, owner: &Self) {
            for &link in &self.links {
                let (body, wanted) = (&mut self.world.bodies[link], &owner.world.bodies[link]);
                body.set_position(*wanted.position(), true);
                body.set_vels(*wanted.vels(), true);
            }
        }

        fn fit(&mut self, weights: impl Fn(usize) -> f32) {
            let links = self.links.clone();
            let (bodies, multibody) = self.parts();
            fit_joints(bodies, multibody, |body| weights(links.iter().position(|&it| it == body).unwrap()));
        }

        fn assert_matches(&self, owner: &Self, within: f32) {
            for &link in &self.links {
                let [a, b] = [self, owner].map(|chain| Target::new(&chain.world.bodies[link], 1.0));
                let velocity = a.velocity.minus(b.velocity);
                let errors = [
                    a.pose.translation.distance(b.pose.translation),
                    turn_between(&a.pose.rotation, &b.pose.rotation).length(),
                    velocity.linear.length() / 10.0,
                    velocity.angular.length() / 10.0,
                ];
                assert!(errors.iter().all(|&error| error < within), "{link:?}: {errors:?}");
            }
        }
    }

    #[test]
    fn consistent_links_are_matched_exactly_and_then_move_as_their_owner_does() {
        for (root, seed) in ROOTS.into_iter().flat_map(|root| (0..20).map(move |seed| (root, seed))) {
            let [mut owner, mut replica] = [(); 2].map(|()| Chain::new(root, &EVERY_JOINT));
            owner.scramble(seed);
            // The other half of the replicas have never been stepped.
            if seed % 2 == 0 {
                replica.scramble(seed + 100);
            }
            replica.copy_bodies(&owner);
            replica.fit(|index| 1.0 + (index as u64 * seed % 3) as f32);
            replica.assert_matches(&owner, 1e-3);
            for _ in 0..3 {
                owner.world.step();
                replica.world.step();
            }
            replica.assert_matches(&owner, 5e-3);
        }
    }

    #[test]
    fn a_part_that_was_cut_off_is_matched_too() {
        let [mut owner, mut replica] = [1, 2].map(|seed| {
            let mut chain = Chain::new(RigidBodyType::Dynamic, &EVERY_JOINT);
            chain.world.step();
            chain.world.multibody_joints.remove(chain.joints[0], true);
            chain.links.remove(0);
            chain.scramble(seed);
            chain
        });
        replica.copy_bodies(&owner);
        replica.fit(|_| 1.0);
        replica.assert_matches(&owner, 1e-3);
        owner.world.step();
        replica.world.step();
        replica.assert_matches(&owner, 5e-3);
    }

    #[test]
    fn links_that_disagree_meet_by_their_weights() {
        let mut chain = Chain::new(RigidBodyType::Dynamic, &[ALL]);
        chain.fit(|index| [1.0, 0.0][index]);
        let [first, second] = [0, 1].map(|index| chain.body(index).center_of_mass());
        let apart = (second - first).normalize();
        let moved = chain.body(1).translation() + apart * 0.4;
        chain.body(1).set_translation(moved, true);
        chain.body(1).set_linvel(apart * 4.0, true);
        chain.fit(|index| [3.0, 1.0][index]);
        assert!(chain.body(0).center_of_mass().distance(first + apart * 0.1) < 1e-3);
        assert!(chain.body(1).center_of_mass().distance(second + apart * 0.1) < 1e-3);
        assert!(chain.body(0).linvel().distance(apart) < 1e-3);
    }

    #[test]
    fn one_weighted_link_takes_the_others_along() {
        for seed in 0..10 {
            let mut chain = Chain::new(RigidBodyType::Dynamic, &EVERY_JOINT);
            chain.scramble(seed);
            let span = |chain: &mut Chain| chain.body(0).translation().distance(chain.body(5).translation());
            let (before, wanted) = (span(&mut chain), random_pose(&mut fastrand::Rng::with_seed(seed), 90.0));
            chain.body(3).set_position(wanted, true);
            chain.fit(|index| f32::from(index == 3));
            assert!(chain.body(3).translation().distance(wanted.translation) < 1e-3);
            assert!((span(&mut chain) - before).abs() < 1e-3);
        }
    }

    #[test]
    fn an_arm_reaches_for_its_tip() {
        let [mut owner, mut replica] = [(); 2].map(|()| Chain::new(RigidBodyType::Fixed, &EVERY_JOINT));
        owner.scramble(3);
        replica.scramble(3);
        (0..6).for_each(|_| owner.world.step());
        let wanted = *owner.body(5).position();
        assert!(replica.body(5).translation().distance(wanted.translation) > 0.05);
        replica.body(5).set_position(wanted, true);
        replica.fit(|index| f32::from(index == 5));
        assert!(replica.body(5).translation().distance(wanted.translation) < 1e-3);
    }

    #[test]
    fn a_kinematic_root_keeps_its_target() {
        let mut chain = Chain::new(RigidBodyType::KinematicPositionBased, &EVERY_JOINT);
        chain.scramble(1);
        let (pose, target) = (*chain.body(0).position(), Pose::from_translation(vector(1.0, 2.0, 3.0)));
        chain.body(0).set_next_kinematic_position(target);
        chain.fit(|_| 1.0);
        assert!(*chain.body(0).position() == pose && *chain.body(0).next_position() == target);
    }

    #[test]
    fn a_limited_hinge_goes_the_long_way_round() {
        let joint = GenericJointBuilder::new(JointAxesMask::from_bits_truncate(HINGE));
        let mut joint = MultibodyJoint::new(joint.limits(JointAxis::AngX, [-2.5, 2.5]).build(), false);
        let mut wanted = joint;
        joint.apply_displacement(&[-2.0]);
        wanted.apply_displacement(&[2.0]);
        set_joint(&mut joint, wanted.body_to_parent());
        assert!((joint.coords()[DIM] - 2.0).abs() < 1e-4);
    }

    #[test]
    fn nothing_that_is_written_makes_a_nan() {
        for bad in [f32::NAN, f32::INFINITY, f32::MAX, -1e30, 0.0] {
            for (index, part) in (0..6).flat_map(|index| (0..3).map(move |part| (index, part))) {
                let mut chain = Chain::new(RigidBodyType::Dynamic, &EVERY_JOINT);
                match part {
                    0 => chain.body(index).set_translation(Vector::splat(bad), true),
                    1 => chain.body(index).set_linvel(Vector::splat(bad), true),
                    _ => {}
                }
                chain.fit(|link| if part == 2 && link >= index { bad } else { 1.0 });
                for link in 0..6 {
                    assert!(Target::new(chain.body(link), 1.0).weight > 0.0, "{bad} in {part} of {index}");
                }
                assert!(chain.parts().1.generalized_velocity().iter().all(|velocity| velocity.is_finite()));
            }
        }
    }

    #[test]
    fn odd_multibodies_do_not_panic() {
        Chain::new(RigidBodyType::Fixed, &[ALL]).fit(|_| 1.0);
        Chain::new(RigidBodyType::Dynamic, &[LINEAR | 1 << DIM]).fit(|_| 1.0);
        let mut chain = Chain::new(RigidBodyType::Dynamic, &EVERY_JOINT);
        chain.body(2).set_body_type(RigidBodyType::KinematicPositionBased, true);
        chain.fit(|_| 1.0);
        fit_joints(&mut RigidBodySet::new(), chain.parts().1, |_| 1.0);
        fit_joints(&mut RigidBodySet::new(), &mut Multibody::new(), |_| 1.0);
    }
}
