//! The scene with joints, and its figures.

use snapwire::D3;

use crate::record::record;
use crate::report::simulate_with_report;
use crate::{CORRECTORS, assert_settled, figure, simulate, snapwire, stdout};

#[test]
fn ragdolls_are_followed_hold_together_and_come_to_rest() {
    let all = simulate("--scene ragdolls --seconds 6 --corrector all");
    for corrector in CORRECTORS {
        let summary = &all[corrector];
        assert!((1e-5..0.01).contains(&figure(summary, "joints/owner_gap_m/p99")), "{summary}");
        assert!(figure(summary, "joints/gap_m/p99") < 1e-4, "{summary}");
        assert_eq!(summary["joints"]["owner_gap_m"], all["blend"]["joints"]["owner_gap_m"]);
        assert_settled(summary);
    }
    assert!(figure(&all["forecast"], "error_m/mean") < 0.08, "{all}");
    assert!(figure(&all["history"], "error_m/mean") < 0.12, "{all}");
}

#[test]
fn the_replicas_world_has_the_joints_too() {
    // With nothing arriving, only its own joints can hold a falling ragdoll together.
    let summary = simulate("--scene ragdolls --seconds 2 --loss 100");
    assert!(figure(&summary, "error_m/mean") > 0.3, "{summary}");
    assert!(figure(&summary, "joints/gap_m/p99") < 0.01, "{summary}");
}

#[test]
fn only_a_scene_with_joints_or_carriers_has_their_figures() {
    for (scene, joints, riders) in
        [("ragdolls", true, false), ("platforms", false, true), ("walkers", false, false)]
    {
        let flags = format!("--scene {scene} --seconds 0.1");
        let (summary, table) = (simulate(&flags), stdout(&mut snapwire(&format!("simulate {flags}"))));
        assert_eq!([summary.get("joints").is_some(), table.contains("joint gap")], [joints; 2], "{scene}");
        assert_eq!([summary.get("riders").is_some(), table.contains("riding")], [riders; 2], "{scene}");
    }
}

#[test]
fn the_report_has_nine_joints_for_each_ragdoll() {
    let (_, run) = simulate_with_report("--scene ragdolls --seconds 0.1");
    let joints = run["joints"].as_array().unwrap();
    assert_eq!(joints.len(), 6 * 9);
    for joint in joints {
        let [first, second] = ["bodies/0", "bodies/1"].map(|end| figure(joint, end) as usize);
        assert!(first != second && first / 10 == second / 10, "{joint}");
    }
}

#[test]
fn recorded_ragdolls_fly_and_stay_inside_the_walls() {
    let lines = record("--scene ragdolls --seconds 8");
    assert_eq!(lines[0].len(), 60);
    let positions: Vec<_> =
        lines.concat().iter().map(|item| item.state.body::<D3>().unwrap().position).collect();
    assert!(positions.iter().all(|&[x, y, z]| x.abs().max(y.abs()) < 5.0 && z > -0.05));
    assert!(positions.iter().any(|position| position[2] > 2.0));
}
