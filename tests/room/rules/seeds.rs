//! A random network and way of following for each seed.

use fastrand::Rng;
use snapwire::room::Following;

use crate::game::{Corrector, DT, Setup, for_each};

/// Any five seeds in a row try each corrector, and kinematic following with one of them.
pub fn for_each_seed(test: impl Fn(Setup, &mut Rng)) {
    let seeds = std::env::var("SNAPWIRE_SEEDS").map_or(5, |text| text.parse().expect("a whole number"));
    // Each test's name is mixed in, so that the few default seeds cover more networks between them.
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    let salt = name.bytes().fold(0, |salt: u64, byte| salt.wrapping_mul(31).wrapping_add(byte.into()));
    let setups = (0..seeds).map(|seed: u64| {
        let mut random = Rng::with_seed(seed ^ salt);
        let dynamic = Corrector::ALL.get(seed as usize % 5).copied();
        Setup {
            corrector: dynamic.unwrap_or(Corrector::ALL[seed as usize / 5 % 4]),
            following: if dynamic.is_some() { Following::Dynamic } else { Following::Kinematic },
            is_star: random.bool(),
            delay: random.u32(0..=250) as f32 / 1000.0,
            rate: [2.0, 5.0, 10.0, 20.0, 30.0, 60.0][random.usize(..6)],
            loss: [0.0, 0.0, 0.03, 0.1][random.usize(..4)],
            seed,
            ..Setup::PLAIN
        }
    });
    for_each(setups, |setup| test(setup, &mut Rng::with_seed(!setup.seed ^ salt)));
}

pub fn between(random: &mut Rng, least: f32, most: f32) -> f32 {
    least + (most - least) * random.f32()
}

/// The seconds for which a peer may know nothing of what an owner has done: the delay, a wait for the next packet
/// on each hop, three more packets if some are lost, and a tick at each end.
pub fn blind_time(setup: &Setup) -> f32 {
    let packets = if setup.is_star { 2.0 } else { 1.0 } + if setup.loss > 0.0 { 3.0 } else { 0.0 };
    setup.delay + packets / setup.rate + 2.0 * DT
}

/// Whether a replica's corrector steers toward a target that stops once its snapshot is older than a limit, which is
/// 250 ms for blending and 350 ms for `Forecast`. Past that it brakes even a body in steady flight.
pub fn has_age_limit(setup: &Setup) -> bool {
    !setup.is_played() && setup.corrector != Corrector::History
}

/// A link on which snapshots stay within that limit, unless their owner crashes.
pub fn within_age_limit(setup: Setup) -> Setup {
    if !has_age_limit(&setup) {
        return setup;
    }
    let setup = Setup { rate: setup.rate.max(if setup.loss > 0.0 { 30.0 } else { 10.0 }), ..setup };
    let excess = blind_time(&setup) - if setup.corrector == Corrector::Blend { 0.25 } else { 0.35 };
    Setup { delay: (setup.delay - excess.max(0.0)).max(0.0), ..setup }
}
