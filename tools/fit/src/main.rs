//! Fits `schema/codes-v2.txt` to the traces that `scripts/fit_codes.sh` records, and prints the file.
//!
//! Usage: `snapwire-fit FOLDER > FILE`. Which symbols a sender writes does not depend on their codes, and all
//! arithmetic here is exact to the bit, so the same traces always give the same file.

mod book;
mod code;
mod games;
mod replay;

use anyhow::{Context, Result};
use snapwire::{Profile, VelocityPrecision};

use crate::book::{CONTEXTS, Tally};
use crate::code::SYMBOLS;
use crate::replay::{Run, Trace};

/// The traces of a family together count as this many updates.
const UPDATES_PER_FAMILY: f64 = 100_000.0;

/// The kinds of state, as `Inspection::symbols` numbers them.
const BODIES: &[usize] = &[0];
const MOVERS: &[usize] = &[2, 3];
const PLANAR: &[usize] = &[1];

/// One sort of motion to have codes for.
struct Family<'a> {
    name: &'static str,
    kinds: &'static [usize],
    traces: Vec<&'a Trace>,
    profiles: Vec<Profile>,
}

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).context("usage: snapwire-fit FOLDER > FILE")?;
    let read = |name: &str| Trace::read(&format!("{folder}/{name}.jsonl"));
    let (balls, pit, ragdolls) = (read("balls-60")?, read("pit2d-60")?, read("ragdolls-60")?);
    let (cubes, slow_cubes) = (read("cubes-60")?, read("cubes-30")?);
    let (debris, slow_debris) = (read("debris-60")?, read("debris-30")?);
    let (cars, slow_cars) = (read("derby-60")?, read("derby-30")?);
    let (walkers, platforms, players) = (read("walkers-60")?, read("platforms-60")?, games::arena());
    let (untidy_cars, untidy_debris) = (games::untidy(&cars), games::untidy(&debris));
    let jumpers = games::side_view(&players);

    let (step, omitted) = (VelocityPrecision::Step, VelocityPrecision::Omitted);
    let usual = Profile::default();
    let fine = Profile::new(1e-4, 2e-5, step(1e-4), step(1e-4))?;
    let half = Profile::new(1e-3, 1e-3, VelocityPrecision::Half, VelocityPrecision::Half)?;
    let coarse = Profile::new(5e-3, 5e-3, step(0.05), step(0.05))?;
    let [poses, fine_poses] =
        [Profile::new(2e-3, 5e-3, omitted, omitted)?, Profile::new(1e-3, 1e-3, omitted, omitted)?];
    let family = |name, kinds, traces: &[_], profiles: &[Profile]| Family {
        name,
        kinds,
        traces: traces.to_vec(),
        profiles: profiles.to_vec(),
    };
    let families = [
        family("debris", BODIES, &[&debris, &slow_debris, &balls], &[usual]),
        family("piles", BODIES, &[&cubes, &slow_cubes], &[usual]),
        family("mixed", BODIES, &[&ragdolls, &cubes, &debris, &cars, &untidy_debris], &[usual]),
        family("cars", BODIES, &[&cars, &slow_cars], &[usual]),
        family("untidy-cars", BODIES, &[&untidy_cars], &[usual]),
        family("coarse", BODIES, &[&debris, &cubes, &cars], &[coarse]),
        family("fine", BODIES, &[&debris, &cubes, &cars], &[fine]),
        family("untidy-fine", BODIES, &[&untidy_cars], &[fine]),
        family("half", BODIES, &[&debris, &cubes, &cars], &[half]),
        family("poses", BODIES, &[&cubes, &slow_cubes], &[poses]),
        family("flying-poses", BODIES, &[&debris, &cars], &[poses, fine_poses]),
        family("players", MOVERS, &[&players], &[usual]),
        family("walkers", MOVERS, &[&walkers, &platforms], &[usual]),
        family("planar-movers", MOVERS, &[&jumpers], &[usual]),
        family("planar", PLANAR, &[&pit], &[usual]),
        family("flat-poses", &[1, 2, 3], &[&pit, &walkers, &players], &[poses]),
    ];
    let tallies: Vec<Tally> = families.iter().map(Family::tally).collect::<Result<_>>()?;
    print!("{}", book::fitted(&tallies));
    Ok(())
}

impl Family<'_> {
    fn tally(&self) -> Result<Tally> {
        let mut counts = vec![0.0; CONTEXTS * SYMBOLS];
        for (trace, &profile) in
            self.traces.iter().flat_map(|trace| self.profiles.iter().map(move |it| (trace, it)))
        {
            let share =
                UPDATES_PER_FAMILY / (trace.updates() * self.traces.len() * self.profiles.len()) as f64;
            for (ack_delay_ms, weight) in [(100, 0.7), (50, 0.15), (200, 0.15)] {
                trace.replay(&Run { profile, ack_delay_ms }, |inspection| {
                    let own = inspection
                        .symbols
                        .iter()
                        .filter(|&place| self.kinds.contains(&(place / (CONTEXTS * SYMBOLS))));
                    own.for_each(|place| counts[place % (CONTEXTS * SYMBOLS)] += share * weight);
                })?;
            }
        }
        Ok(Tally { name: self.name, counts })
    }
}
