//! What one peer has been sent of each entity, and which entities it is waiting for.

use std::ops::Index;

use super::apart::Apart;
use super::entities::World;
use super::event::RemovalReason;
use super::view::{Presence, View};
use crate::state::SparseMap;

/// Waits are forgotten once none has grown for this many rounds.
const WAIT_ROUNDS: u64 = 256;

/// How long an entity has been left out for lack of bytes, in ticks weighted by its error.
#[derive(Clone, Copy, Debug, Default)]
struct Wait {
    now: f32,
    /// That of its last update, which counts again if the update is lost.
    last: f32,
}

/// A packet that has arrived.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Acked {
    pub sequence: u64,
    pub round: u64,
    pub is_in_turn: bool,
    /// Whether the format asks for [`View::earlier_acked_rounds`].
    pub keeps_gaps: bool,
}

/// The views of one peer, by entity index. An entity that the peer has nothing to do with has none.
#[derive(Debug, Default)]
pub(crate) struct Views {
    views: SparseMap<View>,
    /// The entities that may have something to send.
    pending: Vec<u32>,
    /// The newest round whose changes have been queued.
    seen_round: u64,
    /// What few views need is kept beside them: how often an input had changed before the peer came to see it,
    /// and the waits, with the round in which one last grew.
    old_inputs: SparseMap<u16>,
    waits: SparseMap<Wait>,
    waited_in: u64,
    /// The entities whose large payloads the peer lacks.
    apart: SparseMap<Apart>,
}

impl Index<u32> for Views {
    type Output = View;

    #[inline(always)]
    fn index(&self, index: u32) -> &View {
        &self.views[index]
    }
}

impl Views {
    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&View> {
        self.views.get(index)
    }

    /// The view of an entity that is pending, or was taken from the pending ones.
    #[inline(always)]
    pub fn of(&mut self, index: u32) -> &mut View {
        &mut self.views[index]
    }

    pub fn old_inputs(&self, index: u32) -> u16 {
        self.old_inputs.get(index).copied().unwrap_or(0)
    }

    pub fn apart(&self, index: u32) -> Option<&Apart> {
        self.apart.get(index)
    }

    pub fn set_apart(&mut self, index: u32, apart: Option<Apart>) {
        self.views[index].set_refers(apart.is_some_and(|apart| apart.has_references()));
        match apart {
            Some(apart) => self.apart.insert(index, apart),
            None => {
                if self.apart.remove(index).is_some() && self.apart.len() == 0 {
                    self.apart = SparseMap::default();
                }
            }
        }
    }

    pub fn wait(&self, index: u32) -> f32 {
        self.waits.get(index).map_or(0.0, |wait| wait.now)
    }

    /// The wait of an entity that has a view, to be raised.
    #[inline]
    pub fn wait_mut(&mut self, index: u32) -> &mut f32 {
        self.waited_in = self.seen_round;
        &mut self.waits.get_or_insert_with(index, Wait::default).now
    }

    /// Notes that a packet carries the entity or its removal. Returns whether it is the entity.
    #[inline(always)]
    pub fn note_sent(&mut self, index: u32, sequence: u64) -> bool {
        let view = &mut self.views[index];
        view.note_sent(sequence);
        if self.waits.len() > 0
            && let Some(wait) = self.waits.get_mut(index).filter(|_| view.is_wanted())
        {
            wait.last = std::mem::take(&mut wait.now);
        }
        view.is_wanted()
    }

    /// Does that for the entities of a mask that begins at `first`, and returns the mask of the removals.
    #[inline(always)]
    pub fn note_all_sent(&mut self, first: u32, mask: u32, sequence: u64) -> u32 {
        let mut removals = 0;
        self.views.for_each_in_mask(first, mask, |bit, view| {
            view.note_sent(sequence);
            if !view.is_wanted() {
                removals |= 1 << bit;
            }
        });
        if self.waits.len() > 0 {
            self.waits.for_each_in_mask(first, mask & !removals, |_, wait| {
                wait.last = std::mem::take(&mut wait.now)
            });
        }
        removals
    }

    fn remove(&mut self, index: u32) {
        self.views.remove(index);
        self.forget_extras(index);
    }

    fn forget_extras(&mut self, index: u32) {
        self.old_inputs.remove(index);
        self.waits.remove(index);
    }

