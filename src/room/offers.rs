//! Weighing the claims that other peers' streams offer against the best one known.

use super::claim::{self, Claim};
use super::table::{Custody, Entry};
use super::wire::{self, MAX_VETOES_PER_PEER, Name, Record, Veto};
use super::{Role, Room, RoomError};
use crate::{Attributes, EntityId, PeerId};

/// What became of something in a peer's stream.
#[derive(Debug)]
pub(super) enum Verdict {
    Applied,
    /// It has lost, was removed, or makes no sense.
    Ignored,
    /// It is in another peer's name.
    Forged,
    Vetoed,
    Refused(RoomError),
}

impl Room {
    pub(super) fn consider(&mut self, peer: PeerId, offer: EntityId) -> Verdict {
        let Some(entity) = self.peers[peer].receiver.entity(offer) else { return Verdict::Ignored };
        let known = self.table.find(entity.name());
        let followed = known.filter(|&id| self.table[id].custody == Custody::Followed { peer, offer });
        if let Some(id) = followed.filter(|&id| self.table[id].attributes == *entity.attributes()) {
            return self.follow(id, peer, offer);
        }
        let (name, attributes) = (entity.name().to_owned(), entity.attributes().clone());
        let verdict = match self.weigh(peer, &name, &attributes, known) {
            Ok(record) => self.adopt(peer, offer, &name, attributes, record),
            Err(Verdict::Vetoed) => {
                self.post_veto(peer, Veto { entity: name.clone(), epoch: attributes.epoch });
                Verdict::Vetoed
            }
            Err(verdict) => verdict,
        };
        if !matches!(verdict, Verdict::Vetoed) {
            self.withdraw_veto(peer, &name);
        }
        if let Some(id) = followed.filter(|_| !matches!(verdict, Verdict::Applied)) {
            self.stop_following(id, peer);
        }
        verdict
    }

    /// Looks at every present peer's claim to this name again, because the best one no longer counts.
    pub(super) fn reconsider(&mut self, name: &str) {
        for peer in self.peers.select(|peer| peer.is_present()) {
            if let Some(offer) = self.peers[peer].receiver.find(name).map(|offer| offer.id()) {
                let verdict = self.consider(peer, offer);
                self.peers[peer].has_backlog |= matches!(verdict, Verdict::Refused(_));
            }
        }
    }

    /// The offer's record if its claim wins, or why it does not.
    fn weigh(
        &self,
        peer: PeerId,
        name: &str,
        offer: &Attributes,
        known: Option<EntityId>,
    ) -> Result<Record, Verdict> {
        let is_relayed = self.role == Role::Spoke;
        let may_speak_for_owner = offer.owner == self.peers[peer].name
            || (is_relayed && offer.owner != self.name && wire::is_peer_name(&offer.owner));
        if !may_speak_for_owner || offer.holder.as_ref().is_some_and(|holder| *holder != offer.owner) {
            return Err(Verdict::Forged);
        }
        let record: Record = wire::read(offer).ok_or(Verdict::Ignored)?;
        let is_entitled = self.config.authority.as_ref().is_none_or(|authority| *authority == offer.owner);
        if !is_entitled
            || offer.epoch < 0
            || !self.peers[peer].is_present()
            || self.removals.rule_out(name, record)
        {
            return Err(Verdict::Ignored);
        }
        let entry = known.map(|id| &self.table[id]);
        if let Some(entry) = entry.filter(|entry| !entry.lapsed) {
            // A relay has weighed every claim already, and its stream never goes back in time.
            let is_final = is_relayed && matches!(entry.custody, Custody::Followed { .. });
            let order = claim::compare(offer, &entry.attributes).then(record.birth.cmp(&entry.record.birth));
            if order.is_lt() && !is_final {
                return Err(Verdict::Ignored);
            }
        }
        let owner = entry.and_then(|entry| entry.owner(&self.name));
        let claim = Claim { entity: name, claimant: &offer.owner, owner, held: offer.holder.is_some() };
        if !is_relayed && self.veto.refuses(&claim) {
            return Err(Verdict::Vetoed);
        }
        Ok(record)
    }

    fn adopt(
        &mut self,
        peer: PeerId,
        offer: EntityId,
        name: &str,
        attributes: Attributes,
        record: Record,
    ) -> Verdict {
        let id = match self.table.find(name) {
            Some(id) if self.table[id].record.birth == record.birth => id,
            namesake => {
                if let Some(id) = namesake {
                    self.free_children(id);
                    self.discard(id);
                }
                if let Err(error) = self.check_space(1) {
                    return Verdict::Refused(error);
                }
                self.table.insert(Entry::new(
                    name,
                    self.clock.now,
                    Default::default(),
                    record,
                    self.config.following,
                ))
            }
        };
        let in_world = self.table.in_world(id).map(|(state, _)| state);
        let entry = &mut self.table[id];
        entry.last_in_world = in_world.or(entry.last_in_world);
        entry.announced.owes_handover |= entry.owner(&self.name) != Some(&attributes.owner);
        entry.snap |= entry.attributes.teleports != attributes.teleports;
        (entry.attributes, entry.record, entry.lapsed, entry.homegrown) = (attributes, record, false, false);
        if self.role != Role::Relay {
            self.outbox.withdraw(entry);
        }
        self.table.set_custody(id, Custody::Followed { peer, offer });
        self.follow(id, peer, offer)
    }

