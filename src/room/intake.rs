//! Applies the packets of the incoming streams to the membership, the notices and the entities.

use std::mem;
use std::time::Duration;

use super::config::Role;
use super::error::RoomError;
use super::membership::Presence;
use super::ownership::offers::{self, Verdict};
use super::ownership::{Ownership, lifecycle, takeover};
use super::session::Session;
use super::stats::RoomStats;
use super::wire::{self, Greeting, Name};
use crate::state::{EntityId, PeerId, Timestamp};
use crate::stream::{Event, PacketKind, ReceiveError};

#[derive(Debug, Default)]
pub struct Intake {
    /// The counts of what was turned away.
    pub stats: RoomStats,
    backlog_due: Duration,
}

impl Intake {
    pub fn receive(
        &mut self,
        ownership: &mut Ownership,
        session: &mut Session,
        id: PeerId,
        now: Timestamp,
        packet: &[u8],
    ) -> Result<(), RoomError> {
        let peer = &mut session.membership[id];
        let received = peer.receiver.receive(now, packet).map_err(|error| match error {
            ReceiveError::WrongSender(found) => {
                self.stats.forged += 1;
                RoomError::WrongPeer { expected: peer.name.clone(), found }
            }
            error => error.into(),
        })?;
        if received.kind() != PacketKind::State {
            return Ok(());
        }
        let events = received.events().to_vec();
        let mut updated: Vec<EntityId> = received.updated().map(|entity| entity.id()).collect();
        self.stats.ignored += received.refused().len() as u64;
        let is_restart = events.contains(&Event::Restarted);
        events.into_iter().for_each(|event| apply_event(ownership, session, id, event, is_restart));

        let peer = &mut session.membership[id];
        // A peer that has left is still repeating its last removals for a while, but not after the timeout.
        let is_long_gone =
            peer.said_goodbye && peer.silence(session.clock.uptime()) >= session.config.timeout;
        if is_long_gone || session.probes.is_awaited(id, &session.publisher) {
            // This may be a replay. If the peer proves to be alive, its whole stream is read then.
            self.stats.ignored += updated.len() as u64;
            return Ok(());
        }
        peer.heard_at = Some(session.clock.uptime());
        if session.probes.finish(id, &mut session.publisher) || peer.can_arrive() {
            // All that its stream holds counts again.
            updated = peer.stream_entities();
        }
        if peer.can_arrive() {
            peer.arrived_at = session.clock.uptime();
            session.set_presence(id, Presence::Present);
            session.demote_removals();
        }
        let outcome = apply_updates(ownership, session, id, updated, &mut self.stats);
        read_greeting(ownership, session, id);
        outcome
    }

    /// Now and then, tries again what was passed over for lack of space.
    pub fn retry_backlogs(&mut self, ownership: &mut Ownership, session: &mut Session) {
        if session.clock.uptime() < self.backlog_due {
            return;
        }
        self.backlog_due = session.clock.uptime() + session.config.timeout / 16;
        for id in session.membership.select(|peer| peer.has_backlog) {
            session.membership[id].has_backlog = false;
            let all = session.membership[id].stream_entities();
            // It was reported and counted when it first arrived.
            let _ = apply_updates(ownership, session, id, all, &mut RoomStats::default());
        }
    }
}

/// `is_restart` says that the packet began a new stream, so that what it removes was not taken down on purpose.
fn apply_event(ownership: &mut Ownership, session: &mut Session, id: PeerId, event: Event, is_restart: bool) {
    let peer = &mut session.membership[id];
    match event {
        Event::Restarted => session.note_restart(id),
        Event::Spawned(entity) => peer.note_spawn(entity),
        Event::Removed { id: entity, name, .. } => {
            peer.note_despawn(entity);
            match Name::parse(&name) {
                Some(Name::Entity(name)) => offers::note_withdrawal(ownership, session, id, entity, name),
                Some(Name::Member(name)) => session.membership.note_no_longer_hears(id, name),
                Some(Name::Gone { .. }) if session.role() == Role::Spoke && !is_restart => {
                    session.removals.note_relayed(&name)
                }
                Some(Name::Veto(_)) => session.vetoes.forget_received(id, entity),
                Some(Name::To(name)) if name == session.name() => {
                    session.membership[id].greeting = Greeting::default();
                }
                Some(Name::Channel(name)) if name == session.name() => {
                    session.membership[id].handshake = None
                }
                _ => {}
            }
        }
        _ => {}
    }
}

