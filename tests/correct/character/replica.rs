//! A replica in the situations that mislead a plain blend.

use std::time::Duration;

use snapwire::correct::{CorrectionOutcome, History, Interpolation, Mover, capture_mover, correct_mover};
use snapwire::{NetworkApplyContext, Timestamp};

use super::engine::prelude::*;
use super::level::*;
use super::pair::{Controls, Network, Pair, Steering};

const SPEED: f32 = 6.0;
/// The deadzone, and the rounding of a snapshot.
const SETTLED: f32 = 0.025;

fn on_flat_ground(delay_ms: u64) -> Pair {
    Pair::new(Network::with_delay(delay_ms), &[floor()], hero(0.0, 0.0))
}

#[test]
fn it_ends_on_its_owners_side_of_whatever_comes_between_them() {
    let door = block([0.5, 0.0], [0.55, 3.0]);
    let ledge = block([0.5, 0.0], [3.0, 0.6]);
    let upper_floor = block([-3.0, 1.7], [3.0, 1.75]);
    for (obstacle, place) in [(door, xy(1.0, 0.0)), (ledge, xy(1.0, 0.6)), (upper_floor, xy(0.0, 1.75))] {
        for is_owner_moved in [false, true] {
            let mut pair = Pair::new(Network::with_delay(80), &[floor(), obstacle.clone()], hero(0.0, 0.0));
            let end = if is_owner_moved { &mut pair.owner } else { &mut pair.replica };
            end.hero.set_position((place + xy(0.0, STANDING)).into());
            pair.run(Vector::ZERO, 70);
            assert!(pair.error() < SETTLED, "{place}, {is_owner_moved}: {}", pair.error());
        }
    }
}

#[test]
fn it_does_not_follow_a_velocity_into_a_thin_wall() {
    let mut pair =
        Pair::new(Network::with_delay(250), &[floor(), block([9.0, 0.0], [9.02, 3.0])], hero(0.0, 0.0));
    for tick in 0..120 {
        if tick == 30 {
            pair.teleport(xy(8.0, STANDING));
        }
        pair.run(xy(12.0, 0.0), 1);
        assert!(at(&pair.replica.hero).x < 9.0 - RADIUS);
    }
}

#[test]
fn it_waits_with_an_owner_that_is_blocked_by_something_it_does_not_have() {
    let mut pair = on_flat_ground(50);
    pair.owner.world.insert_collider(block([2.0, 0.0], [3.0, 3.0]), None);
    // The second time it starts at the wall, so its state never changes.
    for _ in 0..2 {
        pair.run(xy(SPEED, 0.0), 240);
        assert!(pair.error() < SETTLED, "{}", pair.error());
        pair.run(Vector::ZERO, 60);
    }
}

#[test]
fn it_returns_to_a_resting_owner_after_a_push_of_its_own() {
    let mut pair = on_flat_ground(50);
    pair.run(xy(1.0, 0.0), 30);
    pair.settle();
    pair.replica.hero.set_external_displacement(xy(0.5, 0.0).into());
    pair.run(Vector::ZERO, 120);
    assert!(pair.error() < SETTLED, "{}", pair.error());
}

#[test]
fn at_a_stop_it_overshoots_by_no_more_than_the_delay() {
    for delay in [0, 100, 250] {
        let mut pair = on_flat_ground(delay);
        pair.run(xy(SPEED, 0.0), 120);
        assert!(pair.error() < 0.1, "{delay}: {}", pair.error());
        for _ in 0..90 {
            pair.run(Vector::ZERO, 1);
            let beyond = at(&pair.replica.hero).x - at(&pair.owner.hero).x;
            assert!(
                (-0.1..=SPEED * Network::with_delay(delay).lateness()).contains(&beyond),
                "{delay}: {beyond}"
            );
        }
        assert!(pair.error() < SETTLED);
    }
}

#[test]
fn it_lands_with_its_owner_and_does_not_bounce() {
    for delay in [50, 250] {
        let mut pair = on_flat_ground(delay);
        pair.run(xy(SPEED, 0.0), 90);
        pair.step(Controls { walk: xy(SPEED, 0.0), jump: true });
        pair.run(xy(SPEED, 0.0), 50);
        for _ in 0..60 {
            let before = at(&pair.replica.hero);
            pair.run(xy(SPEED, 0.0), 1);
            let moved = at(&pair.replica.hero) - before;
            assert!(
                moved.y < 0.002 && moved.x > 0.0 && pair.error() < 0.15,
                "{delay}: {moved}, {}",
                pair.error()
            );
        }
    }
}

#[test]
fn it_keeps_up_without_input() {
    let mut pair = on_flat_ground(100);
    pair.steering = Steering::Unknown;
    pair.run(xy(SPEED, 0.0), 90);
    assert!(pair.error() < 0.1, "{}", pair.error());
    pair.run(Vector::ZERO, 90);
    assert!(pair.error() < SETTLED, "{}", pair.error());
}

