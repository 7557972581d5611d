use rapier3d::prelude::*;
use snapwire::correct::{CorrectionOutcome, History};
use snapwire::{D3, NetworkApplyContext};

use crate::rig::{GRAVITY, Rig, WEIGHTLESS, bouncy_ball, cube, dynamic_at, millis, state_at};

fn bouncing() -> Rig {
    let body = dynamic_at([0.0, 0.0, 3.0]).linvel(Vector::X * 2.0);
    Rig::new(GRAVITY).with(body, bouncy_ball(), History::new(GRAVITY).into())
}

fn drifting() -> Rig {
    let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 2.0);
    Rig::new(WEIGHTLESS).with(body, cube(), History::new(WEIGHTLESS).into())
}

#[test]
fn bounces_are_foreseen_even_on_a_slow_link() {
    let mut rig = bouncing();
    rig.latency = millis(200);
    rig.run(0.6);
    let error = rig.run(6.0);
    assert!(error < 0.005, "{error}");
}

#[test]
fn a_variable_tick_costs_no_accuracy() {
    let (mut rig, mut random) = (bouncing(), fastrand::Rng::with_seed(3));
    rig.run(0.3);
    let errors = (0..400).map(|_| {
        rig.dt = millis(random.u64(2..=30));
        rig.step();
        rig.error()
    });
    let error = errors.sum::<f32>() / 400.0;
    assert!(error < 0.005, "{error}");
}

#[test]
fn a_difference_is_corrected_once_and_drawn_gradually() {
    let mut rig = drifting();
    rig.latency = millis(200);
    rig.run(1.0);
    rig.entities[0].outcomes.clear();
    let moved = rig.owner_body().translation() + Vector::Y * 0.05;
    rig.owner_body().set_translation(moved, true);
    for _ in 0..90 {
        let before = rig.drawn().y;
        rig.step();
        assert!((-1e-6..0.025).contains(&(rig.drawn().y - before)), "from {before} to {}", rig.drawn().y);
        let y = rig.replica_body().translation().y;
        assert!(y.abs() < 1e-6 || (y - 0.05).abs() < 1e-6, "{y}");
    }
    assert!(rig.count(CorrectionOutcome::Blend) == 1 && rig.error() < 1e-3, "{}", rig.error());
}

#[test]
fn a_snapshot_older_than_the_history_leaves_a_steady_lag() {
    let mut rig = drifting();
    rig.latency = millis(795);
    rig.run(2.0);
    for _ in 0..60 {
        rig.step();
        // 300 ms beyond the window, at 2 m/s.
        assert!((rig.error() - 0.6).abs() < 0.04, "{}", rig.error());
    }
}

#[test]
fn a_steady_force_on_the_owner_is_learned_and_dropped() {
    let mut rig = drifting();
    rig.run(0.5);
    let force = Vector::Y * 20.0 * rig.owner_body().mass();
    rig.owner_body().add_force(force, true);
    rig.run(0.5);
    // Without the force, 80 ms of it would leave 6 cm.
    let error = rig.run(1.0);
    assert!(error < 0.02, "{error}");
    rig.owner_body().reset_forces(true);
    rig.run(0.5);
    assert!(rig.run(0.5) < 0.003, "{}", rig.error());
}

#[test]
fn a_sleeping_body_that_is_hit_moves_before_the_news_arrives() {
    let history = || History::new(GRAVITY).into();
    let missile = dynamic_at([-20.0, 0.0, 0.5]).linvel(Vector::X * 8.0);
    let mut rig = Rig::new(GRAVITY).with(dynamic_at([0.0, 0.0, 0.5]), cube(), history()).with(
        missile,
        cube().friction(0.0).friction_combine_rule(CoefficientCombineRule::Min),
        history(),
    );
    rig.latency = millis(150);
    rig.run(2.0);
    assert!(rig.replica_body().is_sleeping());
    for _ in 0..90 {
        rig.step();
        assert!(rig.error() < 0.1, "{}", rig.error());
    }
    assert!(rig.drawn().x > 1.0);
}

#[test]
fn a_repeated_sleeping_state_leaves_a_pushed_replica_its_grace() {
    let (mut history, mut body) = (History::<D3>::new(WEIGHTLESS), dynamic_at([0.0; 3]).build());
    let state = state_at([0.0; 3]).with_asleep(true);
    for tick in 0..210 {
        if tick == 200 {
            body.set_linvel(Vector::X, true);
        }
        let mut ctx = NetworkApplyContext::new(millis(tick % 50 * 10), millis(10));
        ctx.captured_at = Some(millis(tick / 50 * 500).into());
        history.correct(&mut body, &state, &ctx);
    }
    assert_eq!(body.linvel(), Vector::X);
}

#[test]
fn a_rest_pose_that_nothing_here_supports_is_held_through_a_lost_keep_alive() {
    let (mut history, mut world) = (History::<D3>::new(GRAVITY), crate::rig::world(GRAVITY));
    let (handle, _) = world.insert(dynamic_at([0.0, 0.0, 5.0]), cube());
    let state = state_at([0.0, 0.0, 5.0]).with_asleep(true);
    for tick in 0..24 {
        let mut ctx = NetworkApplyContext::new(millis(17 * tick), millis(17));
        ctx.since_received = Some(ctx.age);
        // An awake neighbour does this on every step.
        world.bodies[handle].wake_up(true);
        history.correct(&mut world.bodies[handle], &state, &ctx);
        world.bodies[handle].wake_up(true);
        world.step();
        assert!(world.bodies[handle].translation().z > 4.97, "tick {tick}");
    }
}
