//! The page's data. `scripts/check_report.mjs` checks the page itself in a browser.

use base64::Engine;
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::{CORRECTORS, figure, simulate, snapwire, stdout};

/// The printed figures of a run, and the data in its report.
pub fn simulate_with_report(flags: &str) -> (Value, Value) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.html");
    let printed = stdout(snapwire(&format!("simulate --json {flags} --report")).arg(&path));
    let page = std::fs::read_to_string(path).unwrap();
    let encoded = page.split_once(r#"octet-stream">"#).unwrap().1.split_once('<').unwrap().0;
    let gzip = base64::engine::general_purpose::STANDARD.decode(encoded).unwrap();
    (serde_json::from_str(&printed).unwrap(), serde_json::from_reader(GzDecoder::new(&gzip[..])).unwrap())
}

/// The mean horizontal speed of a view's replicas at a time.
pub fn horizontal_speed(run: &Value, view: usize, seconds: f64) -> f64 {
    let frame = seconds * figure(run, "tick_rate") / figure(run, "ticks_per_frame") - 1.0;
    let numbers = |list: &Value| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
    let tracks = run["views"][view]["replicas"].as_array().unwrap();
    let speeds = tracks.iter().map(|track| {
        let rows = numbers(&track["frames"]).partition_point(|&row| row <= frame);
        let [x, y] = [10, 11].map(|column| numbers(&track["columns"][column])[..rows].iter().sum::<f64>());
        x.hypot(y) / 1000.0
    });
    speeds.sum::<f64>() / tracks.len() as f64
}

#[test]
fn the_report_holds_the_run_that_was_measured() {
    let flags = "--seconds 2 --corrector all";
    let (summaries, run) = simulate_with_report(flags);
    assert_eq!(summaries, simulate(flags));

    let total = |list: &Value, part: fn(&Value) -> &Value| -> f64 {
        list.as_array().unwrap().iter().map(|frame| part(frame).as_f64().unwrap()).sum()
    };

    let kbits = total(&run["bytes"], |bytes| bytes) * 8.0 / 1000.0 / 2.0;
    assert!((kbits - figure(&summaries, "blend/kbits_per_second")).abs() < 1e-6);
    for (index, corrector) in CORRECTORS.into_iter().enumerate() {
        let view = &run["views"][index];
        assert_eq!(view["name"], corrector);
        assert_eq!(view["replicas"].as_array().unwrap().len(), 24);
        let blends = total(&view["outcomes"], |outcomes| &outcomes["blend"]);
        assert_eq!(blends, figure(&summaries[corrector], "outcomes/blend"));
    }
}