#[test]
fn it_goes_by_the_poses_when_the_velocities_belie_them() {
    // The owner goes at 2 m/s, and each list is what it sends as its velocity in turn.
    for sent in [&[0.0, 4.0][..], &[0.0], &[2.0, 2.0, 2.0, 2.0, 2.0, 40.0]] {
        let (world, mut replica) = (level([floor()]), hero(0.0, 0.0));
        let mut state = capture_mover(&replica);
        for tick in 0..240 {
            let captured = tick - tick % 3;
            state.position = xy(2.0 * DT * captured as f32, STANDING).into();
            state.velocity = Some(xy(sent[captured as usize / 3 % sent.len()], 0.0).into());
            let mut context = NetworkApplyContext::new(TICK * (tick % 3 + 6), TICK);
            context.captured_at = Some(Timestamp::ZERO + TICK * captured);
            let before = at(&replica);
            correct_mover(&mut replica, &state, &context);
            replica.step(&world.query_pipeline(), world.gravity, Vector::ZERO, TICK);
            let speed = (at(&replica) - before).x / DT;
            assert!(tick < 90 || (1.0..4.0).contains(&speed), "{sent:?}, {tick}: {speed}");
        }
    }
}

#[test]
fn after_a_pause_of_both_it_flies_on() {
    for delay in [30, 200] {
        let mut pair = on_flat_ground(delay);
        let walk = xy(SPEED, 0.0);
        pair.run(walk, 90);
        pair.step(Controls { walk, jump: true });
        pair.run(walk, 40);
        let (paused_at, error) = (at(&pair.replica.hero), pair.error());
        (pair.owner.is_paused, pair.replica.is_paused) = (true, true);
        pair.run(walk, 120);
        assert_eq!(at(&pair.replica.hero), paused_at);
        (pair.owner.is_paused, pair.replica.is_paused) = (false, false);
        for tick in 0..60 {
            pair.run(walk, 1);
            assert!(pair.error() < error + 0.06, "{delay}, {tick}: {} after {error}", pair.error());
        }
    }
}

#[test]
fn after_a_pause_of_either_it_catches_up() {
    for is_owner in [false, true] {
        let mut pair = on_flat_ground(80);
        pair.run(xy(SPEED, 0.0), 60);
        (pair.owner.is_paused, pair.replica.is_paused) = (is_owner, !is_owner);
        pair.run(xy(SPEED, 0.0), 120);
        assert!(!is_owner || pair.error() < SETTLED, "{}", pair.error());
        (pair.owner.is_paused, pair.replica.is_paused) = (false, false);
        pair.run(xy(SPEED, 0.0), 60);
        assert!(pair.error() < 0.1, "{is_owner}: {}", pair.error());
    }
}

#[test]
fn it_keeps_its_place_on_a_late_or_extrapolated_platform() {
    for velocity in [xy(3.0, 0.0), xy(0.0, 3.0), xy(2.0, -2.0)] {
        for is_late in [true, false] {
            let mut pair = Pair::new(Network::with_delay(100), &[], hero(0.0, 0.0));
            let follower =
                if is_late { Interpolation::new().into() } else { History::new(Vector::ZERO.into()).into() };
            pair.add_platform(block([-0.6, -0.2], [0.6, 0.0]), follower);
            pair.run(Vector::ZERO, 90);
            for way in [1.0, -1.0, 0.0, 1.0, 0.0] {
                pair.platform().set_linvel(velocity * way, true);
                for tick in 0..70 {
                    pair.run(Vector::ZERO, 1);
                    let error = pair.error_on_platform();
                    assert!(
                        error < 0.1 && pair.replica.hero.is_grounded(),
                        "{velocity} {is_late} {way} {tick}: {error}"
                    );
                }
            }
        }
    }
}

#[test]
fn it_jumps_and_walks_on_a_late_platform() {
    for velocity in [xy(4.0, 0.0), xy(0.0, 3.0), xy(0.0, -3.0)] {
        let mut pair = Pair::new(Network::with_delay(100), &[], hero(0.0, 0.0));
        pair.add_platform(block([-1.0, -0.2], [1.5, 0.0]), Interpolation::new().into());
        pair.settle();
        pair.platform().set_linvel(velocity, true);
        pair.run(Vector::ZERO, 180);
        for (walk, jump) in [(0.0, true), (1.0, false), (-1.0, true)] {
            pair.step(Controls { walk: xy(walk, 0.0), jump });
            pair.run(xy(walk, 0.0), 45);
            assert!(pair.error_on_platform() < 0.25, "{velocity}, {walk}: {}", pair.error_on_platform());
            pair.run(Vector::ZERO, 60);
            assert!(pair.error_on_platform() < 0.25, "{velocity}, {walk}: {}", pair.error_on_platform());
        }
    }
}

