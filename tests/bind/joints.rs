//! Jointed bodies are drawn as one.

use snapwire::Payload;

use super::engine::prelude::*;
use super::ragdoll::{PARTS, Ragdoll, bully};
use super::rig::{CORRECTORS, JointSpec, Rig};
use super::{cuboid, spin, vector};
use crate::network::{DT, Network, config, delayed};

const RAGDOLL: Ragdoll = Ragdoll { root: RigidBodyType::Dynamic, is_multibody: false };

#[test]
fn a_ragdoll_is_drawn_together() {
    for corrector in CORRECTORS {
        let mut rig = Rig::over(Network::new(&config(), &delayed(50).with_loss(0.05), 1), corrector);
        RAGDOLL.add_to(&mut rig);
        rig.run(20);
        let (mut gap, mut error) = (0.0f32, 0.0);
        for tick in 0..300 {
            bully(&mut rig, tick);
            rig.tick();
            gap = gap.max(rig.joint_gap(1.0));
            error += PARTS.iter().map(|part| rig.error(part)).sum::<f32>() / 3000.0;
        }
        assert!(gap < 0.001 && error < 0.4, "{corrector:?}: a gap of {gap}, an error of {error}");
    }
}

#[test]
fn a_ragdoll_jumps_as_one_though_its_snapshots_come_apart() {
    let mut failures = Vec::new();
    for corrector in CORRECTORS {
        let mut split_ticks = 0;
        for (seed, distance) in (0..4).zip([1.0, 20.0].into_iter().cycle()) {
            let network = Network::new(&config().with_mtu(600), &delayed(50).with_loss(0.2), seed);
            let mut rig = Rig::over(network, corrector);
            RAGDOLL.add_to(&mut rig);
            rig.run(45);
            if seed >= 2 {
                rig.run_until(|rig| {
                    PARTS.iter().all(|part| rig.binding.outcome(rig.id(part).unwrap()).is_none())
                });
            }
            let start = PARTS.map(|part| rig.place(part));
            for part in PARTS {
                rig.teleport(part, vector(distance, 0.0));
                // With this much data, only a few parts fit in a packet.
                let data = Payload::from_bytes(vec![7; 150]).ok();
                rig.network.sender.set_data(rig.owned[part].entity, data).unwrap();
            }
            let (mut gap, mut last, mut apart) = (0.0f32, start, 0);
            for _ in 0..60 {
                rig.tick();
                let told = rig.network.receiver.entities().filter(|it| it.attributes().teleports > 0).count();
                split_ticks += u32::from(told % PARTS.len() != 0);
                gap = gap.max(rig.joint_gap(1.0)).max(rig.joint_gap(0.5));
                let places = PARTS.map(|part| rig.place(part));
                let jumped =
                    places.iter().zip(last).filter(|(now, last)| now.x - last.x > 0.5 * distance).count();
                apart += u32::from(jumped % PARTS.len() != 0);
                last = places;
            }
            let error = rig.error("torso");
            // Between steps, a limb that whirls cuts its corner by a few centimetres.
            if gap > 0.1 || apart > 0 || error > 0.2 {
                failures.push(format!(
                    "{corrector:?}, seed {seed}: gap {gap}, {apart} partial jumps, error {error}"
                ));
            }
        }
        assert!(split_ticks > 4, "{split_ticks}");
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_bar_stays_on_its_turning_handle() {
    for (corrector, delay) in CORRECTORS.into_iter().flat_map(|corrector| [(corrector, 50), (corrector, 100)])
    {
        let mut rig = Rig::over(Network::new(&config(), &delayed(delay), 1), corrector);
        let handle = RigidBodyBuilder::kinematic_position_based().translation(vector(0.0, 5.0));
        rig.spawn("handle", handle, ColliderBuilder::ball(0.1));
        rig.spawn("bar", RigidBodyBuilder::dynamic().translation(vector(1.2, 5.0)), cuboid(1.0, 0.05));
        let joint = FixedJointBuilder::new().local_anchor2(vector(-1.2, 0.0)).build().into();
        rig.join(JointSpec { names: ["handle", "bar"].map(str::to_owned), joint, is_multibody: false });
        let (mut off, mut turned) = (0.0f32, 0.0f32);
        for tick in 0..360 {
            let pose = Pose::new(vector(0.0, 5.0), spin(2.0 * DT * tick as f32));
            rig.owner_body("handle").set_next_kinematic_position(pose);
            rig.tick();
            if tick > 60 {
                let tip = rig.drawn("bar").unwrap() * vector(1.0, 0.0);
                off = off.max(tip.distance(rig.drawn("handle").unwrap() * vector(2.2, 0.0)));
                turned = turned.max(-tip.x);
            }
        }
        assert!(off < 0.05 && turned > 2.1, "{corrector:?} at {delay} ms: {off}, {turned}");
    }
}
