//! The result of a run, as JSON or as a table.

use serde::Serialize;

use super::joints::JointGaps;
use super::metrics::{Meter, Outcomes, Settled, Spread, figure, kbits_per_second};
use super::queue::Queueing;
use super::riders::Riders;
use super::time::TICK_RATE;

/// The figures of one corrector. The field names are the command's JSON output.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub scene: String,
    pub corrector: String,
    pub error_m: Spread,
    pub step_error_m: Spread,
    pub rotation_error_deg: Spread,
    /// Only for a scene with joints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joints: Option<JointGaps>,
    /// Only for a scene with carriers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub riders: Option<Riders>,
    pub kbits_per_second: f64,
    pub peak_kbits_per_second: f64,
    /// Only with a bottleneck.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queueing>,
    pub outcomes: Outcomes,
    pub settled: Settled,
}

/// The one summary, or all of them keyed by corrector.
pub fn json(summaries: &[Summary], by_corrector: bool) -> serde_json::Result<String> {
    struct ByCorrector<'a>(&'a [Summary]);

    impl Serialize for ByCorrector<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|summary| (&summary.corrector, summary)))
        }
    }

    match summaries {
        [only] if !by_corrector => serde_json::to_string(only),
        several => serde_json::to_string(&ByCorrector(several)),
    }
}

/// A heading row and a row per figure, with a column per corrector.
pub fn rows(summaries: &[Summary]) -> Vec<Vec<String>> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for summary in summaries {
        for (index, (label, value)) in summary.cells().into_iter().enumerate() {
            if index == rows.len() {
                rows.push(vec![label.to_owned()]);
            }
            rows[index].push(value);
        }
    }
    rows
}

pub fn table(rows: &[Vec<String>]) -> String {
    let line = |row: &Vec<String>| {
        row[1..].iter().fold(format!("{:<24}", row[0]), |line, cell| format!("{line}{cell:>13}"))
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

impl Summary {
    pub fn new(
        scene: String,
        corrector: String,
        meter: &Meter,
        mean_kbits_per_second: f64,
        peak_bytes_per_second: u64,
        settled: Settled,
    ) -> Self {
        Self {
            scene,
            corrector,
            error_m: meter.error.spread(),
            step_error_m: meter.step_error.spread(),
            rotation_error_deg: meter.rotation_error.spread(),
            joints: None,
            riders: None,
            kbits_per_second: mean_kbits_per_second,
            peak_kbits_per_second: kbits_per_second(peak_bytes_per_second, TICK_RATE),
            queue: None,
            outcomes: meter.outcomes,
            settled,
        }
    }

    pub fn with_queue(self, queue: Option<Queueing>) -> Self {
        Self { queue, ..self }
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let cm = |metres: Option<f32>| figure(metres.map(|metres| metres * 100.0));
        let Self { error_m, step_error_m, outcomes, settled, .. } = self;
        let mut cells = vec![
            ("corrector", self.corrector.clone()),
            ("error, mean (cm)", cm(error_m.mean)),
            ("error, p95 (cm)", cm(error_m.p95)),
            ("step error, mean (cm)", cm(step_error_m.mean)),
            ("step error, p95 (cm)", cm(step_error_m.p95)),
            ("rotation error, mean (°)", figure(self.rotation_error_deg.mean)),
        ];
        if let Some(JointGaps { gap_m, owner_gap_m }) = self.joints {
            cells.extend([
                ("joint gap, mean (cm)", cm(gap_m.mean)),
                ("joint gap, p99 (cm)", cm(gap_m.p99)),
                ("owner's gap, mean (cm)", cm(owner_gap_m.mean)),
                ("owner's gap, p99 (cm)", cm(owner_gap_m.p99)),
            ]);
        }
        if let Some(Riders { characters, bodies }) = self.riders {
            cells.extend([
                ("riding walker, mean (cm)", cm(characters.error_m.mean)),
                ("riding walker, p99 (cm)", cm(characters.error_m.p99)),
                ("riding walker, time (s)", format!("{:.1}", characters.seconds)),
                ("riding body, mean (cm)", cm(bodies.error_m.mean)),
                ("riding body, p99 (cm)", cm(bodies.error_m.p99)),
                ("riding body, time (s)", format!("{:.1}", bodies.seconds)),
            ]);
        }
        cells.extend([
            ("kbit/s, mean", format!("{:.1}", self.kbits_per_second)),
            ("kbit/s, peak", format!("{:.1}", self.peak_kbits_per_second)),
            ("outcome none", outcomes.none.to_string()),
            ("outcome blend", outcomes.blend.to_string()),
            ("outcome snap", outcomes.snap.to_string()),
            ("outcome sleep", outcomes.sleep.to_string()),
            ("outcome coast", outcomes.coast.to_string()),
            ("settled, max error (cm)", cm(Some(settled.max_error_m))),
            ("settled, awake", settled.awake.to_string()),
        ]);
        if settled.owner_awake > 0 {
            cells.push(("settled, owner awake", settled.owner_awake.to_string()));
        }
        if let Some(ownership) = settled.ownership {
            cells.push(("settled, unowned", ownership.unowned.to_string()));
            cells.push(("settled, disputed", ownership.disputed.to_string()));
        }
        cells.extend(self.queue.iter().flat_map(Queueing::cells));
        cells
    }
}