    /// Whether the peer should have the entity.
    pub fn is_relevant(&self, index: u32) -> bool {
        self.get(index).is_some_and(|view| view.presence != Presence::Unwanted)
    }

    pub fn relevant(&self) -> impl Iterator<Item = u32> {
        self.views.iter().filter(|(_, view)| view.presence != Presence::Unwanted).map(|(index, _)| index)
    }

    /// Makes the peer get an entity, from the packet `since` on.
    pub fn show(&mut self, index: u32, since: u64, old_inputs: u16) {
        let view = self.views.get_or_insert_with(index, || View::new(since));
        debug_assert_eq!(view.presence, Presence::Unwanted);
        match old_inputs {
            0 => _ = self.old_inputs.remove(index),
            _ => self.old_inputs.insert(index, old_inputs),
        }
        // An entity that took the place of one that left the range would hide why that one went.
        if view.removal == Some(RemovalReason::OutOfRange) {
            view.presence = Presence::Held;
        } else {
            view.presence = Presence::Wanted;
            queue(&mut self.pending, index, view);
        }
    }

    /// Makes the peer forget an entity, from the packet `since` on. Returns its incarnation if the peer has
    /// been sent it, and so has to be told.
    pub fn withdraw(&mut self, index: u32, since: u64, reason: RemovalReason) -> Option<u8> {
        // A view that waits for a removal outlives its entity, and the next must not inherit this.
        self.set_apart(index, None);
        let view = &mut self.views[index];
        if std::mem::take(&mut view.presence) != Presence::Shown {
            if view.removal.is_none() {
                self.remove(index);
            }
            return None;
        }
        let incarnation = view.incarnation;
        *view = view.withdrawn(since, reason);
        queue(&mut self.pending, index, view);
        self.forget_extras(index);
        Some(incarnation)
    }

    /// Forgets all that was sent, and queues every entity that the peer should have from the packet `since` on.
    pub fn restart(&mut self, world: &World, since: u64) {
        let before = std::mem::replace(self, Self { seen_round: self.seen_round, ..Self::default() });
        let mut relevant: Vec<_> = before.relevant().collect();
        relevant.sort_unstable();
        for index in relevant {
            let old_inputs = match before[index].acked_round() {
                0 => before.old_inputs(index),
                round => world.details[index as usize].input_count_before_latest(round),
            };
            self.show(index, since, old_inputs);
        }
    }

    #[inline(always)]
    pub fn queue(&mut self, index: u32) {
        queue(&mut self.pending, index, &mut self.views[index]);
    }

    /// Notes that the closed rounds' changes are seen to, and returns the last round for which they already were.
    fn catch_up(&mut self, world: &World) -> u64 {
        if self.waits.len() > 0 && self.pending.is_empty() && self.seen_round > self.waited_in + WAIT_ROUNDS {
            self.waits = SparseMap::default();
        }
        std::mem::replace(&mut self.seen_round, world.closed_round())
    }

    /// Whether a walk over the last round's changes finds all that are new, and sooner than one over the views.
    fn follows_changes(&self, world: &World) -> bool {
        self.seen_round + 1 == world.closed_round() && world.last_changed.len() <= self.views.len()
    }

