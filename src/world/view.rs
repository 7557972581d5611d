//! What one peer has been sent of each entity, and which entities it is waiting for.

use super::entities::World;
use crate::state::SparseMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    /// The peer should not have the entity.
    #[default]
    Unwanted,
    /// It should, and has not been sent it yet.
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
    /// How badly it is waiting for the budget.
    pub urgency: f32,
    /// Tells the entities apart that have had this index.
    pub incarnation: u8,
    pub presence: Presence,
    /// The peer is still to be told that the entity is gone.
    pub is_removing: bool,
    /// Its last update seems lost.
    pub is_lost: bool,
    is_pending: bool,
}

impl View {
    /// Whether its next packet carries the entity, rather than its removal.
    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        self.presence != Presence::Unwanted
    }

    /// Notes that a packet carries the entity or its removal.
    #[inline(always)]
    pub fn note_sent(&mut self, sequence: u64) {
        self.last_sent = sequence;
        self.urgency = 0.0;
        if self.is_wanted() {
            self.presence = Presence::Shown;
            self.is_removing = false;
            self.is_lost = false;
        }
    }
}

/// The views of one peer, by entity index.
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

    /// Makes the peer get an entity.
    pub fn show(&mut self, index: u32) {
        let view = self.views.get_or_insert_with(index, View::default);
        if !view.is_wanted() {
            view.presence = Presence::Wanted;
        }
    }

    /// Makes the peer forget an entity, from the packet `since` on. Returns its incarnation if the peer
    /// has to be told.
    pub fn withdraw(&mut self, index: u32, since: u64) -> Option<u8> {
        let view = self.views.get_mut(index)?;
        let (incarnation, was_shown) = (view.incarnation, view.presence == Presence::Shown);
        view.is_removing |= was_shown;
        view.incarnation = incarnation.wrapping_add(was_shown.into());
        view.since = since;
        view.acked_round = 0;
        view.presence = Presence::Unwanted;
        view.is_removing.then_some(incarnation)
    }

    /// Forgets all that was sent, and queues every entity that the peer should have.
    pub fn restart(&mut self) {
        for (index, view) in self.views.iter_mut() {
            let presence = if view.is_wanted() { Presence::Wanted } else { Presence::Unwanted };
            *view = View { presence, is_pending: view.is_pending, ..View::default() };
            if view.is_wanted() {
                queue(&mut self.pending, index, view);
            }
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
                if let Some(view) = self.views.get_mut(index) {
                    queue(&mut self.pending, index, view);
                }
            }
        } else if seen < world.closed_round() {
            for (index, view) in self.views.iter_mut() {
                if world.stamps[index as usize].changed > seen {
                    queue(&mut self.pending, index, view);
                }
            }
        }
    }

    /// Moves the pending entities that have something to send into `out`, in order.
    pub fn take_pending(&mut self, out: &mut Vec<u32>) {
        out.clear();
        out.extend(self.pending.drain(..).filter(|&index| {
            let view = &mut self.views[index];
            view.is_pending = false;
            view.is_removing || view.is_wanted()
        }));
        out.sort_unstable();
    }

    /// Whether the peer has been sent every entity as it now is.
    pub fn is_all_sent(&self, world: &World) -> bool {
        let is_seen = |&index: &u32| self.get(index).is_some_and(View::is_wanted);
        self.pending.is_empty()
            && self.seen_round == world.closed_round()
            && !world.changed.iter().any(is_seen)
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

    pub fn on_removal_acked(&mut self, index: u32, sequence: u64) {
        if let Some(view) = self.views.get_mut(index).filter(|view| sequence >= view.since) {
            view.is_removing = false;
        }
    }

    /// Queues an entity again, unless a later packet has carried it.
    pub fn on_lost(&mut self, index: u32, sequence: u64) {
        if let Some(view) = self.views.get_mut(index).filter(|view| view.last_sent == sequence) {
            view.is_lost = true;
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
