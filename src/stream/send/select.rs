//! Which of a peer's pending entities go out now.

use std::cmp::Ordering;
use std::time::Duration;

use super::shared::{Pass, Shared};
use super::tolerance::DeadReckoning;
use crate::format::PacketSize;
use crate::state::{SparseMap, Timestamp};
use crate::world::{Presence, RemovalReason, Views, World};

/// An input that is not yet acknowledged is repeated at every tick, but no more often than this.
const INPUT_REPEAT: Duration = Duration::from_millis(10);
/// Updates are checked for such an input until a peer is this many rounds past the last change of any.
const INPUT_ROUNDS: u64 = 64;
/// The most that a replica's error raises its urgency by.
const MAX_WEIGHT: f32 = 16.0;
/// Measuring an update costs many times more than sending it. So a selection of at least this many is not measured
/// if a budget has this many times the space that it is expected to take.
const MIN_UNMEASURED: usize = 32;
const UNMEASURED_HEADROOM: f32 = 1.25;

/// The bytes that a budget allows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    pub due: usize,
    /// With what can be borrowed from the time to come, which only the most urgent entity may.
    pub most: usize,
    pub mtu: usize,
}

#[derive(Clone, Copy, Debug)]
struct Ranked {
    index: u32,
    urgency: f64,
}

#[derive(Debug, Default)]
pub(super) struct Selector {
    /// The entities to send, in order: those that have left the peer's range, and all others.
    pub leaving: Vec<u32>,
    pub chosen: Vec<u32>,
    /// How many beats this selection is for. It is none between beats, and several after a wait.
    pub beats: f32,
    ranked: Vec<Ranked>,
    /// The entity that goes first among equally urgent ones.
    turn: u32,
    /// This peer's own priorities.
    pub priorities: SparseMap<f32>,
    reckoning: DeadReckoning,
    /// The entities that were last sent with an input that the peer had not acknowledged, and when.
    inputs: Vec<u32>,
    inputs_sent_at: Timestamp,
    /// The size that an update has lately had.
    update_bytes: Option<f32>,
    /// Whether the last selection left out an entity, which may be a large one that the average says nothing of.
    was_cut: bool,
}

impl Selector {
    /// Takes the pending entities that need sending. Between beats, those are the ones that have had to wait.
    pub fn gather(&mut self, shared: &Shared, pass: Pass, views: &mut Views, one_way: Duration) {
        if self.beats > 0.0 && self.next_repeat().is_some_and(|due| due <= pass.now) {
            self.repeat_inputs(&shared.world, views);
        }
        let has_removals = views.take_pending(&shared.world, &mut self.chosen);
        self.leaving.clear();
        if has_removals {
            let is_leaving = |index: &mut u32| views.of(*index).removal == Some(RemovalReason::OutOfRange);
            self.leaving.extend(self.chosen.extract_if(.., is_leaving));
        }
        if self.beats == 0.0 {
            retain(&mut self.chosen, views, |views, index| views.wait(index) > 0.0);
        } else if shared.config.tolerance.is_some() {
            retain(&mut self.chosen, views, |views, index| {
                let error = self.reckoning.error(shared, pass, one_way, index, &views[index]);
                *views.wait_mut(index) += if error > 1.0 { self.beats * error.min(MAX_WEIGHT) } else { 0.0 };
                error > 1.0
            });
        }
    }

    /// Leaves the entities pending that have to wait for another reason than their urgency.
    pub fn hold_back(&mut self, views: &mut Views, mut has_to_wait: impl FnMut(&mut Views, u32) -> bool) {
        retain(&mut self.chosen, views, |views, index| !has_to_wait(views, index));
    }

    /// Keeps the most urgent entities that a budget has space for, by their exact sizes. Returns the most bytes
    /// that may be spent on them.
    pub fn fit_budget(
        &mut self,
        shared: &Shared,
        views: &mut Views,
        Allowance { due, most, mtu }: Allowance,
        mut measure: impl FnMut(&Views, u32, Option<u32>) -> PacketSize,
    ) -> usize {
        if self.fits_easily(due) {
            return due.min(most);
        }
        self.rank(shared, views);
        self.ranked.sort_unstable_by(by_urgency(self.turn));
        let mut total: usize = 0;
        let fits = |&(place, ranked): &(usize, &Ranked)| {
            let beside = place.checked_sub(1).map(|before| self.ranked[before].index);
            let PacketSize { header, update } = measure(views, ranked.index, beside);
            let starts_packet = (total + update).div_ceil(mtu) > total.div_ceil(mtu);
            total += update + if starts_packet { header } else { 0 };
            // Nothing overtakes the most urgent entity, so a large one gets its turn by waiting.
            total <= if place == 0 { most } else { due }
        };
        let count = self.ranked.iter().enumerate().take_while(fits).count();
        self.keep_first(count, views);
        most
    }

    /// If this guess is wrong, sending still stops at the budget, and the next selection is measured.
    fn fits_easily(&self, bytes: usize) -> bool {
        let count = self.chosen.len();
        let has_space = |each: f32| each * count as f32 * UNMEASURED_HEADROOM <= bytes as f32;
        count >= MIN_UNMEASURED && !self.was_cut && self.update_bytes.is_some_and(has_space)
    }

