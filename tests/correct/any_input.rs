//! No state, context or setting makes a corrector panic, write something that is not finite, or read
//! after it has written.

use std::time::Duration;

use fastrand::Rng;
use rapier3d::control::KinematicCharacterController;
use snapwire::correct::{
    Body, CorrectionOutcome, CorrectionType, Follower, Forecast, ForecastSettings, GravityMode, History,
    HistorySettings, Interpolation, InterpolationSettings, StallHeuristic, capture_mover, correct_mover,
};
use snapwire::rapier::d3::Character;
use snapwire::{
    AxisLocks, CorrectionTuning, D2, D3, Dim, MoverNetState, NetworkApplyContext, RigidBodyNetState,
    SettingError, Timestamp,
};

use crate::rig::{followers, millis, state_at, tick_of};
use crate::spy::{Spy, assert_finite};

/// Mostly ordinary values, so that the correctors reach their deeper states between the odd ones.
struct Source {
    random: Rng,
    oddness: f32,
}

impl Source {
    fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), oddness: [0.003, 0.03, 0.3][seed as usize % 3] }
    }

    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.random.usize(..values.len())]
    }

    fn or_odd<T: Copy>(&mut self, ordinary: T, odd: &[T]) -> T {
        if self.random.f32() < self.oddness { self.pick(odd) } else { ordinary }
    }

    fn number(&mut self) -> f32 {
        let ordinary = self.random.f32() - 0.5;
        let odd = [0.0, 1e-40, 1e-20, 1e19, 1e21, f32::MAX, f32::INFINITY, f32::NAN];
        self.or_odd(ordinary, &odd) * self.pick(&[1.0, -1.0])
    }

    fn array<const N: usize>(&mut self) -> [f32; N] {
        let numbers = std::array::from_fn(|_| self.number());
        self.or_odd(numbers, &[[0.0; N]])
    }

    fn setting(&mut self, ordinary: f32) -> f32 {
        self.or_odd(ordinary, &[0.0, 1e-40, 1e20, f32::MAX])
    }

    fn time(&mut self, ordinary: Duration) -> Duration {
        self.or_odd(
            ordinary,
            &[Duration::ZERO, Duration::from_nanos(1), millis(500), millis(1 << 40), Duration::MAX],
        )
    }

    fn context(&mut self, tick: i64) -> Result<NetworkApplyContext, SettingError> {
        let age = self.time(millis(50 + 17 * (tick % 3) as u64));
        let mut ctx = NetworkApplyContext::new(age, self.time(tick_of(60)));
        ctx.since_received = Some(self.time(millis(10)));
        ctx.snap = self.or_odd(false, &[true]);
        let odd = [None, Some(0), Some(i64::MIN), Some(i64::MAX)];
        ctx.captured_at = self.or_odd(Some(tick / 3 * 50_000), &odd).map(Timestamp::from_micros);
        ctx.tuning = CorrectionTuning::default()
            .with_extrapolate_max(self.time(millis(250)))
            .with_coast_max(self.time(millis(1000)))
            .with_deadzone(self.setting(0.02))?
            .with_snap_distance(self.setting(2.0))?
            .with_position_gain(self.setting(6.0))?
            .with_velocity_gain(self.setting(4.0))?
            .with_rotation_gain(self.setting(8.0))?;
        Ok(ctx)
    }

    fn followers<D: Dim>(&mut self, gravity: D::Vector) -> Result<[Follower<D>; 4], SettingError> {
        use CorrectionType::*;
        let forecast = ForecastSettings::default()
            .for_heuristic(self.pick(&[StallHeuristic::Raw, StallHeuristic::Normalized]))
            .with_correction(self.pick(&[Velocity, PositionAndRotation, SpringAndDamper]))
            .with_gravity_mode(self.pick(&[GravityMode::Always, GravityMode::Auto]))
            .with_enabled(self.or_odd(true, &[false]))
            .with_sync_kind(self.random.bool())
            .with_max_extrapolation(self.time(millis(350)))
            .with_sleep_grace(self.time(millis(50)))
            .with_impact_pause(self.time(millis(80)))
            .with_impact_ramp(self.time(millis(30)))
            .with_linear_multiplier(self.setting(1.0))?
            .with_max_correction_speed(self.setting(40.0))?
            .with_spring(self.setting(75.0))?
            .with_damper(self.setting(2.0))?;
        let history = HistorySettings::default()
            .with_sync_kind(self.random.bool())
            .with_window(self.time(millis(500)))
            .with_smoothing(self.time(millis(40)))
            .with_rest_grace(self.time(millis(200)))
            .with_velocity_threshold(self.setting(0.75))?;
        let interpolation = InterpolationSettings::default()
            .with_min_delay(self.time(Duration::ZERO))
            .with_max_delay(self.time(millis(1000)))
            .with_max_extrapolation(self.time(millis(100)))
            .with_smoothing(self.time(millis(60)))
            .with_jitter_margin(self.setting(2.5))?;
        Ok([
            Follower::blend(),
            Forecast::new(gravity).with_settings(forecast).into(),
            History::new(gravity).with_settings(history).into(),
            Interpolation::new().with_settings(interpolation).into(),
        ])
    }
}