    /// Takes the offer's state and, at a relay, passes it on.
    fn follow(&mut self, id: EntityId, peer: PeerId, offer: EntityId) -> Verdict {
        let (receiver, now) = (&self.peers[peer].receiver, self.clock.now);
        let Some(offer) = receiver.entity(offer) else { return Verdict::Ignored };
        let entry = &mut self.table[id];
        let is_new_kind = std::mem::discriminant(&entry.state) != std::mem::discriminant(offer.state());
        if entry.offered_at.replace(offer.captured_at()) != Some(offer.captured_at())
            || entry.state != *offer.state()
        {
            let captured_at = receiver.to_local(offer.captured_at()).min(now);
            // The estimate of the owner's clock drifts, but what a relay sends must not go back in time.
            entry.captured_at = if is_new_kind { captured_at } else { captured_at.max(entry.captured_at) };
            entry.state = *offer.state();
        }
        let passed_on = if self.role == Role::Relay { self.outbox.post(entry, Some(peer)) } else { Ok(()) };
        if is_new_kind {
            self.table.note_change(id);
        }
        match passed_on {
            Ok(()) => Verdict::Applied,
            Err(error) => Verdict::Refused(error.into()),
        }
    }

    /// The peer's stream no longer has the entity of this name.
    pub(super) fn note_withdrawal(&mut self, peer: PeerId, offer: EntityId, name: &str) {
        self.withdraw_veto(peer, name);
        let Some(id) = self.table.find(name) else { return };
        if self.table[id].custody != (Custody::Followed { peer, offer }) {
            return;
        }
        // A relay passes a handover on in place, so what it drops is gone, unless its stream began anew.
        if self.role == Role::Spoke && self.table[id].record.transient && !self.peers[peer].has_restarted {
            self.discard(id);
        } else {
            self.stop_following(id, peer);
        }
    }

    pub(super) fn stop_following(&mut self, id: EntityId, peer: PeerId) {
        if self.table.get(id).is_some() {
            self.table.set_custody(id, Custody::Withdrawn { peer, since: self.clock.awake });
        }
    }

    /// Applies the notice of a removal or of a void lap, and passes it on.
    pub(super) fn learn_removal(&mut self, notice: Name<'_>, from: Option<PeerId>) -> Result<(), RoomError> {
        let remembered = self.removals.remember(notice, self.clock.awake, &mut self.outbox);
        let (Name::Gone { birth, entity } | Name::Void { birth, entity, .. }) = notice else {
            return remembered;
        };
        let Some(id) = self.table.find(entity).filter(|&id| self.table[id].record.birth == birth) else {
            return remembered;
        };
        if matches!(notice, Name::Gone { .. }) {
            self.free_children(id);
        }
        match (notice, from) {
            // Reconsidering would bring back what cannot be remembered.
            (Name::Gone { .. }, _) if remembered.is_err() => self.discard(id),
            (Name::Gone { .. }, _) => self.discard_and_reconsider(id),
            (Name::Void { lap, .. }, Some(peer)) if lap == self.table[id].record.lap => {
                if matches!(self.table[id].custody, Custody::Mine) {
                    self.give_up(id);
                } else if self.table[id].has_had_owner() {
                    if matches!(self.table[id].custody, Custody::Followed { .. }) {
                        self.stop_following(id, peer);
                    }
                    self.table[id].lapsed = true;
                    self.reconsider(entity);
                }
            }
            _ => {}
        }
        remembered
    }

    /// Drops this peer's claim in favour of the best other, or of whoever takes the entity over.
    pub(super) fn give_up(&mut self, id: EntityId) {
        let entry = &mut self.table[id];
        self.outbox.withdraw(entry);
        entry.let_go();
        (entry.lapsed, entry.announced.owes_handover) = (true, true);
        let name = entry.name.clone();
        self.table.set_custody(id, Custody::Abandoned { silent: None, since: self.clock.awake });
        self.reconsider(&name);
    }

    fn post_veto(&mut self, peer: PeerId, veto: Veto) {
        let claimant = &mut self.peers[peer];
        let notice = match claimant.vetoes_out.get(&veto.entity) {
            Some(&notice) => Some(notice),
            None if claimant.vetoes_out.len() < MAX_VETOES_PER_PEER => {
                self.vetoes_posted += 1;
                self.outbox.post_notice(Name::Veto(self.vetoes_posted), Some(peer)).ok()
            }
            None => None,
        };
        let is_told =
            notice.is_some_and(|notice| self.outbox.write_notice(notice, wire::write(&veto)).is_ok());
        claimant.has_backlog |= !is_told;
        claimant.vetoes_out.extend(notice.map(|notice| (veto.entity, notice)));
    }

    fn withdraw_veto(&mut self, peer: PeerId, entity: &str) {
        if let Some(notice) = self.peers[peer].vetoes_out.remove(entity) {
            self.outbox.withdraw_notice(notice, 0);
        }
    }
}
