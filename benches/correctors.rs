//! The cost of each corrector per body and tick, without any engine's.
//!
//! A thousand bodies tumble at 60 Hz and get a snapshot on every third tick, always 5 cm off, so that
//! every snapshot needs a correction. `no corrector` is the cost of the loop itself.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use snapwire::correct::{Body, BodyKind, Follower, Forecast, History, Interpolation};
use snapwire::{D3, NetworkApplyContext, RigidBodyNetState, Timestamp};

const BODIES: u64 = 1000;
const TICK: Duration = Duration::from_micros(16_667);
const GRAVITY: [f32; 3] = [0.0, -9.81, 0.0];

/// The least that a body can be. It is also the example for other engines in `docs/engines.md`.
#[derive(Clone, Default)]
struct PlainBody(RigidBodyNetState<D3>);

impl Body for PlainBody {
    type Dim = D3;

    fn kind(&self) -> BodyKind {
        if self.0.kinematic { BodyKind::KinematicPosition } else { BodyKind::Dynamic }
    }

    fn position(&self) -> [f32; 3] {
        self.0.position
    }

    fn rotation(&self) -> [f32; 4] {
        self.0.rotation
    }

    fn linear_velocity(&self) -> [f32; 3] {
        self.0.linear_velocity
    }

    fn angular_velocity(&self) -> [f32; 3] {
        self.0.angular_velocity
    }

    fn is_asleep(&self) -> bool {
        self.0.asleep
    }

    fn set_position(&mut self, position: [f32; 3]) {
        self.0.position = position;
    }

    fn set_rotation(&mut self, rotation: [f32; 4]) {
        self.0.rotation = rotation;
    }

    fn set_linear_velocity(&mut self, velocity: [f32; 3]) {
        self.0.linear_velocity = velocity;
    }

    fn set_angular_velocity(&mut self, velocity: [f32; 3]) {
        self.0.angular_velocity = velocity;
    }

    fn sleep(&mut self) {
        self.0.asleep = true;
    }

    fn wake(&mut self) {
        self.0.asleep = false;
    }

    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        std::mem::replace(&mut self.0.kinematic, kinematic) != kinematic
    }
}

/// A lap of a circle while spinning, or a sleep.
fn owner_at(tick: u64, asleep: bool) -> RigidBodyNetState<D3> {
    if asleep {
        return RigidBodyNetState::default().with_asleep(true);
    }
    let angle = (tick % 360) as f32 / 360.0 * std::f32::consts::TAU;
    let (sin, cos) = angle.sin_cos();
    RigidBodyNetState::new([cos, 0.0, sin], [0.0, sin, 0.0, cos])
        .with_velocities([-sin, 0.0, cos], [0.0, 2.1, 0.0])
}

/// Runs whole ticks, and returns the time that this many calls took.
fn time(follower: Option<&Follower<D3>>, asleep: bool, calls: u64) -> Duration {
    let mut replicas = vec![(PlainBody::default(), follower.cloned()); BODIES as usize];
    let mut run = |tick: u64| {
        let captured = if asleep { 0 } else { (tick - 3) / 3 * 3 };
        let state = owner_at(captured, asleep);
        let mut ctx = NetworkApplyContext::new(TICK * (tick - captured) as u32, TICK);
        ctx.captured_at = Some(Timestamp::from(TICK * captured as u32));
        let mut local = owner_at(tick, asleep);
        local.position[1] += if asleep { 0.0 } else { 0.05 };
        for (body, follower) in &mut replicas {
            body.0 = local;
            if let Some(follower) = follower {
                black_box(follower.correct(body, black_box(&state), &ctx));
                black_box(follower.pose(body));
            }
            black_box(body);
        }
    };
    (3..63).for_each(&mut run);
    let ticks = calls.div_ceil(3 * BODIES) * 3;
    let start = Instant::now();
    (63..63 + ticks).for_each(run);
    start.elapsed().mul_f64(calls as f64 / (ticks * BODIES) as f64)
}

fn correctors(criterion: &mut Criterion) {
    let followers = [
        ("no corrector", None),
        ("blend", Some(Follower::blend())),
        ("forecast", Some(Forecast::new(GRAVITY).into())),
        ("history", Some(History::new(GRAVITY).into())),
        ("interpolation", Some(Interpolation::new().into())),
    ];
    for (situation, asleep) in [("moving", false), ("asleep", true)] {
        let mut group = criterion.benchmark_group(situation);
        group
            .sample_size(20)
            .warm_up_time(Duration::from_millis(500))
            .measurement_time(Duration::from_secs(2));
        for (name, follower) in &followers {
            group.bench_function(*name, |bencher| {
                bencher.iter_custom(|calls| time(follower.as_ref(), asleep, calls))
            });
        }
        group.finish();
    }
}

criterion_group!(benches, correctors);
criterion_main!(benches);
