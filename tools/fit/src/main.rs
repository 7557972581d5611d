//! Fits `schema/code-lengths.txt` to traces, and prints the new file.
//!
//! Usage: `snapwire-fit TRACE... > FILE`. The lengths are part of the format, so new ones need a new version.

mod games;
mod lengths;
mod replay;

use anyhow::{Result, ensure};
use snapwire::{Profile, VelocityPrecision};

use crate::lengths::Tables;
use crate::replay::{Run, Trace};

/// Every trace counts as this many updates, so that a long one does not drown out the others.
const UPDATES_PER_TRACE: f64 = 60_000.0;

/// The settings to fit for, each with its weight. The turn of the axes makes any of them fit to be up.
fn runs() -> Result<Vec<(Run, f64)>> {
    let step = VelocityPrecision::Step;
    let default = Profile::default();
    let fine = Profile::new(1e-4, 2e-5, step(1e-4), step(1e-4))?;
    let half = Profile::new(1e-3, 1e-3, VelocityPrecision::Half, VelocityPrecision::Half)?;
    let coarse = Profile::new(5e-3, 5e-3, step(0.05), step(0.05))?;
    let pose = Profile::new(2e-3, 5e-3, VelocityPrecision::Omitted, VelocityPrecision::Omitted)?;
    let settings = [
        (default, 100, 0.0, 1.0),
        (default, 50, 0.05, 0.1),
        (default, 200, 0.05, 0.1),
        (fine, 100, 0.0, 0.2),
        (half, 100, 0.0, 0.02),
        (coarse, 100, 0.0, 0.05),
        (pose, 100, 0.01, 1.0),
    ];
    let turned = |(profile, ack_delay_ms, loss, weight)| {
        (0..3).map(move |turns| (Run { profile, ack_delay_ms, loss, turns }, weight / 3.0))
    };
    Ok(settings.into_iter().flat_map(turned).collect())
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    ensure!(!paths.is_empty(), "usage: snapwire-fit TRACE... > FILE");
    let tables = Tables::parse(include_str!("../../../schema/code-lengths.txt"));
    let mut counts = vec![0.0; tables.places()];
    let mut traces = vec![(games::arena(), 3.0)];
    for path in &paths {
        let scene = Trace::read(path)?;
        traces.extend([(games::untidy(&scene), 0.3), (scene, 1.0)]);
    }
    for (trace, share) in traces {
        for (run, weight) in runs()? {
            let weight = share * weight * UPDATES_PER_TRACE / trace.updates() as f64;
            trace.replay(&run, |_, inspection| {
                inspection.symbols.iter().for_each(|&place| counts[place] += weight)
            })?;
        }
    }
    print!("{}", tables.fitted(&counts));
    Ok(())
}
