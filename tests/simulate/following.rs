//! Replicas stay close, in each dimension and format.

use crate::{CORRECTORS, assert_settled, figure, simulate, snapwire, stdout};

#[test]
fn both_formats_follow_alike_and_binary_is_smaller() {
    for scene in ["balls", "pit2d"] {
        let [binary, json] = ["binary", "json"]
            .map(|format| simulate(&format!("--scene {scene} --seconds 4 --format {format}")));
        for summary in [&binary, &json] {
            assert!(figure(summary, "error_m/mean") < 0.05, "{summary}");
            assert!(figure(summary, "error_m/p95") < 0.25, "{summary}");
            assert_settled(summary);
        }
        assert!(figure(&binary, "kbits_per_second") * 10.0 < figure(&json, "kbits_per_second"));
    }
}

#[test]
fn forwarded_input_keeps_walkers_closer() {
    for format in ["binary", "json"] {
        let flags = format!("--scene walkers --seconds 8 --loss 20 --format {format}");
        let (driven, dragged) = (simulate(&flags), simulate(&format!("{flags} --no-input")));
        assert!(figure(&driven, "error_m/mean") < 0.25, "{driven}");
        assert!(
            figure(&driven, "error_m/mean") < 0.5 * figure(&dragged, "error_m/mean"),
            "{driven} {dragged}"
        );
        assert_settled(&driven);
    }
}

#[test]
fn the_error_grows_with_the_latency() {
    let error = |latency| figure(&simulate(&format!("--seconds 5 --latency {latency}")), "error_m/mean");
    assert!(error(25) * 2.0 < error(200));
}

#[test]
fn a_run_repeats_exactly_alone_or_side_by_side() {
    let all = simulate("--seconds 2 --corrector all");
    for corrector in CORRECTORS {
        assert_eq!(simulate(&format!("--seconds 2 --corrector {corrector}")), all[corrector]);
    }
    assert_ne!(simulate("--seconds 2 --corrector blend --seed 2")["error_m"], all["blend"]["error_m"]);
}

#[test]
fn the_table_has_a_column_per_corrector() {
    let table = stdout(&mut snapwire("simulate --seconds 1 --corrector all"));
    assert!(table.split_whitespace().skip(1).take(4).eq(CORRECTORS), "{table}");
}

#[test]
fn a_run_too_short_to_measure_has_no_error_figure() {
    assert!(simulate("--seconds 0.2")["error_m"]["mean"].is_null());
}
