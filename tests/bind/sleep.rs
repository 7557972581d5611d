//! Sleepers are left alone until something moves them.

use super::rig::{CORRECTORS, Corrector, Rig};
use super::vector;

fn visits(rig: &Rig) -> usize {
    rig.owned.keys().filter(|name| rig.binding.outcome(rig.id(name).unwrap()).is_some()).count()
}

fn sleeping_row(corrector: Corrector) -> Rig {
    let mut rig = Rig::new(corrector);
    for index in 0..20 {
        rig.spawn_crate(&index.to_string(), 2.0 * index as f32);
    }
    rig.run(400);
    rig
}

#[test]
fn only_what_moves_is_visited() {
    for corrector in CORRECTORS {
        let mut rig = sleeping_row(corrector);
        assert_eq!([visits(&rig), rig.binding.poses(0.5).count()], [0, 20], "{corrector:?}");
        rig.owner_body("7").set_linvel(vector(0.0, 5.0), true);
        rig.run(30);
        assert!(visits(&rig) == 1 && rig.place("7").y > 1.0, "{corrector:?}");
    }
}

#[test]
fn a_sleeper_that_is_pushed_here_is_put_back() {
    for corrector in CORRECTORS {
        let mut rig = sleeping_row(corrector);
        let body = rig.replica_body("7");
        body.set_translation(body.translation() + vector(0.4, 0.0), true);
        body.set_linvel(vector(2.0, 2.0), true);
        rig.run(2);
        assert_eq!(visits(&rig), 1, "{corrector:?}");
        rig.run(400);
        assert!(rig.error("7") < 0.025 && visits(&rig) == 0, "{corrector:?}: {}", rig.error("7"));
        assert!(rig.replica_body("7").translation().distance(rig.place("7")) < 1e-3, "{corrector:?}");
    }
}

#[test]
fn a_sleeper_that_is_teleported_sleeps_on_in_its_new_place() {
    for corrector in CORRECTORS {
        let mut rig = sleeping_row(corrector);
        rig.teleport("0", vector(-5.0, 0.0));
        rig.owner_body("0").sleep();
        rig.run(300);
        assert!(rig.error("0") < 0.025 && visits(&rig) == 0, "{corrector:?}: {}", rig.error("0"));
    }
}