    /// Queues the entities that have changed in closed rounds.
    pub fn queue_changes(&mut self, world: &World) {
        if self.seen_round == world.closed_round() {
            return;
        }
        let (follows_changes, seen) = (self.follows_changes(world), self.catch_up(world));
        if follows_changes {
            for &index in &world.last_changed {
                if let Some(view) = self.views.get_mut(index).filter(|view| view.is_wanted()) {
                    queue(&mut self.pending, index, view);
                }
            }
        } else {
            for (index, view) in self.views.iter_mut() {
                if view.is_wanted() && world.status[index as usize].changed > seen {
                    queue(&mut self.pending, index, view);
                }
            }
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.pending.shrink_to_fit();
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Moves the changed and the pending entities into `out`, in order. Returns whether any has a removal.
    pub fn take_pending(&mut self, world: &World, out: &mut Vec<u32>) -> bool {
        let mut has_removals = false;
        out.clear();
        if self.follows_changes(world) {
            // The usual update is never queued, and the changes are in order already.
            self.catch_up(world);
            out.extend_from_slice(&world.last_changed);
            out.retain(|&index| {
                let Some(view) = self.views.get_mut(index).filter(|view| view.is_wanted()) else {
                    return false;
                };
                view.set_pending(false);
                has_removals |= view.removal.is_some();
                true
            });
        } else {
            self.queue_changes(world);
        }
        self.pending.retain(|&index| {
            // The view may have gone since it was queued, and another may have been queued in its place.
            let Some(view) = self.views.get_mut(index) else { return false };
            if !view.set_pending(false) {
                return false;
            }
            has_removals |= view.removal.is_some();
            // An update that seemed lost may have been acknowledged after all.
            !view.is_lost()
                || view.removal.is_some()
                || view.refers()
                || view.acked_round() < world.status[index as usize].changed
        });
        self.pending.sort_unstable();
        merge_into(out, &mut self.pending);
        self.pending.shrink_to(4 * self.views.len() + 64);
        has_removals
    }

    /// Whether the peer has been sent every entity as it now is.
    pub fn is_all_sent(&self, world: &World) -> bool {
        self.pending.is_empty()
            && self.seen_round == world.closed_round()
            && !world.changed.iter().any(|&index| self.is_relevant(index))
    }

    /// Notes that an update from this round has arrived. Returns whether it is the newest of the present entity.
    /// It `is_in_turn` unless a later packet was acknowledged first.
    #[inline(always)]
    pub fn on_update_acked(&mut self, index: u32, sequence: u64, round: u64, is_in_turn: bool) -> bool {
        let view = self.views.get_mut(index).filter(|view| view.is_news(sequence));
        view.map(|view| view.note_acked(sequence, round, is_in_turn)).is_some()
    }

    /// Does that for the entities of a mask that begins at `first`.
    #[inline(always)]
    pub fn on_all_acked(&mut self, first: u32, mask: u32, acked: Acked) {
        let Acked { sequence, round, is_in_turn, keeps_gaps } = acked;
        self.views.for_each_in_mask(first, mask, |_, view| {
            if view.is_news(sequence) {
                if keeps_gaps {
                    view.note_gap(round, is_in_turn);
                }
                view.note_acked(sequence, round, is_in_turn);
            }
        });
    }

    /// Notes that acks have passed over a packet with this entity, which may have arrived all the same.
    pub fn doubt(&mut self, index: u32) {
        self.views.get_mut(index).into_iter().for_each(View::set_uncertain);
    }

    /// Notes that a removal has arrived. Returns whether the peer now has nothing under this index.
    pub fn on_removal_acked(&mut self, index: u32, sequence: u64) -> bool {
        let is_awaited = self.get(index).is_some_and(|view| view.is_news(sequence) && view.removal.is_some());
        if is_awaited {
            self.end_removal(index);
        }
        is_awaited
    }

    /// The view no longer has to see to its removal.
    pub fn end_removal(&mut self, index: u32) {
        let view = &mut self.views[index];
        view.removal = None;
        if view.presence == Presence::Unwanted {
            self.remove(index);
        } else {
            view.presence = Presence::Wanted;
            queue(&mut self.pending, index, view);
        }
    }

    /// Queues an entity again, unless a later packet has carried it.
    pub fn on_lost(&mut self, index: u32, sequence: u64) {
        if let Some(view) = self.views.get_mut(index).filter(|view| view.was_last_sent_in(sequence)) {
            view.set_lost();
            if let Some(wait) = self.waits.get_mut(index) {
                wait.now += std::mem::take(&mut wait.last);
            }
            queue(&mut self.pending, index, view);
        }
    }
}

#[inline(always)]
fn queue(pending: &mut Vec<u32>, index: u32, view: &mut View) {
    if !view.set_pending(true) {
        pending.push(index);
    }
}

/// Moves the numbers of one ordered list into another.
fn merge_into(out: &mut Vec<u32>, other: &mut Vec<u32>) {
    let mut unplaced = out.len();
    out.extend_from_slice(other);
    while let Some(highest) = other.pop() {
        let lower = out[..unplaced].partition_point(|&number| number < highest);
        out.copy_within(lower..unplaced, lower + other.len() + 1);
        out[lower + other.len()] = highest;
        unplaced = lower;
        if unplaced == 0 {
            out[..other.len()].copy_from_slice(other);
            other.clear();
        }
    }
}
