//! What happens as time passes: silences, takeovers and the ownership timer.

use std::time::Duration;

use super::peer::Presence;
use super::table::Custody;
use super::{Role, Room, RoomError, claim};
use crate::{EntityId, PeerId, Timestamp};

/// The caller's time, and how much of it this peer was awake for.
#[derive(Debug)]
pub(super) struct Clock {
    pub now: Timestamp,
    /// Every timer runs on this, so a peer that was frozen does not blame the others for the silence.
    pub awake: Duration,
    longest_step: Duration,
    /// The latest time that `awake` has counted. States are often stamped a step ahead of the polls.
    counted_to: Option<Timestamp>,
    timers_ran_at: Option<Timestamp>,
    settled_at: Option<Timestamp>,
    backlog_due: Duration,
}

impl Clock {
    pub fn new(timeout: Duration) -> Self {
        Self {
            now: Timestamp::ZERO,
            awake: Duration::ZERO,
            longest_step: timeout / 4,
            counted_to: None,
            timers_ran_at: None,
            settled_at: None,
            backlog_due: Duration::ZERO,
        }
    }

    pub fn advance(&mut self, now: Timestamp) {
        let counted_to = self.counted_to.unwrap_or_else(|| {
            self.now = now;
            now
        });
        self.awake += now.since(counted_to).min(self.longest_step);
        (self.now, self.counted_to) = (self.now.max(now), Some(counted_to.max(now)));
    }

    /// Arrival times may lag, but this is the present. A clock that was set back must not stop the timers.
    fn set_present(&mut self, now: Timestamp) {
        self.advance(now);
        self.now = now;
        if self.counted_to.is_some_and(|counted_to| counted_to.since(now) > self.longest_step) {
            self.counted_to = Some(now);
        }
    }

    pub fn since(&self, earlier: Duration) -> Duration {
        self.awake.saturating_sub(earlier)
    }
}

impl Room {
    pub(super) fn run_timers(&mut self, now: Timestamp) {
        self.clock.set_present(now);
        if self.clock.timers_ran_at.replace(now) == Some(now) {
            return;
        }
        let (awake, timeout) = (self.clock.awake, self.config.timeout);
        self.notice_isolation();
        for peer in self.peers.select(|peer| !peer.is_gone() && peer.silence(awake) >= timeout) {
            self.part_with(peer, Presence::Silent);
        }
        self.is_in_doubt &= !self.has_heard_everyone();
        self.obey_vetoes();
        // A spoke cannot tell whether the other spokes have a removal, but the relay keeps it until they do.
        let (is_spoke, has_joined) = (self.role == Role::Spoke, self.has_joined());
        self.removals.forget((awake, 4 * timeout), &mut self.outbox, |outbox, name, notice| {
            has_joined
                && self.peers.iter().all(|peer| {
                    let is_relayed = is_spoke && !(peer.has_spoken && peer.receiver.find(name).is_none());
                    !is_relayed && outbox.sender.is_delivered(peer.id, notice)
                })
        });
        if awake >= self.clock.backlog_due {
            self.clock.backlog_due = awake + timeout / 16;
            for id in self.peers.select(|peer| peer.has_backlog) {
                self.peers[id].has_backlog = false;
                // The caller was told when it first arrived.
                let _ = self.take_in(id, self.peers[id].offers(), false);
            }
        }
    }

    /// Is not among the other timers, which also run when packets are made. A takeover there would send the
    /// former owner's last state, before the application has given its body's own.
    pub(super) fn run_claim_timers(&mut self, now: Timestamp) {
        if self.clock.settled_at.replace(now) != Some(now) {
            self.settle();
            self.place_children();
        }
    }

    pub(super) fn may_claim(&self) -> bool {
        self.check_entitled().is_ok()
    }

    pub(super) fn abandon_all(&mut self, silent: Option<PeerId>, test: impl Fn(Custody) -> bool) {
        let ids: Vec<_> =
            self.table.iter().filter(|(_, entry)| test(entry.custody)).map(|(id, _)| id).collect();
        ids.into_iter().for_each(|id| self.abandon(id, silent));
    }

    fn abandon(&mut self, id: EntityId, silent: Option<PeerId>) {
        let entry = &mut self.table[id];
        if entry.record.transient {
            return self.discard_and_reconsider(id);
        }
        entry.let_go();
        entry.announced.owes_handover = true;
        // An untouched body is taken over at epoch 0, and an authority that restarts has forgotten its epochs.
        entry.lapsed |= entry.attributes.epoch == claim::UNTOUCHED || self.config.authority.is_some();
        let name = entry.lapsed.then(|| entry.name.clone());
        self.table.set_custody(id, Custody::Abandoned { silent, since: self.clock.awake });
        name.inspect(|name| self.reconsider(name));
    }

    /// When several peers or the relay fall silent together, the fault is most likely this peer's own link.
    fn notice_isolation(&mut self) {
        let (awake, timeout) = (self.clock.awake, self.config.timeout);
        let heard_within = |span| {
            let stayers = self.peers.iter().filter(|peer| peer.presence != Presence::Left);
            stayers.filter(|peer| peer.heard_at.is_some() && peer.silence(awake) < span).count()
        };
        if heard_within(timeout / 2) > 0 {
            self.isolated_at.take_if(|at| self.clock.since(*at) >= timeout / 2);
            return;
        }
        let is_telling = match self.role {
            Role::Mesh => heard_within(timeout) >= 2,
            Role::Spoke => heard_within(timeout) >= 1,
            Role::Relay => false,
        };
        if is_telling || self.isolated_at.is_some() {
            self.isolated_at = Some(awake);
        }
    }

