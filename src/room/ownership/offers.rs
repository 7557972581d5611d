//! Weighing the claims that other peers' streams offer against the best one known.

use super::claims::Ownership;
use super::edits;
use crate::room::claim::{self, Claim};
use crate::room::config::Role;
use crate::room::entities::{Entry, Status};
use crate::room::error::RoomError;
use crate::room::membership::Peer;
use crate::room::session::Session;
use crate::room::wire::{self, Name, Record, Veto};
use crate::state::{Attributes, EntityId, NetState, PeerId};

/// What became of something in a peer's stream.
#[derive(Debug)]
pub enum Verdict {
    Applied,
    /// It has lost, was removed, or makes no sense.
    Ignored,
    /// It is in another peer's name.
    Forged,
    Vetoed,
    Refused(RoomError),
}

/// A copy of the claim that an entity in a peer's stream makes.
struct Offer {
    peer: PeerId,
    id: EntityId,
    name: String,
    attributes: Attributes,
}

/// Follows entity `offer` of a peer's stream if its claim wins.
pub fn consider(ownership: &mut Ownership, session: &mut Session, peer: PeerId, offer: EntityId) -> Verdict {
    let Some(entity) = session.membership[peer].receiver.entity(offer) else { return Verdict::Ignored };
    let known = ownership.table.find(entity.name());
    let followed = known.filter(|&id| ownership.table[id].status == Status::Followed { peer, offer });
    if let Some(id) = followed.filter(|&id| ownership.table[id].attributes == *entity.attributes()) {
        return follow(ownership, session, id, peer, offer);
    }
    let offer =
        Offer { peer, id: offer, name: entity.name().to_owned(), attributes: entity.attributes().clone() };
    let verdict = match weigh(ownership, session, &offer, known) {
        Ok(record) => adopt(ownership, session, &offer, record),
        Err(verdict) => verdict,
    };
    if matches!(verdict, Verdict::Vetoed) {
        let veto = Veto { entity: offer.name.clone(), epoch: offer.attributes.epoch };
        session.membership[peer].has_backlog |= !session.vetoes.post(peer, &veto, &mut session.publisher);
    } else {
        session.vetoes.lift(peer, &offer.name, &mut session.publisher);
    }
    if matches!(verdict, Verdict::Ignored) {
        repeat_removal(session, &offer);
    }
    if let Some(id) = followed.filter(|_| !matches!(verdict, Verdict::Applied)) {
        stop_following(ownership, session, id, peer);
    }
    verdict
}

/// Tells a peer that offers a removed entity of the removal, if its notice was taken down already.
fn repeat_removal(session: &mut Session, offer: &Offer) {
    let peer = &mut session.membership[offer.peer];
    if let Some(Record { birth, .. }) = wire::read(&offer.attributes).filter(|_| peer.is_present()) {
        let removal = Name::Gone { birth, entity: &offer.name };
        peer.has_backlog |=
            session.removals.repeat(removal, session.clock.uptime(), &mut session.publisher).is_err();
    }
}

/// Looks at every present peer's claim to this name again, because the best one no longer counts.
pub(super) fn reconsider(ownership: &mut Ownership, session: &mut Session, name: &str) {
    for peer in session.membership.select(Peer::is_present) {
        if let Some(offer) = session.membership[peer].receiver.find(name).map(|offer| offer.id()) {
            let verdict = consider(ownership, session, peer, offer);
            session.membership[peer].has_backlog |= matches!(verdict, Verdict::Refused(_));
        }
    }
}

/// The offer's record if its claim wins, or why it does not.
fn weigh(
    ownership: &Ownership,
    session: &Session,
    offer: &Offer,
    known: Option<EntityId>,
) -> Result<Record, Verdict> {
    let Offer { name, attributes, .. } = offer;
    let Attributes { owner: claimant, holder, .. } = attributes;
    let peer = &session.membership[offer.peer];
    let is_relayed = session.role() == Role::Spoke;
    let may_speak_for_owner =
        *claimant == peer.name || (is_relayed && claimant != session.name() && wire::is_peer_name(claimant));
    if !may_speak_for_owner || holder.as_ref().is_some_and(|holder| holder != claimant) {
        return Err(Verdict::Forged);
    }
    let record: Record = wire::read(attributes).ok_or(Verdict::Ignored)?;
    if !session.config.entitles(claimant)
        || attributes.epoch < 0
        || !peer.is_present()
        || session.removals.rule_out(name, record)
    {
        return Err(Verdict::Ignored);
    }
    let entry = known.map(|id| &ownership.table[id]);
    if let Some(entry) = entry.filter(|entry| !entry.lapsed) {
        // A relay has weighed every claim already, and its stream never goes back in time.
        let is_final = is_relayed && matches!(entry.status, Status::Followed { .. });
        let order = claim::compare(attributes, &entry.attributes).then(record.birth.cmp(&entry.record.birth));
        if order.is_lt() && !is_final {
            return Err(Verdict::Ignored);
        }
    }
    let owner = entry.and_then(|entry| entry.owner(session.name()));
    if !is_relayed && ownership.veto.refuses(&Claim { entity: name, claimant, owner, held: holder.is_some() })
    {
        return Err(Verdict::Vetoed);
    }
    Ok(record)
}