fn torment<D: Dim, B: Body<Dim = D> + Clone>(
    bodies: [B; 4],
    random_state: fn(&mut Source) -> RigidBodyNetState<D>,
) -> Result<(), SettingError> {
    let mut writes = 0;
    for seed in 0..240 {
        let mut source = Source::new(seed);
        let gravity = random_state(&mut source).linear_velocity;
        for mut follower in source.followers::<D>(gravity)? {
            let mut body = bodies[seed as usize % 4].clone();
            let mut state = random_state(&mut source);
            for tick in 0..45 {
                if tick % 3 == 0 {
                    state = random_state(&mut source).with_asleep(source.random.u8(..5) == 0);
                    state.kinematic = source.or_odd(false, &[true]);
                    state.locks = source.or_odd(state.locks, &[AxisLocks::new([true; 3], [true; 3])]);
                }
                if source.random.u8(..4) == 0 {
                    let local = random_state(&mut source);
                    body.set_position(local.position);
                    body.set_linear_velocity(local.linear_velocity);
                    if let Some(forecast) = follower.forecast_mut() {
                        forecast.report_contact(local.position, local.linear_velocity);
                    }
                }
                let mut spy = Spy::new(&mut body);
                follower.correct(&mut spy, &state, &source.context(tick)?);
                writes += spy.writes;
                body.set_position(Default::default());
                assert_finite("the drawn pose", follower.pose(&body));
            }
        }
    }
    assert!(writes > 20_000, "only {writes} writes were checked");
    Ok(())
}

macro_rules! every_kind {
    ($engine:ident) => {{
        use $engine::dynamics::{RigidBodyBuilder, RigidBodyType::*};
        [Dynamic, Dynamic, KinematicPositionBased, KinematicVelocityBased]
            .map(|kind| RigidBodyBuilder::new(kind).build())
    }};
}

#[test]
fn bodies_in_3d() -> Result<(), SettingError> {
    torment::<D3, _>(every_kind!(rapier3d), |source| {
        RigidBodyNetState::new(source.array(), source.array()).with_velocities(source.array(), source.array())
    })
}

#[test]
fn bodies_in_2d() -> Result<(), SettingError> {
    torment::<D2, _>(every_kind!(rapier2d), |source| {
        RigidBodyNetState::new(source.array(), source.number())
            .with_velocities(source.array(), source.number())
    })
}

#[test]
fn movers() -> Result<(), SettingError> {
    let shape = rapier3d::geometry::SharedShape::ball(0.5);
    let mut character = Character::new(KinematicCharacterController::default(), shape, Default::default());
    for seed in 0..5000 {
        let mut source = Source::new(seed);
        let mut state = MoverNetState::<D3>::new(source.array(), source.array());
        (state.fall_velocity, state.air_velocity) = (source.array(), source.array());
        state.velocity = source.random.bool().then(|| source.array());
        correct_mover(&mut character, &state, &source.context(0)?);
        assert_finite(
            "the character",
            (capture_mover(&character), format!("{character:?}").split("pose").nth(1)),
        );
    }
    Ok(())
}

#[test]
fn a_broken_snapshot_is_ignored_and_a_broken_replica_is_snapped() {
    let ctx = NetworkApplyContext::new(millis(50), tick_of(60));
    for (name, mut follower) in followers::<D3>([0.0; 3]) {
        let mut body = rapier3d::dynamics::RigidBodyBuilder::dynamic().build();
        let mut spy = Spy::new(&mut body);
        let outcome = follower.correct(&mut spy, &state_at([f32::NAN, 0.0, 0.0]), &ctx);
        assert_eq!((outcome, spy.writes), (CorrectionOutcome::None, 0), "{name}");

        Body::set_position(&mut body, [f32::NAN; 3]);
        assert_eq!(follower.correct(&mut body, &state_at([1.0; 3]), &ctx), CorrectionOutcome::Snap, "{name}");
        assert_eq!(follower.pose(&body).position, [1.0; 3], "{name}");
    }
}
