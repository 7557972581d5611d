//! What one peer has been sent of each entity, and which entities it is waiting for.

use super::entities::World;
use super::event::RemovalReason;
use crate::state::SparseMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    /// The peer should not have the entity. The view lasts until the removal is acknowledged.
    #[default]
    Unwanted,
    /// It should have it, once it has acknowledged the removal of the one before.
    Held,
    /// It should have it, and has not been sent it yet.
    Wanted,
    /// It has been sent the entity, and may know of it.
    Shown,
}

/// What one peer has been sent of one entity.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct View {
    /// The first packet that can be about the entity as it now exists for this peer.
    since: u64,
    /// The last packet that carried it.
    last_sent: u64,
    /// The round of the newest acknowledged update, or zero if there is none.
    pub acked_round: u64,
    /// How long it has been left out for lack of bytes, in ticks weighted by its error.
    pub wait: f32,
    /// How long its last update had waited, which counts again if that is lost.
    last_wait: f32,
    /// How often its input had changed before the peer came to see it.
    pub old_inputs: u16,
    /// Tells the entities apart that have had this index.
    pub incarnation: u8,
    pub presence: Presence,
    /// The peer is still to be told that an entity with this index is gone.
    pub removal: Option<RemovalReason>,
    /// Its last update seems lost.
    pub is_lost: bool,
    is_pending: bool,
}

impl View {
    /// Whether its next packet carries the entity, rather than a removal.
    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        matches!(self.presence, Presence::Wanted | Presence::Shown)
    }

    /// Notes that a packet carries the entity or its removal.
    #[inline(always)]
    pub fn note_sent(&mut self, sequence: u64) {
        self.last_sent = sequence;
        if self.is_wanted() {
            // An introduction also removes whichever entity had the index before.
            self.presence = Presence::Shown;
            self.removal = None;
            self.is_lost = false;
            self.last_wait = std::mem::take(&mut self.wait);
        }
    }
}

/// The views of one peer, by entity index. An entity that the peer has nothing to do with has none.
#[derive(Debug, Default)]
pub(crate) struct Views {
    views: SparseMap<View>,
    /// The entities that may have something to send.
    pending: Vec<u32>,
    /// The newest round whose changes have been queued.
    seen_round: u64,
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

    /// Whether the peer should have the entity.
    pub fn is_relevant(&self, index: u32) -> bool {
        self.get(index).is_some_and(|view| view.presence != Presence::Unwanted)
    }

    pub fn relevant(&self) -> impl Iterator<Item = u32> {
        self.views.iter().filter(|(_, view)| view.presence != Presence::Unwanted).map(|(index, _)| index)
    }

    /// Makes the peer get an entity, from the packet `since` on.
    pub fn show(&mut self, index: u32, since: u64, old_inputs: u16) {
        let view = self.views.get_or_insert_with(index, || View { since, ..View::default() });
        debug_assert_eq!(view.presence, Presence::Unwanted);
        view.old_inputs = old_inputs;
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
        let view = &mut self.views[index];
        if std::mem::take(&mut view.presence) != Presence::Shown {
            if view.removal.is_none() {
                self.views.remove(index);
            }
            return None;
        }
        let incarnation = view.incarnation;
        *view = View {
            since,
            incarnation: incarnation.wrapping_add(1),
            removal: Some(reason),
            is_pending: view.is_pending,
            ..View::default()
        };
        queue(&mut self.pending, index, view);
        Some(incarnation)
    }

    /// Forgets all that was sent, and queues every entity that the peer should have.
    pub fn restart(&mut self, world: &World) {
        let before = std::mem::replace(self, Self { seen_round: self.seen_round, ..Self::default() });
        let mut relevant: Vec<_> = before.relevant().collect();
        relevant.sort_unstable();
        for index in relevant {
            let old_inputs = match before.views[index] {
                View { acked_round: 0, old_inputs, .. } => old_inputs,
                view => world.details[index as usize].input_count_before_latest(view.acked_round),
            };
            self.show(index, 0, old_inputs);
        }
    }

    #[inline(always)]
    pub fn queue(&mut self, index: u32) {
        queue(&mut self.pending, index, &mut self.views[index]);
    }

    /// Queues the entities that have changed in closed rounds, by a walk over the changes or over the views,
    /// whichever are fewer.
    pub fn queue_changes(&mut self, world: &World) {
        let seen = std::mem::replace(&mut self.seen_round, world.closed_round());
        if seen + 1 == world.closed_round() && world.last_changed.len() <= self.views.len() {
            for &index in &world.last_changed {
                if let Some(view) = self.views.get_mut(index).filter(|view| view.is_wanted()) {
                    queue(&mut self.pending, index, view);
                }
            }
        } else if seen < world.closed_round() {
            for (index, view) in self.views.iter_mut() {
                if view.is_wanted() && world.status[index as usize].changed > seen {
                    queue(&mut self.pending, index, view);
                }
            }
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Moves the pending entities into `out`, in order. Returns whether any of them has a removal.
    pub fn take_pending(&mut self, world: &World, out: &mut Vec<u32>) -> bool {
        let mut has_removals = false;
        self.pending.retain(|&index| {
            // The view may have gone since it was queued, and another may have been queued in its place.
            let Some(view) = self.views.get_mut(index).filter(|view| view.is_pending) else { return false };
            view.is_pending = false;
            has_removals |= view.removal.is_some();
            // An update that seemed lost may have been acknowledged after all.
            !view.is_lost || view.removal.is_some() || view.acked_round < world.status[index as usize].changed
        });
        out.clear();
        std::mem::swap(&mut self.pending, out);
        self.pending.shrink_to(4 * self.views.len() + 64);
        out.sort_unstable();
        has_removals
    }

    /// Whether the peer has been sent every entity as it now is.
    pub fn is_all_sent(&self, world: &World) -> bool {
        self.pending.is_empty()
            && self.seen_round == world.closed_round()
            && !world.changed.iter().any(|&index| self.is_relevant(index))
    }

    /// Notes that an update from this round has arrived. Returns whether it is of the present entity.
    #[inline(always)]
    pub fn on_update_acked(&mut self, index: u32, sequence: u64, round: u64) -> bool {
        let Some(view) = self.views.get_mut(index).filter(|view| sequence >= view.since) else {
            return false;
        };
        view.acked_round = view.acked_round.max(round);
        true
    }

    /// Notes that a removal has arrived. Returns whether the peer now has nothing under this index.
    pub fn on_removal_acked(&mut self, index: u32, sequence: u64) -> bool {
        let is_awaited = self.get(index).is_some_and(|view| sequence >= view.since && view.removal.is_some());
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
            self.views.remove(index);
        } else {
            view.presence = Presence::Wanted;
            queue(&mut self.pending, index, view);
        }
    }

    /// Queues an entity again, unless a later packet has carried it.
    pub fn on_lost(&mut self, index: u32, sequence: u64) {
        if let Some(view) = self.views.get_mut(index).filter(|view| view.last_sent == sequence) {
            view.is_lost = true;
            view.wait += std::mem::take(&mut view.last_wait);
            queue(&mut self.pending, index, view);
        }
    }
}

#[inline(always)]
fn queue(pending: &mut Vec<u32>, index: u32, view: &mut View) {
    if !std::mem::replace(&mut view.is_pending, true) {
        pending.push(index);
    }
}
