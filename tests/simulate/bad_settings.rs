//! A bad setting ends the command with an error that names it.

use crate::snapwire;

fn assert_refused(line: &str, cause: &str) {
    let output = snapwire(line).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {complaint}");
    // The usage that may follow names flags too.
    let error = complaint.split("\n\n").next().unwrap();
    assert!(output.stdout.is_empty() && error.contains(cause), "{line}: {complaint}");
}

#[test]
fn negative_and_non_finite_numbers_are_refused_by_name() {
    let simulate = "latency jitter loss rate budget seconds seed outage outage-at tolerance angle-tolerance coast \
                    bottleneck queue";
    for (command, flags) in [("simulate", simulate), ("record --scene balls", "seconds rate seed")] {
        for flag in flags.split(' ') {
            for value in [" -1", " NaN", " inf", "=-inf", " -inf", " -.5", " 1e300", " fast"] {
                assert_refused(&format!("{command} --{flag}{value}"), &format!("--{flag}"));
            }
        }
    }
}

#[test]
fn values_that_make_no_sense_are_refused_by_name() {
    for (flags, cause) in [
        ("--loss 101", "--loss"),
        ("--rate 0", "--rate"),
        ("--rate 61", "--rate"),
        ("--seconds 0", "--seconds"),
        ("--budget 6", "--budget"),
        ("--outage 700 --outage-at 15", "--outage-at"),
        ("--outage-at 1", "--outage"),
        ("--bottleneck 0", "--bottleneck"),
        ("--bottleneck 1000.5", "whole number"),
        ("--bottleneck 4294967296", "--bottleneck"),
        ("--bottleneck 1000 --queue 0.5", "--queue"),
        ("--queue 1000", "--bottleneck"),
        ("--angle-tolerance 1", "--tolerance"),
        ("--scene moon", "--scene"),
        ("--corrector magic", "--corrector"),
        ("--format xml", "--format"),
        ("--profile no-such-profile.json", "no-such-profile.json"),
        ("--report no-such-folder/run.html", "no-such-folder"),
        ("--report -", "--report"),
        ("--scene cars --corrector history", "--corrector"),
        ("--scene cars --coast 0", "--coast"),
        ("--scene cars --format v1", "--format"),
        ("--scene cars --format json", "--format"),
        ("--scene cars --peers 2", "--peers"),
    ] {
        assert_refused(&format!("simulate {flags}"), cause);
    }
}
