//! Over a very bad link, every replica still ends asleep beside its owner.

use crate::{CORRECTORS, assert_settled, figure, simulate};

fn settles(flags: &str) {
    let all = simulate(&format!("--corrector all --latency 100 --jitter 30 --loss 20 {flags}"));
    for corrector in CORRECTORS {
        assert!(figure(&all[corrector], "error_m/mean") > 0.005, "nothing happened: {all}");
        assert_settled(&all[corrector]);
    }
}

#[test]
fn stack_settles() {
    (1..=3).for_each(|seed| settles(&format!("--scene stack --seed {seed}")));
}

#[test]
fn stack_settles_in_json() {
    settles("--scene stack --format json --seconds 6");
}

#[test]
fn cubes_settle() {
    // Long enough to roll, to blow and to pull.
    settles("--scene cubes --seconds 10");
}

#[test]
fn the_2d_scene_settles() {
    settles("--scene pit2d --seconds 3");
}

#[test]
fn a_dead_link_does_not_count_as_settled() {
    let summary = simulate("--scene stack --loss 100 --seconds 3");
    assert!(figure(&summary, "settled/max_error_m") > 1.0, "{summary}");
    assert_eq!(figure(&summary, "outcomes/snap"), 0.0);
}
