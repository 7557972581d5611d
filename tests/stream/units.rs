//! Worlds that are not measured in metres, or have another up axis or tick rate.

use std::collections::VecDeque;
use std::time::Duration;

use snapwire::{Config, D3, Profile, RigidBodyNetState, VelocityPrecision};

use crate::support::*;

#[test]
fn a_scale_changes_lengths_and_leaves_angles() {
    let step = VelocityPrecision::Step;
    assert_eq!(Profile::default().scaled(64.0), Profile::new(0.064, 0.001, step(0.64), step(0.01)));
    let stepless =
        |position| Profile::new(position, 0.01, VelocityPrecision::Half, VelocityPrecision::Omitted);
    assert_eq!(stepless(0.5).unwrap().scaled(4.0), stepless(2.0));
    assert_eq!(Config::json().scaled(100.0).unwrap().profile(), None);
}

#[test]
fn a_scale_that_cannot_be_represented_is_refused() {
    let refusal = |config: Config, scale| config.scaled(scale).unwrap_err().name;
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert_eq!(refusal(Config::json(), scale), "units_per_metre");
        assert_eq!(Profile::default().scaled(scale).unwrap_err().name, "units_per_metre");
    }
    assert_eq!(refusal(Config::default(), 1e-7), "position");
    assert_eq!(refusal(Config::default(), 5e11), "linear_velocity");
    assert_eq!(refusal(Config::json().with_tolerance(1e30, 0.1), 1e10), "tolerance distance");
}

#[test]
fn a_scaled_world_sends_the_same_updates() {
    in_every_format(|config| {
        let [metres, pixels] = [1.0, 128.0].map(|scale| {
            let mut pair = Pair::new(&config.clone().with_tolerance(0.02, 0.05).scaled(scale).unwrap());
            let entity = pair.sender.spawn("a").unwrap();
            pair.run(2.0, |pair| {
                let time = pair.seconds();
                let velocity = [4.0 * time * scale, 0.0, 0.0];
                pair.set(entity, standing(2.0 * time * time * scale).with_velocities(velocity, [0.0; 3]));
            });
            assert_eq!(pair.context("a").tuning.snap_distance(), 2.0 * scale);
            pair.updates_of("a")
        });
        assert!(metres.len() < 30 && metres == pixels);
    });
}

/// The world of a game: where up is, how often it steps, and how many of its units make a metre.
#[derive(Clone, Copy, Debug)]
struct Habits {
    up: [f32; 3],
    tick: Duration,
    scale: f32,
}

/// The bytes of an update of thrown bodies, once the sender has had time to learn their physics.
fn bytes_per_update(config: &Config, Habits { up, tick, scale }: Habits) -> f32 {
    let config = config.clone().scaled(scale).unwrap();
    let mut pair = Pair::new(&config);
    let (entities, across) = (pair.spawn_many(16), [up[1], up[2], up[0]]);
    let vector =
        |rise: f32, run: f32| std::array::from_fn(|axis| (rise * up[axis] + run * across[axis]) * scale);
    let mut replies = VecDeque::new();
    while pair.seconds() < 6.0 {
        if pair.seconds() < 4.0 {
            pair.sent.clear();
            pair.updates.clear();
        }
        let (now, seconds) = (pair.now, pair.seconds());
        let thrown = |number: usize| {
            let t = (seconds + 0.37 * number as f32) % 3.0;
            RigidBodyNetState::<D3>::new(vector(15.0 * t - 4.9 * t * t, 2.0 * t), [0.0, 0.0, 0.0, 1.0])
                .with_velocities(vector(15.0 - 9.8 * t, 2.0), [0.0; 3])
        };
        entities.iter().for_each(|&entity| pair.set(entity, thrown(entity.index())));
        pair.transmit().iter().for_each(|packet| _ = pair.deliver(packet));
        for replica in pair.receiver.entities() {
            assert_alike(&thrown(replica.name().parse().unwrap()).into(), replica.state(), config.profile());
        }
        pair.now = now + tick;
        // Baselines are about as old at every rate.
        replies.push_back((now + ms(100), pair.replies()));
        while let Some((_, due)) = replies.pop_front_if(|(at, _)| *at <= pair.now) {
            pair.deliver_replies(&due);
        }
    }
    pair.bytes_sent() as f32 / pair.updates.len() as f32
}

#[test]
fn any_up_axis_tick_rate_and_unit_is_as_exact_and_about_as_small() {
    in_both_versions(|config| {
        let usual = Habits { up: [0.0, 1.0, 0.0], tick: TICK, scale: 1.0 };
        let usual_bytes = bytes_per_update(&config, usual);
        let ups = [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]].map(|up| Habits { up, ..usual });
        let ticks = [8, 50].map(|millis| Habits { tick: ms(millis), ..usual });
        let scales = [0.01, 100.0].map(|scale| Habits { scale, ..usual });
        for habits in ups.into_iter().chain(ticks).chain(scales) {
            let bytes = bytes_per_update(&config, habits);
            println!("{habits:?}: {bytes:.2} bytes against {usual_bytes:.2}");
            assert!(bytes < 1.25 * usual_bytes);
        }
    });
}

#[cfg(feature = "rapier2d")]
#[test]
fn a_fast_ball_in_a_world_of_pixels_is_followed() {
    in_both_versions(|config| {
        use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, Vector};
        use snapwire::D2;
        use snapwire::correct::{History, HistorySettings, capture_rigid_body};

        const PIXELS: f32 = 100.0;
        let [(mut owner, ball), (mut replica, copy)] = [(); 2].map(|()| {
            let mut world = PhysicsWorld::new();
            world.gravity = Vector::NEG_Y * 9.81 * PIXELS;
            world.integration_parameters.dt = TICK.as_secs_f32();
            world.integration_parameters.length_unit = PIXELS;
            world.insert_collider(ColliderBuilder::cuboid(1e5, 50.0).translation(Vector::NEG_Y * 75.0), None);
            let (ball, _) = world.insert(RigidBodyBuilder::dynamic(), ColliderBuilder::ball(25.0));
            (world, ball)
        });
        let config = config.clone().with_send_rate(20.0).scaled(PIXELS).unwrap();
        let settings = HistorySettings::default().scaled(PIXELS).unwrap();
        let mut history = History::<D2>::new(replica.gravity.into()).with_settings(settings);
        let mut pair = Pair::over(&config, &network(50, 0, 0.0), 1);
        let (entity, mut worst) = (pair.sender.spawn("a").unwrap(), 0f32);
        for tick in 0..300 {
            if tick == 100 {
                owner.bodies[ball].set_linvel(Vector::new(1500.0, 800.0), true);
            }
            pair.set(entity, capture_rigid_body(&owner.bodies[ball]));
            pair.step();
            owner.step();
            replica.step();
            for (entity, context) in pair.receiver.tick(pair.now, TICK) {
                history.correct(&mut replica.bodies[copy], &entity.body().unwrap(), &context);
            }
            if tick > 130 {
                assert!(replica.bodies[copy].linvel().length() > 800.0);
                worst =
                    worst.max(replica.bodies[copy].translation().distance(owner.bodies[ball].translation()));
            }
        }
        println!("the replica is at most {worst} px off");
        assert!(worst < 0.1 * PIXELS);
    });
}