/// Applies these entities of a peer's stream, and gives the first refusal.
fn apply_updates(
    ownership: &mut Ownership,
    session: &mut Session,
    peer: PeerId,
    updated: Vec<EntityId>,
    stats: &mut RoomStats,
) -> Result<(), RoomError> {
    let receiver = &session.membership[peer].receiver;
    let is_notice = |&id: &EntityId| receiver.entity(id).is_some_and(|entity| entity.name().starts_with('$'));
    // Notices go first, so that nothing appears only to be removed.
    let (notices, entities): (Vec<_>, Vec<_>) = updated.into_iter().partition(is_notice);
    let mut outcome = Ok(());
    for id in notices.into_iter().chain(entities) {
        match apply_update(ownership, session, peer, id) {
            Verdict::Applied => {}
            Verdict::Ignored => stats.ignored += 1,
            Verdict::Forged => stats.forged += 1,
            Verdict::Vetoed => stats.vetoed += 1,
            Verdict::Refused(error) => {
                stats.refused += 1;
                session.membership[peer].has_backlog = true;
                outcome = outcome.and(Err(error));
            }
        }
    }
    outcome
}

fn apply_update(ownership: &mut Ownership, session: &mut Session, from: PeerId, id: EntityId) -> Verdict {
    let peer = &session.membership[from];
    let Some(entity) = peer.receiver.entity(id) else { return Verdict::Ignored };
    if wire::is_entity_name(entity.name()) {
        return offers::consider(ownership, session, from, id);
    }
    let text = entity.name().to_owned();
    let Some(notice) = Name::parse(&text) else { return Verdict::Ignored };
    if entity.attributes().owner != peer.name {
        return Verdict::Forged;
    }
    let is_entitled = session.role() == Role::Spoke || session.config.entitles(&peer.name);
    let is_applied = match notice {
        Name::To(name) if name == session.name() => {
            let greeting = wire::read(entity.attributes());
            greeting.map(|greeting| session.membership[from].greeting = greeting).is_some()
        }
        Name::Channel(name) if name == session.name() => {
            let handshake = wire::read(entity.attributes());
            session.membership[from].handshake = handshake;
            handshake.is_some()
        }
        Name::Member(name) => session.membership.note_hears(from, name),
        Name::Probe(_) => true,
        Name::Veto(_) if is_entitled => session.vetoes.receive(from, id, wire::read(entity.attributes())),
        Name::Gone { .. } | Name::Void { .. } if is_entitled => {
            if !peer.applied_removals.contains(&id) {
                if let Err(error) = lifecycle::learn_removal(ownership, session, notice, Some(from)) {
                    return Verdict::Refused(error);
                }
                session.membership[from].applied_removals.insert(id);
            }
            true
        }
        _ => false,
    };
    if is_applied { Verdict::Applied } else { Verdict::Ignored }
}

fn read_greeting(ownership: &mut Ownership, session: &mut Session, id: PeerId) {
    let peer = &mut session.membership[id];
    if peer.greeting.left {
        peer.said_goodbye = true;
        takeover::lose_peer(ownership, session, id, Presence::Left);
    } else if !peer.is_synced && peer.matches_greeting() {
        peer.is_synced = true;
        if mem::take(&mut peer.has_restarted) {
            takeover::abandon_leftovers(ownership, session, id);
        }
    }
}
