use rapier3d::prelude::*;
use snapwire::correct::CorrectionOutcome;
use snapwire::{D3, NetworkApplyContext};

use crate::rig::{GRAVITY, Rig, cube, dynamic_at, followers, millis, state_at, tick_of, world};
use crate::spy::Spy;

#[test]
fn writes_wake_bodies() {
    for (name, mut follower) in followers::<D3>(GRAVITY) {
        let mut world = world(GRAVITY);
        let handle = world.insert(dynamic_at([0.4, 0.0, 0.5]), cube()).0;
        let state = state_at([0.0, 0.0, 0.5]).with_asleep(true);
        let writes: Vec<usize> = (0..600)
            .map(|tick| {
                let mut ctx = NetworkApplyContext::new(millis(50) + tick_of(60) * tick, tick_of(60));
                ctx.since_received = Some(millis(10));
                let mut spy = Spy::new(&mut world.bodies[handle]);
                follower.correct(&mut spy, &state, &ctx);
                let writes = spy.writes;
                world.step();
                writes
            })
            .collect();
        assert_eq!(writes[90..].iter().sum::<usize>(), 0, "{name}");
        let body = &world.bodies[handle];
        assert!(body.is_sleeping() && body.translation().x.abs() <= 0.02, "{name}: {}", body.translation());
    }
}

#[test]
fn sleep_disagreement() {
    for (name, follower) in followers(GRAVITY) {
        let mut rig = Rig::new(GRAVITY).with(dynamic_at([0.0, 0.0, 0.5]), cube(), follower);
        rig.run(3.0);
        assert!(rig.owner_body().is_sleeping() && rig.replica_body().is_sleeping(), "{name}");

        rig.replica_body().set_linvel(Vector::X * 3.0, true);
        rig.replica_body().set_translation(Vector::new(0.3, 0.0, 0.5), true);
        rig.run(2.5);
        assert!(rig.replica_body().is_sleeping() && rig.error() <= 0.021, "{name}: {}", rig.error());

        rig.owner_body().set_linvel(Vector::Y * 5.0, true);
        rig.run(0.4);
        assert!(!rig.replica_body().is_sleeping() && rig.drawn().y > 0.3, "{name}: {}", rig.drawn());
        rig.run(3.0);
        assert!(rig.owner_body().is_sleeping() && rig.replica_body().is_sleeping(), "{name}");
        assert!(rig.error() <= 0.021, "{name}: {}", rig.error());
    }
}

#[test]
fn hidden_solver_state() {
    for (name, follower) in followers(GRAVITY) {
        // A stack that has warm contacts and running sleep timers, and one that sleeps.
        for seconds in [0.3, 2.0] {
            let add_box = |rig: Rig, level| rig.with(dynamic_at([0.0, 0.0, level]), cube(), follower.clone());
            let mut rig = [0.5, 1.5, 2.5, 3.5, 4.5].into_iter().fold(Rig::new(GRAVITY), add_box);
            rig.run(seconds);
            for entity in &mut rig.entities {
                let body = &mut rig.owner.bodies[entity.handle];
                body.set_translation(body.translation() + Vector::X * 5.0, true);
                entity.teleports += 1;
                entity.outcomes.clear();
            }
            rig.run(3.0);
            assert_eq!(rig.count(CorrectionOutcome::Snap), 5, "{name}");
            assert!(rig.replica.bodies.iter().all(|(_, body)| body.is_sleeping()), "{name}");
            assert!(rig.error() <= 0.021, "{name}: {}", rig.error());
        }
    }
}

#[test]
fn a_heap_falls_asleep() {
    for (name, follower) in followers(GRAVITY) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut rig = Rig::new(GRAVITY);
        rig.latency = millis(100);
        for index in 0..40 {
            let position = [random.f32() * 2.0, random.f32() * 2.0, 1.0 + index as f32 * 1.2];
            let body = dynamic_at(position).linear_damping(0.5).angular_damping(1.0);
            rig = rig.with(body, cube().friction(1.0), follower.clone());
        }
        rig.run(18.0);
        assert!(rig.owner.bodies.iter().all(|(_, body)| body.is_sleeping()));
        assert!(rig.replica.bodies.iter().all(|(_, body)| body.is_sleeping()), "{name}");
        assert!(rig.error() <= 0.021, "{name}: {}", rig.error());
    }
}
