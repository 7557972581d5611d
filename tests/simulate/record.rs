//! Scenes as traces.

use snapwire::D3;
use snapwire::json::{Item, Message, Reader};

use crate::{snapwire, stdout};

pub fn record(flags: &str) -> Vec<Vec<Item>> {
    let mut reader = Reader::new();
    let read = |line: &str| match reader.read(line.as_bytes()).unwrap() {
        Message::State(message) if message.refused().is_empty() => message.items().to_vec(),
        other => panic!("{other:?}"),
    };
    stdout(&mut snapwire(&format!("record {flags}"))).lines().map(read).collect()
}

#[test]
fn the_first_line_has_every_body() {
    let scenes = [("balls", 24), ("debris", 200), ("stack", 38), ("walkers", 8), ("pit2d", 60)];
    for (scene, bodies) in scenes {
        let lines = record(&format!("--scene {scene} --seconds 0.5"));
        assert_eq!((lines.len(), lines[0].len()), (30, bodies), "{scene}");
    }
}

#[test]
fn the_small_cubes_sleep_and_are_left_out() {
    // The first line is larger than any packet, which is more than a `Reader` takes.
    let trace = stdout(&mut snapwire("record --scene cubes --seconds 0.5"));
    let counts = |text| trace.lines().map(|line| line.matches(text).count()).collect::<Vec<_>>();
    assert_eq!((counts(r#""id":"#)[0], counts(r#""s":true"#)[0]), (901, 900));
    assert!(counts(r#""id":"#)[1..].iter().all(|count| (1..10).contains(count)));
}

#[test]
fn the_rate_thins_out_the_same_run() {
    let (full, thin) = (record("--scene balls --seconds 2"), record("--scene balls --seconds 2 --rate 20"));
    assert_eq!(thin.len(), 40);
    for (full, thin) in full.iter().step_by(3).zip(&thin) {
        assert_eq!((full[5].captured_at, full[5].state), (thin[5].captured_at, thin[5].state));
    }
    assert_ne!(record("--scene balls --seconds 2 --seed 2")[0], full[0]);
}

#[test]
fn walkers_climb_crouch_and_stay_inside_the_walls() {
    let items = record("--scene walkers").concat();
    let states: Vec<_> = items.iter().map(|item| item.state.mover::<D3>().unwrap()).collect();
    assert!(items.iter().all(|item| item.attributes.input.is_some()));
    assert!(states.iter().all(|state| state.position[0].abs().max(state.position[1].abs()) < 9.75));
    assert!(states.iter().any(|state| state.crouching));
    assert!(states.iter().any(|state| state.position[2] > 1.25 && state.fall_velocity == [0.0; 3]));
}
