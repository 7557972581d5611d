//! A bottleneck delays and drops packets, and the figures say by how much.

use crate::{assert_settled, figure, simulate, snapwire, stdout};

#[test]
fn a_wide_bottleneck_drops_nothing_and_hardly_delays() {
    let summary = simulate("--seconds 2 --bottleneck 10000000");
    assert!(figure(&summary, "queue/offered") >= 40.0, "{summary}");
    assert_eq!(figure(&summary, "queue/dropped"), 0.0, "{summary}");
    assert!(figure(&summary, "queue/delay_ms/p99") < 1.0, "{summary}");
    assert_settled(&summary);
}

#[test]
fn the_queue_bounds_the_delay_and_drops_the_rest() {
    // In JSON, either scene opens with a burst of several packets, which overflows this queue.
    for scene in ["pit2d", "sandbox --peers 2"] {
        let summary =
            simulate(&format!("--scene {scene} --format json --seconds 3 --bottleneck 20000 --queue 2500"));
        let (dropped, offered) = (figure(&summary, "queue/dropped"), figure(&summary, "queue/offered"));
        assert!(0.0 < dropped && dropped < offered, "{summary}");
        assert!((20.0..=125.1).contains(&figure(&summary, "queue/delay_ms/p99")), "{summary}");
    }
}

#[test]
fn the_queue_is_reported_only_if_there_is_a_bottleneck() {
    let table = |flags| stdout(&mut snapwire(&format!("simulate --scene walkers --seconds 1 {flags}")));
    let with_bottleneck = table("--bottleneck 5000");
    assert!(with_bottleneck.contains("queue delay, p95 (ms)") && with_bottleneck.contains("queue, dropped"));
    assert!(!table("").contains("queue") && !table("--json").contains("queue"));
}
