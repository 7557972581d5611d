use rapier3d::prelude::*;
use snapwire::correct::{
    CorrectionOutcome, CorrectionType, DeadzoneMode, ErrorBand, Follower, Forecast, ForecastHooks,
    ForecastSettings, GravityMode, StallHeuristic,
};
use snapwire::{D3, NetworkApplyContext};

use crate::rig::{
    GRAVITY, Rig, State, WEIGHTLESS, add_wall, bouncy_ball, cube, dynamic_at, millis, state_at, tick_of,
};

fn follower(gravity: [f32; 3], settings: ForecastSettings) -> Follower<D3> {
    Forecast::new(gravity).with_settings(settings).into()
}

fn forecast(rig: &mut Rig) -> &mut Forecast<D3> {
    rig.entities[0].follower.forecast_mut().expect("a forecast")
}

fn ctx() -> NetworkApplyContext {
    NetworkApplyContext::new(millis(100), tick_of(60))
}

/// A cube that floats at rest, and whose replica has just been moved by `offset` along x.
fn displaced(settings: ForecastSettings, hertz: u32, offset: f32) -> Rig {
    let body = dynamic_at([0.0, 0.0, 5.0]).can_sleep(false);
    let mut rig = Rig::new(WEIGHTLESS).with(body, cube(), follower(WEIGHTLESS, settings));
    rig.dt = tick_of(hertz);
    rig.run(0.5);
    rig.replica_body().set_translation(Vector::new(offset, 0.0, 5.0), true);
    rig.entities[0].outcomes.clear();
    rig
}

/// The seconds until a replica behind a thin wall snaps, checking that it then does so no more.
fn wedged(settings: ForecastSettings, hertz: u32, distance: f32) -> Option<f32> {
    let mut rig = displaced(settings, hertz, distance);
    let wall = ColliderBuilder::cuboid(0.05, 9.0, 9.0).translation(Vector::X * (distance - 0.55));
    rig.replica.insert_collider(wall, None);
    rig.run(3.0);
    let tick = rig.entities[0].outcomes.iter().position(|&outcome| outcome == CorrectionOutcome::Snap)?;
    assert_eq!(rig.count(CorrectionOutcome::Snap), 1);
    assert!(rig.error() <= 0.02, "{}", rig.error());
    Some(tick as f32 / hertz as f32)
}

#[test]
fn a_body_wedged_behind_a_wall_snaps_once_after_the_stall_time() {
    for heuristic in [StallHeuristic::Normalized, StallHeuristic::Raw] {
        for hertz in [30, 60, 144] {
            let seconds = wedged(ForecastSettings::default().for_heuristic(heuristic), hertz, 3.0);
            assert!(
                seconds.is_some_and(|seconds| (0.5..0.65).contains(&seconds)),
                "{heuristic:?}, {hertz}: {seconds:?}"
            );
        }
    }
}

#[test]
fn only_the_normalized_heuristic_catches_an_error_under_a_metre() {
    for (heuristic, snaps) in [(StallHeuristic::Normalized, 1), (StallHeuristic::Raw, 0)] {
        let settings = ForecastSettings::default().for_heuristic(heuristic);
        let body = dynamic_at([0.0, 0.0, 5.0]).can_sleep(false);
        let mut rig =
            Rig::new(WEIGHTLESS).with(body, ColliderBuilder::ball(0.1), follower(WEIGHTLESS, settings));
        let wall = ColliderBuilder::cuboid(0.1, 9.0, 9.0).translation(Vector::X * 0.25);
        rig.replica.insert_collider(wall, None);
        rig.run(0.5);
        rig.entities[0].outcomes.clear();
        rig.owner_body().set_translation(Vector::new(0.6, 0.0, 5.0), true);
        rig.run(2.0);
        assert_eq!(rig.count(CorrectionOutcome::Snap), snaps, "{heuristic:?}");
    }
}

#[test]
fn a_head_on_bounce_is_not_pulled_back() {
    let slowest_rebound = |settings, speed: f32| {
        let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * speed);
        let mut rig = Rig::new(WEIGHTLESS).with(body, bouncy_ball(), follower(WEIGHTLESS, settings));
        add_wall(&mut rig.owner, 4.0);
        add_wall(&mut rig.replica, 4.0);
        while rig.owner_body().linvel().x > 0.0 {
            rig.step();
        }
        rig.step();
        let speeds = (0..30).map(|_| {
            rig.step();
            -rig.replica_body().linvel().x
        });
        speeds.fold(f32::MAX, f32::min) / speed
    };
    let unguarded = ForecastSettings::default().with_impact_speed(1000.0).unwrap();
    let speeds = [3.5, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0, 13.0, 20.0];
    let slowest = speeds.map(|speed| slowest_rebound(ForecastSettings::default(), speed));
    assert!(slowest.iter().all(|&share| share > 0.5), "{slowest:?}");
    let slowest = speeds.map(|speed| slowest_rebound(unguarded, speed));
    assert!(slowest.iter().all(|&share| share < 0.01), "without the window: {slowest:?}");
}