    /// A spoke without a relay has nobody to wait for, yet the room may go on without it.
    fn has_joined(&self) -> bool {
        self.role != Role::Spoke || self.peers.iter().next().is_some()
    }

    fn has_heard_everyone(&self) -> bool {
        self.peers.iter().all(|peer| peer.has_spoken || peer.presence == Presence::Left)
    }

    fn obey_vetoes(&mut self) {
        let vetoes =
            self.peers.iter().filter(|peer| peer.is_present()).flat_map(|peer| peer.vetoes_in.values());
        let vetoed: Vec<_> =
            vetoes.filter_map(|veto| Some((self.table.find(&veto.entity)?, veto.epoch))).collect();
        for (id, epoch) in vetoed {
            match self.table.get(id) {
                Some(entry) if entry.custody != Custody::Mine || entry.attributes.epoch < epoch => {}
                Some(entry) if entry.homegrown => self.discard_and_reconsider(id),
                Some(_) => self.give_up(id),
                None => {}
            }
        }
    }

    /// Moves each entity that has no owner a step closer to one.
    fn settle(&mut self) {
        let timeout = self.config.timeout;
        let all_have_spoken =
            self.has_joined() && self.peers.iter().all(|peer| peer.has_spoken || peer.is_gone());
        let is_isolated = self.isolated_at.is_some();
        for id in self.table.unsettled.iter().copied().collect::<Vec<_>>() {
            let Some(custody) = self.table.get(id).map(|entry| entry.custody) else { continue };
            let may_return = |peer| {
                is_isolated && self.peers.get(peer).is_some_and(|peer| peer.presence != Presence::Left)
            };
            let outcome = match custody {
                Custody::Withdrawn { peer, since } if self.clock.since(since) >= timeout => {
                    self.abandon(id, Some(peer));
                    Ok(())
                }
                Custody::Abandoned { since, .. } if self.table[id].record.transient => {
                    if self.clock.since(since) >= timeout {
                        self.discard_and_reconsider(id);
                    }
                    Ok(())
                }
                _ if !self.may_claim() => Ok(()),
                Custody::Unclaimed { due, .. } if all_have_spoken && self.clock.awake >= due => {
                    self.claim_by_timer(id)
                }
                Custody::Abandoned { silent: Some(silent), .. } if may_return(silent) => {
                    self.begin_simulating(id, Custody::Minded { silent });
                    Ok(())
                }
                Custody::Abandoned { since, .. }
                    if self.is_heir(id) || self.clock.since(since) >= timeout / 2 =>
                {
                    self.take_over(id)
                }
                Custody::Minded { silent } if !may_return(silent) => self.take_over(id),
                _ => Ok(()),
            };
            // Vetoed, or too large to send from here: it is left to the others, and tried again.
            if outcome.is_err()
                && let Custody::Unclaimed { due, restoring } = &mut self.table[id].custody
            {
                (*due, *restoring) = (self.clock.awake + timeout, false);
            }
        }
    }

    fn claim_by_timer(&mut self, id: EntityId) -> Result<(), RoomError> {
        self.is_in_doubt |= !self.has_heard_everyone();
        let saved = if self.is_in_doubt { claim::DOUBTFUL } else { claim::SETTLED };
        self.claim(id, if self.table[id].was_restored { saved } else { claim::UNTOUCHED }, false)
    }

    fn take_over(&mut self, id: EntityId) -> Result<(), RoomError> {
        // A higher epoch would let the starting pose beat the state of an owner that is only out of reach.
        if self.table[id].attributes.epoch == claim::UNTOUCHED {
            self.is_in_doubt |= !self.has_heard_everyone();
            self.claim(id, claim::UNTOUCHED, false)
        } else {
            self.raise(id, false)
        }
    }

    /// The heir takes over at once. The others follow after a while, in case it lacks the entity.
    fn is_heir(&self, id: EntityId) -> bool {
        let former = self.table[id].attributes.owner.as_str();
        let mut rivals = self.members().filter(|&member| member != former);
        former != self.name
            && match self.role {
                Role::Relay => true,
                Role::Spoke => rivals.next().is_none(),
                Role::Mesh => rivals.all(|rival| self.name.encode_utf16().lt(rival.encode_utf16())),
            }
    }

    /// Detaches this peer's own children of an entity that is going, before another can take its name.
    pub(super) fn free_children(&mut self, parent: EntityId) {
        let is_own_child =
            |&id: &EntityId| self.table[id].custody.is_local() && self.table.parent(id) == Some(parent);
        for id in self.table.attached.iter().copied().filter(is_own_child).collect::<Vec<_>>() {
            if let Some((state, _)) = self.table.in_world(id) {
                // Refused only while this peer leaves.
                let _ = self.reframe(id, None, state);
            }
        }
    }

    /// Shows the children whose parents have arrived, and frees this peer's own whose parents are lost.
    fn place_children(&mut self) {
        for id in self.table.attached.iter().copied().collect::<Vec<_>>() {
            let in_world = self.table.in_world(id).map(|(state, _)| state);
            let entry = &mut self.table[id];
            entry.last_in_world = in_world.or(entry.last_in_world);
            match (in_world, entry.last_in_world) {
                (Some(_), _) if !entry.announced.shown => self.table.note_change(id),
                (None, Some(state)) if entry.custody.is_local() => {
                    // Refused only while this peer leaves, and then the next owner does the same.
                    let _ = self.reframe(id, None, state);
                }
                _ => {}
            }
        }
    }
}
