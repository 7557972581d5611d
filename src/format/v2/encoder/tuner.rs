//! Learns a stream's parameters from a trickle of its motion. Peers are sent each change, so there are few.

use super::source::Source;
use super::versions::Versions;
use crate::format::binary::Estimator;
use crate::format::cpu::accelerated;
use crate::format::quantise::WireTime;
use crate::format::v2::codes::FAMILIES;
use crate::format::v2::motion::{Baseline, LANES, Model, MotionWriter, Sample};
use crate::format::v2::packet::TREND_STATES;
use crate::format::v2::parameters::Parameters;
use crate::world::World;

/// How many entities are tried in every family at a time, against baselines this many quarter milliseconds old.
const TRIAL_ENTITIES: usize = 8;
const TRIAL_AGE: i64 = 400;
/// The families are compared after this many updates of one kind, and then the older ones count for half.
const VERDICT_UPDATES: u32 = 96;
/// The wait between trials grows to this many rounds, since a game's sort of motion rarely changes.
const LONGEST_WAIT: u64 = 48;

#[derive(Debug, Default)]
pub(super) struct Tuner {
    estimator: Estimator,
    last_time: WireTime,
    trials: u64,
    next_trial: u64,
    turn: usize,
    /// For each kind of state.
    tallies: [Tally; 4],
    writer: Option<Box<MotionWriter>>,
}

#[derive(Debug, Default)]
struct Tally {
    updates: u32,
    bits: [u32; FAMILIES],
}

impl Tuner {
    /// Looks at the round that is about to close, and returns the parameters for it.
    pub fn observe(&mut self, source: &Source, world: &World, time: WireTime) -> Parameters {
        let Source { quantiser, model, entities, .. } = source;
        let tick = (time.0 - std::mem::replace(&mut self.last_time, time).0).clamp(0, 4000);
        self.estimator.tick += (tick - self.estimator.tick) / 4;
        self.estimator.observe(quantiser, time, &world.changed, |index| {
            let newest = world.ids.is_used(index).then(|| entities[index as usize].newest())?;
            Some((&newest.state, newest.time))
        });
        let mut parameters = Parameters {
            physics: self.estimator.physics,
            numbers: u8::try_from(entities.len())
                .ok()
                .filter(|&it| it <= Parameters::MAX_NUMBERS)
                .unwrap_or(0),
            ..model.parameters
        };
        let damping = (self.estimator.angular_damping * 1024.0 + 0.5) as u16;
        if damping.abs_diff(parameters.angular_damping) > 4 + damping / 32 {
            parameters.angular_damping = damping;
        }
        if world.round >= self.next_trial && !world.changed.is_empty() {
            self.trials += 1;
            self.next_trial = world.round + (1 + self.trials / 4).min(LONGEST_WAIT);
            self.try_families(model, world, entities);
            for (tally, family) in self.tallies.iter_mut().zip(&mut parameters.families) {
                tally.judge(family);
            }
        }
        parameters
    }

    fn try_families(&mut self, model: &Model, world: &World, entities: &[Versions]) {
        let (mut baselines, mut samples, mut count) = ([Baseline::BLANK; LANES], [Sample::BLANK; LANES], 0);
        for _ in 0..TRIAL_ENTITIES.min(world.changed.len()) {
            // A stride that is prime spreads the trials over the entities.
            self.turn = self.turn.wrapping_add(7919) % (1 << 30);
            let versions = &entities[world.changed[self.turn % world.changed.len()] as usize];
            let oldest = versions.ring.len() - 1;
            let age = (1..oldest)
                .find(|&age| versions.time.0 - versions.ring[age].sample.time.0 >= TRIAL_AGE)
                .unwrap_or(oldest);
            let trend_age = if model.follows_trends() { oldest.min(age + TREND_STATES) } else { age };
            if let Some(baseline) = versions.baseline(age, trend_age).filter(|_| age > 0) {
                (baselines[count], samples[count]) = (baseline, versions.newest());
                count += 1;
            }
        }
        if count == 0 {
            return;
        }
        let writer = self.writer.get_or_insert_default();
        accelerated(
            #[inline(always)]
            || writer.prepare(model, count, &baselines, &samples),
        );
        for (lane, sample) in samples[..count].iter().enumerate() {
            if let Some(costs) = writer.costs(model, lane) {
                let tally = &mut self.tallies[sample.state.flags.kind() as usize % 4];
                tally.updates += 1;
                tally.bits.iter_mut().zip(costs).for_each(|(bits, cost)| *bits += cost);
            }
        }
    }
}

impl Tally {
    fn judge(&mut self, family: &mut u8) {
        if self.updates < VERDICT_UPDATES {
            return;
        }
        let best = (0..FAMILIES).min_by_key(|&family| self.bits[family]).unwrap_or_default();
        if self.bits[best] + self.bits[best] / 100 < self.bits[usize::from(*family)] {
            *family = best as u8;
        }
        *self = Self { updates: 0, bits: self.bits.map(|bits| bits / 2) };
    }
}
