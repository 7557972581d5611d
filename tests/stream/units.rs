//! Worlds that are not measured in metres.

use snapwire::{Config, Profile, VelocityPrecision};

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
    in_both_formats(|config| {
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

#[cfg(feature = "rapier2d")]
#[test]
fn a_fast_ball_in_a_world_of_pixels_is_followed() {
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
    let config = Config::default().with_send_rate(20.0).scaled(PIXELS).unwrap();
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
            worst = worst.max(replica.bodies[copy].translation().distance(owner.bodies[ball].translation()));
        }
    }
    println!("the replica is at most {worst} px off");
    assert!(worst < 0.1 * PIXELS);
}