#[test]
fn it_boards_a_late_platform_and_leaves_it_again() {
    let shores = [block([-9.0, -1.0], [0.0, 0.0]), block([8.0, -1.0], [30.0, 0.0])];
    let mut pair = Pair::new(Network::with_delay(100), &shores, hero(-1.0, 0.0));
    pair.add_platform(block([-4.0, -0.2], [-1.5, 0.02]), Interpolation::new().into());
    pair.settle();
    pair.platform().set_linvel(xy(2.0, 0.0), true);
    for tick in 0..480 {
        pair.run(if (420..470).contains(&tick) { xy(-4.0, 0.0) } else { Vector::ZERO }, 1);
        assert!(at(&pair.replica.hero).y > 0.8 && pair.outcome != CorrectionOutcome::Snap, "{tick}");
    }
    pair.run(Vector::ZERO, 60);
    assert!((8.5..12.0).contains(&at(&pair.owner.hero).x) && pair.error() < SETTLED, "{}", pair.error());
}

#[test]
fn it_follows_a_stream_that_sends_only_poses() {
    let (mut world, mut owner, mut replica) = (level([floor()]), hero(0.0, 0.0), hero(0.0, 0.0));
    for tick in 0..150 {
        let state = snapwire::MoverNetState::new(owner.position(), owner.rotation());
        let mut context = NetworkApplyContext::new(Duration::ZERO, TICK);
        context.captured_at = Some(Timestamp::ZERO + TICK * tick);
        correct_mover(&mut replica, &state, &context);
        if tick == 60 {
            assert!(owner.jump(JUMP_SPEED));
        }
        run(&mut world, &mut owner, xy(3.0, 0.0), 1);
        run(&mut world, &mut replica, Vector::ZERO, 1);
        assert_near(at(&replica), at(&owner), 0.2);
    }
}

#[test]
fn it_runs_evenly_on_input_and_poses() {
    let network = Network { sends_velocities: false, ..Network::with_delay(100) };
    let mut pair = Pair::new(network, &[floor()], hero(0.0, 0.0));
    pair.run(xy(SPEED, 0.0), 60);
    for tick in 0..120 {
        pair.run(xy(SPEED, 0.0), 1);
        assert!(pair.error() < 0.1, "{tick}: {}", pair.error());
    }
}

#[test]
fn it_is_put_on_a_late_platform_that_it_never_saw_start() {
    let mut pair = Pair::new(Network::with_delay(150), &[floor()], hero(0.0, 0.0));
    pair.add_platform(block([-0.5, 2.8], [0.5, 3.0]), Interpolation::new().into());
    pair.platform().set_linvel(xy(5.0, 0.0), true);
    pair.run(Vector::ZERO, 120);
    let above = pair.platform().translation() + xy(0.1, 3.0 + STANDING);
    pair.teleport(above);
    pair.run(Vector::ZERO, 60);
    for _ in 0..60 {
        pair.run(Vector::ZERO, 1);
        assert!(
            pair.replica.hero.is_grounded() && at(&pair.replica.hero).y > 3.6,
            "{}",
            at(&pair.replica.hero)
        );
    }
}

#[test]
fn a_door_that_pushes_its_owner_does_not_pass_it() {
    for is_late in [true, false] {
        let mut pair = on_flat_ground(150);
        let follower =
            if is_late { Interpolation::new().into() } else { History::new(Vector::ZERO.into()).into() };
        pair.add_platform(block([-1.05, 0.0], [-1.0, 3.0]), follower);
        pair.run(Vector::ZERO, 60);
        pair.platform().set_linvel(xy(2.0, 0.0), true);
        for tick in 0..180 {
            pair.run(Vector::ZERO, 1);
            // Without input, a velocity is followed only once the poses have shown it for 0.1 s.
            let lag = 2.0 * (Network::with_delay(150).lateness() + 0.1);
            assert!(
                pair.outcome != CorrectionOutcome::Snap && pair.error() < lag,
                "{tick}: {}",
                pair.error()
            );
        }
        pair.platform().set_linvel(Vector::ZERO, true);
        pair.run(Vector::ZERO, 120);
        assert!(pair.error() < SETTLED, "{is_late}: {}", pair.error());
    }
}

#[test]
fn a_replica_that_is_taken_over_walks_on_from_where_it_is_shown() {
    let mut pair = on_flat_ground(200);
    pair.run(xy(SPEED, 0.0), 20);
    let (world, hero) = (&mut pair.replica.world, &mut pair.replica.hero);
    let start = at(hero);
    hero.step(&world.query_pipeline(), world.gravity, Vector::ZERO, Duration::ZERO);
    run(world, hero, xy(-1.0, 0.0), 60);
    assert_near(at(hero), start - xy(1.0, 0.0), 0.01);
}
