//! The scene with carriers and doors, and its figures.

use snapwire::json::Item;
use snapwire::{D3, RigidBodyNetState};

use crate::record::record;
use crate::{CORRECTORS, figure, simulate};

#[test]
fn crates_and_characters_ride_and_the_scene_comes_to_rest() {
    let all = simulate("--scene platforms --seconds 8 --corrector all");
    for corrector in CORRECTORS {
        let summary = &all[corrector];
        assert!(figure(summary, "riders/bodies/seconds") > 8.0, "{summary}");
        assert!(figure(summary, "riders/characters/seconds") > 10.0, "{summary}");
        assert!((1e-6..0.02).contains(&figure(summary, "riders/characters/error_m/mean")), "{summary}");
        let limit = if corrector == "blend" { 0.1 } else { 0.02 };
        assert!(figure(summary, "riders/bodies/error_m/mean") < limit, "{summary}");
        assert_eq!(figure(summary, "settled/owner_awake"), 0.0, "{summary}");
        assert_eq!(figure(summary, "settled/awake"), 0.0, "{summary}");
    }
}

#[test]
fn only_the_owner_moves_the_carriers() {
    let summary = simulate("--scene platforms --seconds 6 --loss 100");
    assert!(figure(&summary, "settled/max_error_m") > 7.0, "{summary}");
}

#[test]
fn recorded_machines_are_kinematic_and_carry_their_crates() {
    let items = record("--scene platforms --seconds 8").concat();
    let states = |name: &str| -> Vec<RigidBodyNetState<D3>> {
        items.iter().filter(|item| item.name == name).map(|item| item.state.body().unwrap()).collect()
    };
    let travel = |name: &str, axis: usize| {
        let places: Vec<f32> = states(name).iter().map(|state| state.position[axis]).collect();
        places.iter().map(|place| (place - places[0]).abs()).fold(0.0, f32::max)
    };
    for machine in ["ferry", "turntable", "lift", "sliding-door", "hinged-door"] {
        assert!(states(machine).iter().all(|state| state.kinematic), "{machine}");
    }
    for (name, axis, distance) in [
        ("ferry", 0, 8.0),
        ("ferry-crate", 0, 8.0),
        ("turntable-crate", 1, 0.9),
        ("lift", 2, 2.3),
        ("lift-crate", 2, 2.3),
        ("sliding-door", 0, 2.0),
        ("hinged-door", 1, 1.0),
    ] {
        assert!((travel(name, axis) - distance).abs() < 0.15, "{name}: {}", travel(name, axis));
    }
}

#[test]
fn recorded_characters_ride_the_lift_and_pass_the_doors_or_are_stopped_by_them() {
    let items = record("--scene platforms").concat();
    let is_character = |item: &&Item| item.state.mover::<D3>().is_some();
    let characters: Vec<_> = items.iter().filter(is_character).collect();
    assert!(characters.iter().all(|item| item.attributes.input.is_some()));
    let states: Vec<_> = characters.iter().map(|item| item.state.mover::<D3>().unwrap()).collect();
    assert!(states.iter().any(|state| state.position[2] > 3.3));
    for door in [-3.0, 3.0] {
        let is_in_doorway = |[x, y, _]: [f32; 3]| (x - door).abs() < 1.0 && (y - 6.5).abs() < 0.1;
        assert!(states.iter().any(|state| is_in_doorway(state.position)), "the door at {door}");
    }
    let is_at_a_door = |[x, y, _]: [f32; 3]| (x.abs() - 3.0).abs() < 1.0 && (y - 6.5).abs() < 0.5;
    assert!(
        states.iter().any(|state| is_at_a_door(state.position) && state.velocity.unwrap()[1].abs() < 0.1)
    );
}
