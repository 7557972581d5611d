//! Which of Rapier's contacts open a forecast's impact window, and for how long.

use rapier3d::prelude::*;
use snapwire::SettingError;
use snapwire::correct::{Forecast, ForecastSettings};

use crate::forecast_settings::{assert_near, floating};
use crate::rig::{GRAVITY, Rig, WEIGHTLESS, add_wall, bouncy_ball, dynamic_at, millis};

/// How long correction was held back, in seconds.
#[derive(Debug, Default, PartialEq)]
struct Window {
    pause: f32,
    ramp: f32,
}

fn watch(rig: &mut Rig) -> Window {
    let mut window = Window::default();
    for _ in 0..120 {
        rig.step();
        let forecast = rig.entities[0].follower.forecast().expect("a forecast");
        match forecast.diagnostics().map_or(1.0, |step| step.impact_weight) {
            0.0 => window.pause += rig.dt.as_secs_f32(),
            1.0 => {}
            _ => window.ramp += rig.dt.as_secs_f32(),
        }
    }
    window
}

/// A ball that meets a wall after about a second.
fn bounce(settings: ForecastSettings, velocity: Vector, latency: u64) -> Window {
    let forecast = Forecast::new(WEIGHTLESS).with_settings(settings);
    let body = dynamic_at([0.0, 0.0, 5.0]).linvel(velocity);
    let mut rig = Rig::new(WEIGHTLESS).with(body, bouncy_ball().friction(0.0), forecast.into());
    rig.latency = millis(latency);
    add_wall(&mut rig.owner, velocity.x + 0.33);
    add_wall(&mut rig.replica, velocity.x + 0.33);
    watch(&mut rig)
}

#[test]
fn a_contact_must_be_head_on_and_fast_enough() -> Result<(), SettingError> {
    // It closes at 4 m/s, which is 0.8 of its speed.
    let opens = |settings| bounce(settings, Vector::new(4.0, 3.0, 0.0), 49).pause > 0.0;
    let settings = ForecastSettings::default();
    assert!(opens(settings.with_impact_alignment(0.75)?));
    assert!(!opens(settings.with_impact_alignment(0.85)?));
    assert!(opens(settings.with_impact_speed(3.8)?));
    assert!(!opens(settings.with_impact_speed(4.2)?));

    assert!(bounce(settings.with_impact_alignment(1.0)?, Vector::X * 4.0, 49).pause > 0.0);
    let grazing = Vector::new(0.8, 4.0, 0.0);
    let settings = settings.with_impact_speed(0.5)?;
    assert!(bounce(settings.with_impact_alignment(0.0)?, grazing, 49).pause > 0.0);
    assert_eq!(bounce(settings, grazing, 49), Window::default());
    Ok(())
}

#[test]
fn the_pause_and_the_ramp_last_as_long_as_they_are_set_to() {
    for [pause, ramp] in [[100, 300], [300, 100]] {
        let settings = ForecastSettings::default()
            .with_impact_wait(millis(0))
            .with_impact_pause(millis(pause))
            .with_impact_ramp(millis(ramp));
        let window = bounce(settings, Vector::X * 4.0, 16);
        assert_near(window.pause, pause as f32 / 1000.0, 0.02);
        assert_near(window.ramp, ramp as f32 / 1000.0, 0.02);
    }
}

#[test]
fn the_pause_waits_for_a_slow_link_up_to_its_limit() {
    // The long ramp keeps the body from being pulled into the wall for a second impact.
    let settings = ForecastSettings::default().with_impact_ramp(millis(500));
    let pause = |wait| bounce(settings.with_impact_wait(millis(wait)), Vector::X * 4.0, 249).pause;
    assert_near(pause(600), 0.29, 0.04);
    assert_near(pause(120), 0.12, 0.02);
}

#[test]
fn a_spinning_paddle_is_an_impact() {
    for dominance in [0, 1] {
        let mut rig = floating(ForecastSettings::default(), RigidBodyBuilder::dynamic().can_sleep(false));
        // Its hub stands still, and it meets the cube at about 8 m/s.
        let paddle = RigidBodyBuilder::kinematic_velocity_based()
            .translation(Vector::new(-2.5, 0.0, 5.0))
            .rotation(Vector::Z * -1.0)
            .angvel(Vector::Z * 4.0)
            .dominance_group(dominance);
        for world in [&mut rig.owner, &mut rig.replica] {
            world.insert(paddle.clone(), ColliderBuilder::cuboid(2.5, 0.1, 0.5));
        }
        assert!(watch(&mut rig).pause > 0.0, "dominance {dominance}");
    }
}

#[test]
fn a_replica_that_swings_its_own_end_into_a_post_has_an_impact() {
    let opens = |spin: f32| {
        let body = dynamic_at([0.0, 0.0, 5.0]).angvel(Vector::Z * spin);
        let bar = ColliderBuilder::cuboid(2.5, 0.1, 0.1);
        let mut rig = Rig::new(WEIGHTLESS).with(body, bar, Forecast::new(WEIGHTLESS).into());
        for world in [&mut rig.owner, &mut rig.replica] {
            world.insert_collider(ColliderBuilder::ball(0.2).translation(Vector::new(0.0, 2.2, 5.0)), None);
        }
        watch(&mut rig).pause > 0.0
    };
    assert!(opens(3.0));
    assert!(!opens(1.0));
}

#[test]
fn a_ball_that_rolls_fast_has_no_impact() {
    let body = dynamic_at([0.0, 0.0, 0.3]).linvel(Vector::X * 12.0).angvel(Vector::Y * 40.0);
    let mut rig = Rig::new(GRAVITY).with(body, ColliderBuilder::ball(0.3), Forecast::new(GRAVITY).into());
    rig.run(1.0);
    assert_eq!(watch(&mut rig), Window::default());
}
