//! While nothing arrives, replicas run on rather than being held at a target that has stopped.

use crate::report::{horizontal_speed, simulate_with_report};
use crate::{assert_settled, figure, simulate};

const OUTAGE: &str = "--scene balls --seconds 3 --loss 0 --outage 700 --outage-at 2";

/// The share of their speed that the replicas still have when the outage ends.
fn speed_kept(run: &serde_json::Value, view: usize) -> f64 {
    horizontal_speed(run, view, 2.7) / horizontal_speed(run, view, 2.0)
}

#[test]
fn an_outage_of_700_ms_coasts_rather_than_drags_bodies_back() {
    let (summaries, run) = simulate_with_report(&format!("{OUTAGE} --corrector all"));
    for (view, corrector) in ["blend", "forecast", "history"].into_iter().enumerate() {
        let summary = &summaries[corrector];
        // All 24 balls, from 250 ms after the last packet until the next.
        let seconds = figure(summary, "outcomes/coast") / 24.0 / 60.0;
        assert!((0.4..0.6).contains(&seconds), "{summary}");
        assert!(speed_kept(&run, view) > 0.75, "{corrector} kept {}", speed_kept(&run, view));
        assert_settled(summary);
    }
}

#[test]
fn without_coasting_the_same_outage_holds_bodies_back() {
    let (summary, run) = simulate_with_report(&format!("{OUTAGE} --corrector blend --coast 0"));
    assert_eq!(figure(&summary, "outcomes/coast"), 0.0);
    assert!(speed_kept(&run, 0) < 0.4, "kept {}", speed_kept(&run, 0));
}

#[test]
fn a_slow_link_is_no_outage() {
    let summary = simulate("--seconds 3 --loss 0 --latency 400 --corrector blend");
    assert_eq!(figure(&summary, "outcomes/coast"), 0.0, "{summary}");
}