#[test]
fn the_impact_window_pauses_and_ramps_for_head_on_contacts_or_by_hand() {
    let settings = ForecastSettings::default()
        .with_impact_pause(millis(100))
        .with_impact_ramp(millis(300))
        .with_impact_wait(millis(0));
    let weights = |open: fn(&mut Forecast<D3>)| {
        let mut forecast = Forecast::new(WEIGHTLESS).with_settings(settings);
        let mut body = dynamic_at([0.0; 3]).linvel(Vector::X * 50.0).build();
        let state = state_at([0.0; 3]).with_velocities([50.0, 0.0, 0.0], [0.0; 3]);
        let ctx = NetworkApplyContext::new(millis(0), millis(100));
        forecast.correct(&mut body, &state, &ctx);
        open(&mut forecast);
        [(); 5].map(|()| {
            body.set_translation(body.translation() + body.linvel() * 0.1, true);
            forecast.correct(&mut body, &state, &ctx);
            (forecast.diagnostics().unwrap().impact_weight * 6.0).round()
        })
    };
    assert_eq!(weights(Forecast::open_impact_window), [0.0, 1.0, 3.0, 5.0, 6.0]);
    assert_eq!(weights(|it| it.report_contact([-0.4, 0.917, 0.0], [0.0; 3])), [0.0, 2.0, 4.0, 6.0, 6.0]);
    assert_eq!(weights(|it| it.report_contact([-0.2, 0.98, 0.0], [0.0; 3])), [6.0; 5]);
    assert_eq!(weights(|it| it.report_contact([-1.0, 0.0, 0.0], [49.0, 0.0, 0.0])), [6.0; 5]);
}

#[test]
fn gravity_modes_and_the_limit_of_extrapolation() {
    let drop = |mode, climb: f32, asleep, age| {
        let mut forecast = Forecast::<D3>::new([0.0, 0.0, -10.0]).with_settings(
            ForecastSettings::default().with_gravity_mode(mode).with_max_extrapolation(millis(200)),
        );
        let state = state_at([0.0; 3]).with_velocities([0.0, 0.0, climb], [0.0; 3]).with_asleep(asleep);
        forecast.correct(
            &mut dynamic_at([0.0; 3]).build(),
            &state,
            &NetworkApplyContext::new(millis(age), tick_of(60)),
        );
        (forecast.diagnostics().unwrap().target.position[2] * 100.0).round()
    };
    for (mode, rising, falling) in [
        (GravityMode::Always, 5.0, -15.0),
        (GravityMode::Never, 10.0, -10.0),
        (GravityMode::Auto, 10.0, -15.0),
    ] {
        assert_eq!(
            [drop(mode, 1.0, false, 100), drop(mode, -1.0, false, 100)],
            [rising, falling],
            "{mode:?}"
        );
        assert_eq!(drop(mode, -1.0, true, 100), 0.0, "{mode:?}");
    }
    assert_eq!(drop(GravityMode::Auto, -1.0, false, 900), -40.0);
}

#[test]
fn the_three_bands_and_both_deadzone_modes() {
    let settings =
        ForecastSettings::default().with_max_distance(Some(1.0)).unwrap().with_max_angle(Some(1.0)).unwrap();
    let judged = |settings, distance: f32, angle: f32| {
        let mut body = dynamic_at([distance, 0.0, 0.0]).rotation(Vector::Z * angle).linvel(Vector::Y).build();
        let outcome = follower(WEIGHTLESS, settings).correct(&mut body, &state_at([0.0; 3]), &ctx());
        (outcome, body.linvel().y)
    };
    assert_eq!(judged(settings, 0.019, 0.05), (CorrectionOutcome::None, 0.0));
    assert_eq!(
        judged(settings.with_deadzone_mode(DeadzoneMode::LocalPhysics), 0.019, 0.05),
        (CorrectionOutcome::None, 1.0)
    );
    for (distance, angle, outcome) in [
        (0.021, 0.0, CorrectionOutcome::Blend),
        (0.0, 0.06, CorrectionOutcome::Blend),
        (1.1, 0.0, CorrectionOutcome::Snap),
        (0.0, 1.1, CorrectionOutcome::Snap),
    ] {
        assert_eq!(judged(settings, distance, angle).0, outcome);
    }
    assert_eq!(judged(ForecastSettings::default(), 500.0, 3.0).0, CorrectionOutcome::Blend);
}

