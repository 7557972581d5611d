//! Learns a stream's parameters from a trickle of its motion. Peers are sent each change, so there are few.

use super::source::Source;
use super::versions::Versions;
use crate::format::binary::Estimator;
use crate::format::cpu::accelerated;
use crate::format::quantise::WireTime;
use crate::format::v2::codes::Chooser;
use crate::format::v2::motion::{Baseline, LANES, Model, MotionWriter, Sample};
use crate::format::v2::packet::TREND_STATES;
use crate::format::v2::parameters::Parameters;
use crate::world::World;

/// Updates are tried against baselines this many quarter milliseconds old, and at most so many in a round.
const TRIAL_AGE: i64 = 400;
const TRIALS_PER_ROUND: usize = 8;
/// The codes are chosen after so many trials: soon at first, and then from samples large enough to trust.
const FIRST_TRIALS: usize = 128;
const MOST_TRIALS: usize = 2048;
/// The rounds between trials grow to this while the codes stay, since a game's sort of motion rarely changes.
const LONGEST_WAIT: u64 = 32;

#[derive(Debug, Default)]
pub(super) struct Tuner {
    estimator: Estimator,
    last_time: WireTime,
    /// It is made once something moves.
    trials: Option<Box<Trials>>,
    wait: u64,
    next_round: u64,
}

/// Codes a sample of the updates, only to see their symbols.
#[derive(Debug, Default)]
struct Trials {
    /// The start of its trend, the baseline and the state of each update that waits for a full batch.
    waiting: Vec<[Sample; 3]>,
    writer: MotionWriter,
    chooser: Chooser,
    done: usize,
    needed: usize,
    turn: usize,
}

impl Tuner {
    /// Looks at the round that is about to close, and changes the parameters if that pays.
    pub fn observe(&mut self, source: &mut Source, world: &World, time: WireTime) {
        let Source { quantiser, parameters, model, entities, .. } = source;
        let tick = (time.0 - std::mem::replace(&mut self.last_time, time).0).clamp(0, 4000);
        self.estimator.tick += (tick - self.estimator.tick) / 4;
        self.estimator.observe(quantiser, time, &world.changed, |index| {
            let newest = world.ids.is_used(index).then(|| entities[index as usize].newest())?;
            Some((&newest.state, newest.time))
        });
        let damping = (self.estimator.angular_damping * 1024.0 + 0.5) as u16;
        let has_new_physics = self.estimator.physics != parameters.physics
            || damping.abs_diff(parameters.angular_damping) > 8 + damping / 16;
        if has_new_physics {
            (parameters.physics, parameters.angular_damping) = (self.estimator.physics, damping);
        }
        let has_new_codes =
            world.round >= self.next_round && self.try_codes(parameters, model, world, entities);
        if has_new_physics || has_new_codes {
            parameters.revision += 1;
            model.adopt(quantiser, parameters);
        }
    }

    fn try_codes(
        &mut self,
        parameters: &mut Parameters,
        model: &Model,
        world: &World,
        entities: &[Versions],
    ) -> bool {
        self.next_round = world.round + self.wait;
        let trials = self.trials.get_or_insert_with(Trials::new);
        trials.pick(model, &world.changed, entities);
        if trials.done < trials.needed {
            return false;
        }
        let is_improved = trials.chooser.improve(&mut parameters.codes);
        let is_settled = !is_improved && trials.needed > FIRST_TRIALS;
        self.wait = (self.wait.max(1) * if is_settled { 8 } else { 2 }).min(LONGEST_WAIT);
        (trials.done, trials.needed) = (0, (4 * trials.needed).min(MOST_TRIALS));
        is_improved
    }
}

impl Trials {
    fn new() -> Box<Self> {
        let mut trials =
            Box::new(Self { waiting: Vec::with_capacity(LANES), needed: FIRST_TRIALS, ..Self::default() });
        trials.chooser.reserve(5 * (MOST_TRIALS + LANES));
        trials
    }

    fn pick(&mut self, model: &Model, changed: &[u32], entities: &[Versions]) {
        for _ in 0..TRIALS_PER_ROUND.min(changed.len()) {
            // A stride that is prime spreads the trials over the entities.
            self.turn = (self.turn + 7919) % (1 << 30);
            let versions = &entities[changed[self.turn % changed.len()] as usize];
            let oldest = versions.ring.len() - 1;
            let is_old = |&age: &usize| versions.time.0 - versions.ring[age].sample.time.0 >= TRIAL_AGE;
            let age = (1..oldest).find(is_old).unwrap_or(oldest);
            if let Some(baseline) = versions.baseline(age, oldest.min(age + TREND_STATES)).filter(|_| age > 0)
            {
                self.waiting.push([*baseline.earlier, *baseline.latest, *versions.newest()]);
            }
            if self.waiting.len() == LANES {
                self.run(model);
            }
        }
    }

    fn run(&mut self, model: &Model) {
        let baselines = std::array::from_fn(|lane| Baseline {
            earlier: &self.waiting[lane][0],
            latest: &self.waiting[lane][1],
        });
        let samples = std::array::from_fn(|lane| &self.waiting[lane][2]);
        accelerated(
            #[inline(always)]
            || self.writer.prepare(model, LANES, &baselines, &samples),
        );
        self.writer.sample(&mut self.chooser);
        self.done += LANES;
        self.waiting.clear();
    }
}
