//! Error-driven sending.

use snapwire::{D3, RigidBodyNetState};

use crate::support::*;

fn circling(seconds: f32, radius: f32) -> RigidBodyNetState<D3> {
    let (sin, cos) = seconds.sin_cos();
    let mut body = standing(0.0).with_velocities([-radius * sin, radius * cos, 0.0], [0.0; 3]);
    body.position = [radius * cos, radius * sin, 0.0];
    body
}

#[test]
fn extrapolation_stays_within_the_tolerance_on_far_fewer_updates() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_tolerance(0.02, 0.02), circling(0.0, 4.0));
        for _ in 0..300 {
            let (now, truth) = (pair.now, circling(pair.seconds(), 4.0));
            pair.set(entity, truth);
            pair.step();
            let replica = pair.receiver.find("a").unwrap();
            let (body, age) = (replica.body::<D3>().unwrap(), now.since(replica.captured_at()).as_secs_f32());
            let gap =
                |axis: usize| body.position[axis] + body.linear_velocity[axis] * age - truth.position[axis];
            assert!(gap(0).hypot(gap(1)) <= 0.021);
        }
        assert!(pair.updates.len() < 60, "{}", pair.updates.len());
    });
}

#[test]
fn a_steady_spin_is_skipped_and_an_unforeseen_turn_is_not() {
    in_every_format(|config| {
        let counts = [6.0, 0.0].map(|declared| {
            let (mut pair, entity) =
                Pair::with_entity(&config.clone().with_tolerance(0.02, 0.02), standing(0.0));
            pair.run(1.6, |pair| {
                let (sin, cos) = (3.0 * pair.seconds()).sin_cos();
                let body = RigidBodyNetState::<D3>::new([0.0; 3], [0.0, sin, 0.0, cos]);
                pair.set(entity, body.with_velocities([0.0; 3], [0.0, declared, 0.0]));
            });
            pair.updates.len()
        });
        assert!(counts[0] < 15 && counts[1] >= 100, "{counts:?}");
    });
}

#[test]
fn sleep_and_attributes_are_sent_at_once_and_a_tiny_last_move_in_the_end() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_tolerance(1.0, 1.0), standing(0.0));
        pair.set(entity, standing(0.0).with_asleep(true));
        pair.step();
        assert!(pair.receiver.find("a").unwrap().body::<D3>().unwrap().asleep);
        pair.sender.set_data(entity, number(1)).unwrap();
        pair.step();
        assert_eq!(pair.receiver.find("a").unwrap().attributes().data, number(1));
        pair.set(entity, standing(0.01).with_asleep(true));
        pair.step();
        assert_eq!(pair.x("a"), 0.0);
        pair.wait(0.25);
        assert_eq!(pair.x("a"), 0.01);
    });
}

#[test]
fn under_a_budget_the_worst_errors_go_first() {
    in_every_format(|config| {
        let budget = if config.profile().is_some() { 2000 } else { 20_000 };
        let mut pair = Pair::new(&config.with_tolerance(0.05, 0.05).with_budget(budget));
        let entities = pair.spawn_many(40);
        pair.run(8.0, |pair| {
            for &entity in &entities {
                pair.set(entity, circling(pair.seconds(), if entity.index() == 39 { 200.0 } else { 0.1 }));
            }
        });
        let (calm, wild) = (pair.updates_of("0").len(), pair.updates_of("39").len());
        assert!(calm > 4 && wild > 3 * calm, "{wild} against {calm}");
    });
}

#[test]
fn a_steady_spin_in_2d_is_skipped_where_its_angle_wraps() {
    use std::f32::consts::{PI, TAU};
    in_every_format(|config| {
        let counts = [20.0, 0.0].map(|told_spin| {
            let mut pair = Pair::new(&config.clone().with_tolerance(0.01, 0.02));
            let entity = pair.sender.spawn("a").unwrap();
            pair.run(2.0, |pair| {
                let angle = (20.0 * pair.seconds() + PI) % TAU - PI;
                let body = snapwire::RigidBodyNetState::<snapwire::D2>::new([0.0; 2], angle);
                pair.set(entity, body.with_velocities([0.0; 2], told_spin));
            });
            pair.updates.len()
        });
        assert!(counts[0] <= 12 && counts[1] > 120, "{counts:?}");
    });
}