#[test]
fn each_correction_type_settles_at_any_tick_rate() {
    use CorrectionType::*;
    for correction in [Velocity, PositionAndRotation, SpringAndDamper] {
        let settings = ForecastSettings::default().with_correction(correction);
        for hertz in [30, 60, 144] {
            let mut rig = displaced(settings, hertz, 1.0);
            rig.run(0.4);
            assert!(
                rig.run(1.0) <= 0.02 && rig.replica_body().linvel() == Vector::ZERO,
                "{correction:?}, {hertz}"
            );
            assert_eq!(rig.count(CorrectionOutcome::Snap), 0, "{correction:?}, {hertz}");
        }
        let (mut forecast, mut body) =
            (Forecast::new(WEIGHTLESS).with_settings(settings), dynamic_at([1.0, 0.0, 0.0]).build());
        forecast.correct(&mut body, &state_at([0.0; 3]), &ctx());
        let expected = if correction == PositionAndRotation { 0.85 } else { 1.0 };
        assert!((body.translation().x - expected).abs() < 1e-5 && body.linvel().x < 0.0, "{correction:?}");
        assert_eq!(forecast.diagnostics().unwrap().velocity_correction, body.linvel().to_array());
    }
}

#[test]
fn a_replica_gets_its_grace_before_it_is_put_to_sleep() {
    let mut forecast = Forecast::new(GRAVITY);
    let mut body = dynamic_at([0.01, 0.0, 0.0]).build();
    let state = state_at([0.0; 3]).with_asleep(true);
    let ticks = (0..60).position(|_| forecast.correct(&mut body, &state, &ctx()) == CorrectionOutcome::Sleep);
    assert_eq!((ticks, body.translation(), body.is_sleeping()), (Some(30), Vector::ZERO, true));
}

#[test]
fn either_switch_hands_the_body_to_interpolation_and_back() {
    let switches: [fn(&mut Forecast<D3>, bool); 2] =
        [Forecast::set_enabled, |forecast, on| forecast.set_settings(forecast.settings().with_enabled(on))];
    for switch in switches {
        let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 2.0);
        let mut rig =
            Rig::new(WEIGHTLESS).with(body, cube(), follower(WEIGHTLESS, ForecastSettings::default()));
        rig.run(0.5);
        switch(forecast(&mut rig), false);
        rig.run(2.0);
        assert!(rig.replica_body().is_kinematic() && (0.1..0.4).contains(&rig.error()), "{}", rig.error());
        assert!(forecast(&mut rig).diagnostics().is_none());
        switch(forecast(&mut rig), true);
        rig.run(0.5);
        assert!(rig.replica_body().is_dynamic() && rig.error() <= 0.02, "{}", rig.error());
        assert_eq!(rig.count(CorrectionOutcome::Snap), 1);
    }
}

#[test]
fn hooks_replace_each_stage() {
    struct Rules(ErrorBand);

    impl ForecastHooks<D3> for Rules {
        fn extrapolate(&mut self, _: &State, _: State, _: &NetworkApplyContext) -> State {
            state_at([7.0, 0.0, 0.0])
        }

        fn judge(&mut self, _: &State, _: &State, proposed: ErrorBand, _: &NetworkApplyContext) -> ErrorBand {
            assert_eq!(proposed, ErrorBand::Correct);
            self.0
        }

        fn correct(
            &mut self,
            local: &State,
            target: &State,
            _: State,
            _: f32,
            _: &NetworkApplyContext,
        ) -> State {
            local.with_velocities(target.position, [0.0; 3])
        }
    }

    for (band, x, speed) in
        [(ErrorBand::Snap, 7.0, 0.0), (ErrorBand::Correct, 0.0, 7.0), (ErrorBand::Deadzone, 0.0, 0.0)]
    {
        let mut body = dynamic_at([0.0; 3]).build();
        Forecast::new(GRAVITY).correct_with_hooks(&mut body, &state_at([0.0; 3]), &ctx(), &mut Rules(band));
        assert_eq!((body.translation().x, body.linvel().x), (x, speed), "{band:?}");
    }
}

#[test]
fn a_predicted_jump_is_left_alone_until_the_owner_can_have_answered() {
    let mut rig =
        Rig::new(WEIGHTLESS).with(dynamic_at([0.0, 0.0, 5.0]), cube(), Forecast::new(WEIGHTLESS).into());
    rig.latency = millis(99);
    rig.run(0.3);
    rig.replica_body().set_linvel(Vector::Z * 5.0, true);
    rig.entities[0].follower.forecast_mut().unwrap().open_impact_window();
    for tick in 0..12 {
        if tick == 6 {
            rig.owner_body().set_linvel(Vector::Z * 5.0, true);
        }
        rig.step();
        assert_eq!(rig.replica_body().linvel(), Vector::Z * 5.0, "tick {tick}");
    }
}

#[test]
fn a_spring_keeps_to_the_speed_limit() {
    let settings = ForecastSettings::default().with_correction(CorrectionType::SpringAndDamper);
    let mut body = dynamic_at([0.0; 3]).build();
    let ctx = NetworkApplyContext::new(millis(0), tick_of(60));
    Forecast::<D3>::new(WEIGHTLESS).with_settings(settings).correct(
        &mut body,
        &state_at([10.0, 0.0, 0.0]),
        &ctx,
    );
    assert!((body.linvel().x - settings.max_correction_speed()).abs() < 1e-3, "{}", body.linvel());
}
