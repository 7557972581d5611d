//! Packets in and out.

use bytes::Bytes;

use super::offers::Verdict;
use super::peer::Presence;
use super::table::Custody;
use super::wire::{self, MAX_VETOES_PER_PEER, Name};
use super::{Role, Room, RoomError};
use crate::{EntityId, PacketKind, PeerId, Recipient, Timestamp};

impl Room {
    /// Takes in a packet from a peer. One that is [`Recipient::Application`] is left for the caller.
    ///
    /// If it brings more than the room's limits allow, the rest of it still applies, and what was refused
    /// is taken in once there is space.
    pub fn receive(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<Recipient, RoomError> {
        self.peers.get(peer).ok_or(RoomError::UnknownPeer)?;
        self.clock.advance(now);
        let recipient = Recipient::of(packet);
        match recipient {
            Recipient::Sender => self.outbox.sender.receive(peer, now, packet)?,
            Recipient::Receiver => self.receive_stream(peer, now, packet)?,
            _ => {}
        }
        Ok(recipient)
    }

    /// The next packet to send, and to whom. Call it until `None` on every tick, after setting the states.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(PeerId, Bytes)> {
        self.run_timers(now);
        if !self.is_transmitting {
            self.update_greetings();
        }
        let packet = self.outbox.sender.poll_transmit(now).or_else(|| {
            self.peers.iter_mut().find_map(|peer| Some((peer.id, peer.receiver.poll_transmit(now)?)))
        });
        self.is_transmitting = packet.is_some();
        packet
    }

    fn receive_stream(&mut self, id: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), RoomError> {
        let peer = &mut self.peers[id];
        let received = peer.receiver.receive(now, packet)?;
        if received.kind() != PacketKind::State {
            return Ok(());
        }
        let events = received.events().to_vec();
        let updated: Vec<EntityId> = received.updated().map(|entity| entity.id()).collect();
        self.stats.ignored += received.refused().len() as u64;
        events.into_iter().for_each(|event| self.apply_stream_event(id, event));

        let peer = &mut self.peers[id];
        if let Some(found) = peer.receiver.sender_name().filter(|&found| found != peer.name) {
            self.stats.forged += updated.len() as u64;
            let error = RoomError::WrongPeer { expected: peer.name.clone(), found: found.to_owned() };
            self.part_with(id, Presence::Silent);
            return Err(error);
        }
        peer.heard_at = Some(self.clock.awake);
        let is_back = matches!(peer.presence, Presence::Awaited | Presence::Silent);
        let updated = if is_back { self.welcome(id) } else { updated };
        let outcome = self.take_in(id, updated, true);
        self.read_greeting(id);
        outcome
    }

    fn apply_stream_event(&mut self, id: PeerId, event: crate::Event) {
        let peer = &mut self.peers[id];
        match event {
            crate::Event::Restarted => {
                (peer.has_spoken, peer.has_restarted, peer.arrived_at) = (false, true, self.clock.awake);
                if peer.presence == Presence::Left {
                    peer.presence = Presence::Silent;
                }
            }
            crate::Event::Spawned(offer) => peer.add_to_sum(offer),
            crate::Event::Removed { id: offer, name } => {
                peer.take_from_sum(offer);
                peer.removals_taken.remove(&offer);
                match Name::parse(&name) {
                    Some(Name::Entity(name)) => self.note_withdrawal(id, offer, name),
                    Some(Name::Member(name)) => self.bulletin.members_changed |= peer.members.remove(name),
                    Some(Name::Veto(_)) => drop(peer.vetoes_in.remove(&offer)),
                    Some(Name::To(name)) if name == self.name => peer.greeting_in = Default::default(),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Applies these entities of a peer's stream, and gives the first refusal.
    pub(super) fn take_in(
        &mut self,
        peer: PeerId,
        offers: Vec<EntityId>,
        count: bool,
    ) -> Result<(), RoomError> {
        let mut outcome = Ok(());
        // Notices go first, so that nothing appears only to be removed.
        let is_notice = |&offer: &EntityId| {
            self.peers[peer].receiver.entity(offer).is_some_and(|offer| offer.name().starts_with('$'))
        };
        let (notices, entities): (Vec<_>, Vec<_>) = offers.into_iter().partition(is_notice);
        for offer in notices.into_iter().chain(entities) {
            let verdict = self.take_in_one(peer, offer);
            let counter = match verdict {
                Verdict::Applied => continue,
                Verdict::Ignored => &mut self.stats.ignored,
                Verdict::Forged => &mut self.stats.forged,
                Verdict::Vetoed => &mut self.stats.vetoed,
                Verdict::Refused(error) => {
                    self.peers[peer].has_backlog = true;
                    outcome = outcome.and(Err(error));
                    &mut self.stats.refused
                }
            };
            *counter += u64::from(count);
        }
        outcome
    }

    fn take_in_one(&mut self, id: PeerId, offer: EntityId) -> Verdict {
        let peer = &mut self.peers[id];
        let Some(entity) = peer.receiver.entity(offer) else { return Verdict::Ignored };
        let is_relayed = self.role == Role::Spoke;
        let is_entitled = is_relayed || self.config.authority.as_ref().is_none_or(|name| *name == peer.name);
        match Name::parse(entity.name()) {
            Some(Name::Entity(_)) => return self.consider(id, offer),
            Some(_) if entity.attributes().owner != peer.name => return Verdict::Forged,
            Some(Name::To(name)) if name == self.name => match wire::read(entity.attributes()) {
                Some(greeting) => peer.greeting_in = greeting,
                None => return Verdict::Ignored,
            },
            Some(Name::Member(name)) if is_relayed && peer.members.len() < self.config.max_peers => {
                if name != self.name && name != peer.name {
                    self.bulletin.members_changed |= peer.members.insert(name.to_owned());
                }
            }
            // A veto that was lifted may still be here when the next arrives.
            Some(Name::Veto(_)) if is_entitled && peer.vetoes_in.len() < 4 * MAX_VETOES_PER_PEER => {
                peer.vetoes_in.extend(wire::read(entity.attributes()).map(|veto| (offer, veto)));
            }
            Some(_) if peer.removals_taken.contains(&offer) => {}
            Some(Name::Gone { .. } | Name::Void { .. }) if is_entitled => {
                let text = entity.name().to_owned();
                if let Some(Err(error)) =
                    Name::parse(&text).map(|notice| self.learn_removal(notice, Some(id)))
                {
                    return Verdict::Refused(error);
                }
                self.peers[id].removals_taken.insert(offer);
            }
            _ => return Verdict::Ignored,
        }
        Verdict::Applied
    }

    fn read_greeting(&mut self, id: PeerId) {
        let peer = &mut self.peers[id];
        if peer.greeting_in.left {
            return self.part_with(id, Presence::Left);
        }
        if peer.has_spoken || peer.greeting_in.sum != Some(peer.sum) {
            return;
        }
        peer.has_spoken = true;
        if std::mem::take(&mut peer.has_restarted) {
            // All that it still owns is here, so the rest belonged to an earlier run of it.
            self.abandon_all(
                None,
                |custody| matches!(custody, Custody::Withdrawn { peer, .. } if peer == id),
            );
        }
    }
}