fn adopt(ownership: &mut Ownership, session: &mut Session, offer: &Offer, record: Record) -> Verdict {
    let id = match ownership.table.find(&offer.name) {
        Some(id) if ownership.table[id].record.birth == record.birth => id,
        namesake => {
            if let Some(id) = namesake {
                edits::detach_children(ownership, session, id);
                ownership.discard(session, id);
            }
            if let Err(error) = ownership.check_space(session, 1) {
                return Verdict::Refused(error);
            }
            let following = session.config.following;
            ownership.table.insert(Entry::new(
                &offer.name,
                session.clock.now(),
                NetState::Empty,
                record,
                following,
            ))
        }
    };
    let in_world = ownership.table.last_world_state(id);
    let entry = &mut ownership.table[id];
    entry.last_in_world = in_world;
    if entry.owner(session.name()) != Some(&offer.attributes.owner) {
        entry.announced.owner_is_outdated = true;
        entry.offered_at = None;
    }
    if entry.status.is_local() {
        // A relay goes on sending the entity, but from now on with the new owner's counter.
        session.publisher.cancel_teleport(entry);
    }
    entry.snap |= entry.attributes.teleports != offer.attributes.teleports;
    entry.attributes.clone_from(&offer.attributes);
    entry.record = record;
    entry.lapsed = false;
    entry.only_owned_here = false;
    if session.role() != Role::Relay {
        session.publisher.withdraw(entry);
    }
    ownership.table.set_status(id, Status::Followed { peer: offer.peer, offer: offer.id });
    follow(ownership, session, id, offer.peer, offer.id)
}

/// Takes the offer's state and, at a relay, passes it on.
fn follow(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    peer: PeerId,
    offer: EntityId,
) -> Verdict {
    let receiver = &session.membership[peer].receiver;
    let Some(offer) = receiver.entity(offer) else { return Verdict::Ignored };
    let is_new_kind = ownership.table[id].changes_kind(offer.state());
    if is_new_kind {
        ownership.table.note_change(id);
    }
    let entry = &mut ownership.table[id];
    // An entity that gains a body, or another kind of body, has no pose to blend from.
    entry.snap |= is_new_kind && *offer.state() != NetState::Empty;
    let last_offered_at = entry.offered_at.replace(offer.captured_at());
    if last_offered_at != Some(offer.captured_at()) || entry.state != *offer.state() {
        let captured_at = receiver.to_local(offer.captured_at()).min(session.clock.now());
        // The estimate of an owner's clock drifts, but its states must not go back in time. A new owner's first may
        // well be older than the last one's latest, and a later date would put the body behind on its path.
        let goes_on = last_offered_at.is_some() && !is_new_kind;
        entry.captured_at = if goes_on { captured_at.max(entry.captured_at) } else { captured_at };
        entry.state = *offer.state();
        entry.heard_captured_at = captured_at;
        entry.heard_at = session.clock.now();
    }
    if let Some(schema) = session.config.stream.fields() {
        let (fields, now) = (offer.fields(), session.clock.now());
        let changed_at = fields.changed_at().map_or(now, |time| receiver.to_local(time).min(now));
        if entry.fields.learn(schema, changed_at, fields.row) {
            ownership.table.note_change(id);
        }
    }
    if session.role() == Role::Relay
        && let Err(error) = session.publisher.publish(&mut ownership.table[id], Some(peer))
    {
        return Verdict::Refused(error.into());
    }
    Verdict::Applied
}

/// Handles an offer that has gone from a peer's stream.
pub fn note_withdrawal(
    ownership: &mut Ownership,
    session: &mut Session,
    peer: PeerId,
    offer: EntityId,
    name: &str,
) {
    session.vetoes.lift(peer, name, &mut session.publisher);
    let Some(id) = ownership.table.find(name) else { return };
    let entry = &ownership.table[id];
    if entry.status != (Status::Followed { peer, offer }) {
        return;
    }
    // A relay passes a handover on in place, so what it drops is gone, unless its stream began anew.
    if session.role() == Role::Spoke && entry.record.transient && !session.membership[peer].has_restarted {
        ownership.discard(session, id);
    } else {
        stop_following(ownership, session, id, peer);
    }
}

pub(super) fn stop_following(ownership: &mut Ownership, session: &Session, id: EntityId, peer: PeerId) {
    if ownership.table.get(id).is_some() {
        ownership.table.set_status(id, Status::Withdrawn { peer, since: session.clock.uptime() });
    }
}

/// Drops this peer's claim in favour of the best other, or of whoever takes the entity over.
pub(super) fn give_up(ownership: &mut Ownership, session: &mut Session, id: EntityId) {
    let entry = &mut ownership.table[id];
    debug_assert_eq!(entry.status, Status::Owned);
    session.publisher.withdraw(entry);
    entry.clear_control();
    entry.lapsed = true;
    entry.announced.owner_is_outdated = true;
    let name = entry.name.clone();
    ownership.table.set_status(id, Status::Abandoned { silent: None, since: session.clock.uptime() });
    reconsider(ownership, session, &name);
}

/// Drops an entity, and follows another of the same name if one was waiting behind it.
pub(super) fn discard_and_reconsider(ownership: &mut Ownership, session: &mut Session, id: EntityId) {
    let name = ownership.table[id].name.clone();
    ownership.discard(session, id);
    reconsider(ownership, session, &name);
}
