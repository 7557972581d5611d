//! Driven cars, as a trace and over a network.

use glam::{Quat, Vec3};
use snapwire::{D3, RigidBodyNetState};

use crate::record::record;
use crate::{assert_settled, figure, simulate};

/// The states of one body, from all lines that have it.
fn track(lines: &[Vec<snapwire::json::Item>], body: usize) -> Vec<RigidBodyNetState<D3>> {
    let items = lines.iter().flatten().filter(|item| item.name == format!("b{body}"));
    items.map(|item| item.state.body().unwrap()).collect()
}

#[test]
fn every_car_keeps_racing_climbs_the_banks_flips_and_stays_in_the_hall() {
    for seed in 1..=3 {
        let lines = record(&format!("--scene derby --seconds 90 --rate 10 --seed {seed}"));
        for car in 1..=6 {
            let states = track(&lines, car);
            let share = |test: fn(&RigidBodyNetState<D3>) -> bool| {
                states.iter().filter(|state| test(state)).count() as f64 / lines.len() as f64
            };
            let racing = share(|state| (10.0..26.0).contains(&Vec3::from(state.linear_velocity).length()));
            let upside_down = share(|state| (Quat::from_array(state.rotation) * Vec3::Z).z < -0.5);
            assert!(racing > 0.5, "seed {seed}: car {car} races for a share of {racing}");
            assert!(upside_down > 0.0 && upside_down < 0.15, "seed {seed}: car {car}: {upside_down}");
            assert!(share(|state| state.position[2] > 3.0) > 0.0, "seed {seed}: car {car} stays low");
        }
        for state in (0..=6).flat_map(|body| track(&lines, body)) {
            let position = Vec3::from(state.position);
            assert!(position.truncate().length() < 49.0 && (0.0..22.0).contains(&position.z), "{position}");
        }
        let ball = track(&lines, 0);
        assert!(ball.iter().any(|state| Vec3::from(state.linear_velocity).length() > 20.0), "seed {seed}");
    }
}

#[test]
fn the_seed_decides_the_match() {
    let [first, again, other] =
        [1, 1, 2].map(|seed| record(&format!("--scene derby --seconds 5 --seed {seed}")));
    assert!(first == again && first.last() != other.last());
}

#[test]
fn replicas_follow_the_cars_and_settle() {
    let summary = simulate("--scene derby --seconds 8");
    assert!(figure(&summary, "error_m/mean") < 0.15, "{summary}");
    assert_settled(&summary);
}
