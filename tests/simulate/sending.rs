//! What the rate, the budget, the profile and the tolerance do to the bytes.

use crate::{assert_settled, figure, simulate, snapwire, stdout};

#[test]
fn the_budget_is_used_but_never_exceeded() {
    for (flags, budget) in [
        ("--scene debris", 64.0),
        ("--scene pit2d --rate 60", 20.0),
        ("--scene pit2d --format json --rate 60", 256.0),
        ("--scene pit2d --outage 700 --tolerance 0.005", 9.6),
    ] {
        let summary = simulate(&format!("{flags} --budget {budget} --seconds 3 --loss 20 --corrector blend"));
        assert!(figure(&summary, "peak_kbits_per_second") <= budget, "{summary}");
        assert!(figure(&summary, "kbits_per_second") > 0.7 * budget, "{summary}");
        assert_settled(&summary);
    }
}

#[test]
fn a_higher_rate_costs_more() {
    let kbits = |rate| figure(&simulate(&format!("--seconds 3 --rate {rate}")), "kbits_per_second");
    assert!(kbits(10) * 2.0 < kbits(60));
}

#[test]
fn a_coarser_profile_costs_less_in_both_formats() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let coarse = r#"{"position":0.01,"rotation":0.02,"linear_velocity":0.1,"angular_velocity":0.2}"#;
    std::fs::write(&file, coarse).unwrap();
    for format in ["binary", "json"] {
        let flags = format!("--scene pit2d --seconds 2 --format {format}");
        let text = stdout(snapwire(&format!("simulate --json {flags} --profile")).arg(file.path()));
        let kbits =
            [serde_json::from_str(&text).unwrap(), simulate(&flags)].map(|s| figure(&s, "kbits_per_second"));
        assert!(kbits[0] < 0.9 * kbits[1], "{format}: {kbits:?}");
    }
}

#[test]
fn a_tolerance_saves_bytes_and_skipped_bodies_do_not_coast() {
    let flags = "--scene stack --seconds 8 --rate 60 --loss 0";
    let (fixed, driven) = (simulate(flags), simulate(&format!("{flags} --tolerance 0.02")));
    assert!(
        figure(&driven, "kbits_per_second") < 0.5 * figure(&fixed, "kbits_per_second"),
        "{driven} {fixed}"
    );
    assert!(figure(&driven, "error_m/mean") < figure(&fixed, "error_m/mean") + 0.02, "{driven} {fixed}");
    assert_eq!(figure(&driven, "outcomes/coast"), 0.0, "{driven}");
    assert_settled(&driven);
}
