//! Peers of the two releases talk to each other.

use crate::ends::Release;
use crate::stream_run::Ends;
use crate::{room_run, scenarios, stream_run};

/// Prints each failure, and says whether there was none.
pub fn check(first: &dyn Release, today: &dyn Release) -> bool {
    let mut runs = 0;
    let mut failures = 0;
    // The release that leads is a stream's sender. In a room it has the relay and the smallest name.
    for (leader, releases) in [("the first release", [first, today]), ("today's", [today, first])] {
        let mut attempt = |name: &str, run: &dyn Fn(u64) -> Result<(), String>| {
            // Each run has a seed of its own, so that each meets other links.
            let seed = runs;
            runs += 1;
            if let Err(fault) = run(seed) {
                failures += 1;
                println!("FAILED {name}, led by {leader}, seed {seed}: {fault}");
            }
        };
        let [sender, receiver] = releases;
        for scenario in scenarios::streams() {
            attempt(&scenario.name, &|seed| stream_run::run(&scenario, Ends { sender, receiver }, seed));
        }
        for scenario in scenarios::rooms() {
            attempt(&scenario.name, &|seed| room_run::run(&scenario, releases, seed));
        }
    }
    println!("The first release and today's interoperate in {} of {runs} runs.", runs - failures);
    failures == 0
}
