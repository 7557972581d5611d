//! Rapier derives a multibody's links from its joints, and panics if one is kinematic.

use super::engine::prelude::*;
use super::ragdoll::{PARTS, Ragdoll, bully};
use super::rig::{CORRECTORS, Corrector, JointSpec, Rig};
use super::vector;
use crate::network::DT;

const ROOTS: [RigidBodyType; 3] =
    [RigidBodyType::Dynamic, RigidBodyType::KinematicPositionBased, RigidBodyType::Fixed];

fn every_rig() -> impl Iterator<Item = (Corrector, RigidBodyType, Rig)> {
    CORRECTORS.into_iter().flat_map(|corrector| {
        ROOTS.map(|root| {
            let mut rig = Rig::new(corrector);
            Ragdoll { root, is_multibody: true }.add_to(&mut rig);
            (corrector, root, rig)
        })
    })
}

fn play(rig: &mut Rig, tick: u32) {
    bully(rig, tick);
    let torso = rig.owner_body("torso");
    if torso.is_kinematic() {
        // Rapier ignores a root's next position.
        torso.set_translation(torso.translation() + vector(DT, 0.0), true);
    }
    rig.tick();
}

#[test]
fn links_are_corrected_through_their_joints() {
    let mut failures = Vec::new();
    for (corrector, root, mut rig) in every_rig() {
        rig.run(20);
        let (mut gap, mut error, mut path) = (0.0f32, 0.0, Vec::new());
        for tick in 0..240 {
            play(&mut rig, tick);
            gap = gap.max(rig.joint_gap(1.0));
            path.push(PARTS.map(|part| rig.truth(part).translation));
            // Playback is compared with the moment that it shows.
            let late = if corrector == Corrector::Interpolation { 12 } else { 1 };
            let off = |truth: &[Vector; 10]| -> f32 {
                PARTS.iter().zip(truth).map(|(part, truth)| rig.place(part).distance(*truth)).sum()
            };
            error += path.iter().rev().take(late).map(off).fold(f32::MAX, f32::min) / 2400.0;
        }
        if gap > 0.01 || error > if corrector == Corrector::Blend { 0.3 } else { 0.08 } {
            failures.push(format!("{corrector:?}, {root:?}: gap {gap}, error {error}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn links_may_come_in_any_order_and_go_one_by_one() {
    for corrector in CORRECTORS {
        let mut rig = Rig::new(corrector);
        Ragdoll { root: RigidBodyType::Dynamic, is_multibody: true }.add_to(&mut rig);
        let set_relevant = |rig: &mut Rig, part: &str, is_relevant| {
            rig.network.sender.set_relevant(rig.network.peer, rig.owned[part].entity, is_relevant).unwrap();
        };
        PARTS.iter().for_each(|part| set_relevant(&mut rig, part, false));
        for part in PARTS.iter().rev() {
            set_relevant(&mut rig, part, true);
            rig.run(12);
        }
        rig.run(120);
        let error = PARTS.iter().map(|part| rig.error(part)).fold(0.0, f32::max);
        assert!(error < 0.15, "{corrector:?}: {error}");
        for part in PARTS {
            set_relevant(&mut rig, part, false);
            rig.run(15);
        }
        assert_eq!(rig.replica.bodies.len(), 0, "{corrector:?}");
    }
}

#[test]
fn a_bare_follower_never_makes_a_link_kinematic() {
    for (corrector, root, mut rig) in every_rig() {
        rig.by_hand = Some(corrector);
        // The ragdoll then lies or hangs through several more probes.
        for tick in 0..700 {
            if tick < 240 { play(&mut rig, tick) } else { rig.tick() }
        }
        for part in &PARTS[1..] {
            let link = rig.replica_body(part);
            assert!(link.is_dynamic() && link.translation().is_finite(), "{corrector:?}, {root:?}: {part}");
        }
    }
}

#[test]
fn sleepers_that_were_made_kinematic_may_be_joined_later() {
    let mut rig = Rig::new(Corrector::Interpolation);
    rig.spawn_crate("root", 0.0);
    rig.spawn_crate("link", 1.0);
    rig.run(400);
    assert!(rig.replica_body("link").is_kinematic());
    let joint = GenericJointBuilder::new(JointAxesMask::LIN_AXES).local_anchor1(vector(1.0, 0.0)).build();
    rig.join(JointSpec { names: ["root", "link"].map(str::to_owned), joint, is_multibody: true });
    rig.run(60);
    assert!(rig.replica_body("link").is_dynamic() && rig.error("link") < 0.025);
}

#[test]
fn a_bare_follower_leaves_the_links_of_a_disabled_multibody_dynamic() {
    for root in ROOTS {
        let mut rig = Rig::new(Corrector::Interpolation);
        rig.by_hand = Some(Corrector::Interpolation);
        Ragdoll { root, is_multibody: true }.add_to(&mut rig);
        rig.run(20);
        PARTS.iter().for_each(|part| rig.replica_body(part).set_enabled(false));
        (0..200).for_each(|tick| play(&mut rig, tick));
        assert!(PARTS[1..].iter().all(|part| rig.replica_body(part).is_dynamic()), "{root:?}");
    }
}