    /// Keeps the most urgent entities that about fill so many bytes. Nothing is ranked if all fit.
    pub fn fit_roughly(&mut self, shared: &Shared, views: &mut Views, bytes: usize) {
        let count = (bytes as f32 / self.update_bytes.unwrap_or(16.0)).ceil() as usize;
        if count < self.chosen.len() {
            self.rank(shared, views);
            self.ranked.select_nth_unstable_by(count.saturating_sub(1), by_urgency(self.turn));
            self.keep_first(count, views);
        }
    }

    /// An entity's urgency is its priority times its wait. A removal goes before all else.
    fn rank(&mut self, shared: &Shared, views: &mut Views) {
        // With a tolerance, the wait has grown by the error already.
        let waited = if shared.config.tolerance.is_none() { self.beats } else { 0.0 };
        self.ranked.clear();
        self.ranked.extend(self.chosen.iter().map(|&index| {
            *views.wait_mut(index) += waited;
            let (wait, view) = (views.wait(index), views.of(index));
            if view.removal.is_some() {
                // Whatever has taken its place does not get to go first with it.
                view.presence = if view.is_wanted() { Presence::Held } else { view.presence };
                return Ranked { index, urgency: f64::INFINITY };
            }
            let priority =
                self.priorities.get(index).unwrap_or(&shared.world.status[index as usize].priority);
            Ranked { index, urgency: f64::from(wait) * f64::from(*priority) }
        }));
    }

    fn keep_first(&mut self, count: usize, views: &mut Views) {
        let (kept, rest) = self.ranked.split_at(count);
        self.turn = kept.last().map_or(self.turn, |last| last.index + 1);
        rest.iter().for_each(|ranked| views.queue(ranked.index));
        self.chosen.clear();
        self.chosen.extend(kept.iter().map(|ranked| ranked.index));
        self.chosen.sort_unstable();
    }

    /// Notes what went out, and queues the rest again. `acked_round` is the newest that the peer has had any of.
    pub fn finish(
        &mut self,
        shared: &Shared,
        pass: Pass,
        views: &mut Views,
        sent: Sent,
        acked_round: Option<u64>,
    ) {
        let (gone, left) = self.chosen.split_at(sent.chosen);
        self.was_cut = !left.is_empty() || self.ranked.len() > self.chosen.len();
        for &index in left.iter().chain(&self.leaving[sent.leaving..]) {
            *views.wait_mut(index) = views.wait(index).max(1.0);
            views.queue(index);
        }
        if sent.chosen > 0 {
            let bytes = sent.bytes as f32 / sent.chosen as f32;
            self.update_bytes = Some(self.update_bytes.map_or(bytes, |before| before.midpoint(bytes)));
        }
        let updated =
            || gone.iter().copied().filter(|&index| views.get(index).is_some_and(|view| view.is_wanted()));
        if shared.config.tolerance.is_some() {
            updated().for_each(|index| self.reckoning.note_sent(shared, index));
        }
        if acked_round
            .is_some_and(|round| shared.world.input_round.is_some_and(|last| round < last + INPUT_ROUNDS))
        {
            if self.inputs.is_empty() {
                self.inputs_sent_at = pass.now;
            }
            self.inputs.extend(updated().filter(|&index| has_unacked_input(&shared.world, views, index)));
        }
        // The lists of a join are not kept for good.
        let needed = 4 * (self.chosen.len() + self.ranked.len()) + 256;
        self.ranked.clear();
        if self.chosen.capacity().max(self.ranked.capacity()) > 16 * needed {
            self.chosen.shrink_to(needed);
            self.ranked.shrink_to(needed);
        }
    }

    pub fn next_repeat(&self) -> Option<Timestamp> {
        (!self.inputs.is_empty()).then(|| self.inputs_sent_at + INPUT_REPEAT)
    }

    /// A lost press is not left to the loss timeout.
    fn repeat_inputs(&mut self, world: &World, views: &mut Views) {
        for index in self.inputs.drain(..) {
            if has_unacked_input(world, views, index) {
                views.of(index).set_lost();
                views.queue(index);
            }
        }
    }

    /// The peer no longer has the entity.
    pub fn forget(&mut self, index: u32) {
        self.reckoning.forget(index);
    }
}

/// How many of the selected entities went out, and in how many bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sent {
    pub leaving: usize,
    pub chosen: usize,
    pub bytes: usize,
}

fn has_unacked_input(world: &World, views: &Views, index: u32) -> bool {
    views.get(index).filter(|view| view.presence == Presence::Shown).is_some_and(|view| {
        let details = &world.details[index as usize];
        world.status[index as usize].attributes_changed > view.acked_round()
            && details.input_round() > view.acked_round()
            && details.inputs.count != views.old_inputs(index)
    })
}

/// Keeps the entities that pass a test, and leaves the others pending.
fn retain(chosen: &mut Vec<u32>, views: &mut Views, mut passes: impl FnMut(&mut Views, u32) -> bool) {
    chosen.retain(|&index| {
        let is_kept = passes(views, index);
        if !is_kept {
            views.queue(index);
        }
        is_kept
    });
}

/// The most urgent first, and equals in order from `turn` on.
fn by_urgency(turn: u32) -> impl Fn(&Ranked, &Ranked) -> Ordering {
    move |a, b| {
        b.urgency.total_cmp(&a.urgency).then(a.index.wrapping_sub(turn).cmp(&b.index.wrapping_sub(turn)))
    }
}
