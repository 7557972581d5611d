//! Entities that lose their owner or have yet to get one, and the timers that give them one.

use super::claims::Ownership;
use super::offers;
use crate::room::claim;
use crate::room::entities::Status;
use crate::room::membership::Presence;
use crate::room::session::Session;
use crate::state::{EntityId, PeerId};

/// Marks a peer as silent or as having left, and abandons what it owned.
pub fn lose_peer(ownership: &mut Ownership, session: &mut Session, peer: PeerId, presence: Presence) {
    debug_assert!(matches!(presence, Presence::Silent | Presence::Left));
    if !session.set_presence(peer, presence) {
        return;
    }
    let table = &ownership.table;
    let offered = session.membership[peer].receiver.entities().filter_map(|offer| table.find(offer.name()));
    let mut followed: Vec<_> = offered
        .filter(|&id| matches!(table[id].status, Status::Followed { peer: source, .. } if source == peer))
        .collect();
    followed.sort_unstable();
    let silent = (presence == Presence::Silent).then_some(peer);
    followed.into_iter().for_each(|id| abandon(ownership, session, id, silent));
}

/// Abandons what a peer owned before it restarted, now that all that it still owns has arrived again.
pub fn abandon_leftovers(ownership: &mut Ownership, session: &mut Session, peer: PeerId) {
    let table = &ownership.table;
    let leftovers: Vec<_> = table
        .unsettled()
        .filter(|&id| matches!(table[id].status, Status::Withdrawn { peer: source, .. } if source == peer))
        .collect();
    leftovers.into_iter().for_each(|id| abandon(ownership, session, id, None));
}

fn abandon(ownership: &mut Ownership, session: &mut Session, id: EntityId, silent: Option<PeerId>) {
    let entry = &mut ownership.table[id];
    if entry.record.transient {
        return offers::discard_and_reconsider(ownership, session, id);
    }
    entry.clear_control();
    entry.announced.owner_is_outdated = true;
    // An untouched body is taken over at epoch 0, and an authority that restarts has forgotten its epochs.
    entry.lapsed |= entry.attributes.epoch == claim::UNTOUCHED || session.config.authority.is_some();
    let lapsed = entry.lapsed.then(|| entry.name.clone());
    ownership.table.set_status(id, Status::Abandoned { silent, since: session.clock.uptime() });
    if let Some(name) = lapsed {
        offers::reconsider(ownership, session, &name);
    }
}

/// Gives up the claims that other peers have vetoed.
pub fn obey_vetoes(ownership: &mut Ownership, session: &mut Session) {
    let vetoes = session.vetoes.received().filter(|&(from, _)| session.membership[from].is_present());
    let vetoed: Vec<_> =
        vetoes.filter_map(|(_, veto)| Some((ownership.table.find(&veto.entity)?, veto.epoch))).collect();
    for (id, epoch) in vetoed {
        match ownership.table.get(id) {
            Some(entry) if entry.status != Status::Owned || entry.attributes.epoch < epoch => {}
            Some(entry) if entry.only_owned_here => offers::discard_and_reconsider(ownership, session, id),
            Some(_) => offers::give_up(ownership, session, id),
            None => {}
        }
    }
}

/// Moves each entity that has no owner a step closer to one.
pub fn settle(ownership: &mut Ownership, session: &mut Session) {
    let timeout = session.config.timeout;
    let uptime = session.clock.uptime();
    let awaits_sync = session.membership.awaits_sync();
    // A withdrawn entity has most likely gone to the peer that cannot be heard here.
    let may_miss_claims = session.membership.has_peer_out_of_reach(uptime);
    for id in ownership.table.unsettled().collect::<Vec<_>>() {
        let Some(entry) = ownership.table.get(id) else { continue };
        let Session { clock, membership, .. } = &*session;
        // A takeover that is vetoed, or too large to send from here, is tried again on the next tick.
        match entry.status {
            Status::Withdrawn { peer, since } if clock.since(since) >= timeout && !may_miss_claims => {
                abandon(ownership, session, id, Some(peer));
            }
            Status::Abandoned { since, .. } if entry.record.transient && clock.since(since) >= timeout => {
                offers::discard_and_reconsider(ownership, session, id);
            }
            Status::Abandoned { .. } if entry.record.transient => {}
            _ if !session.is_entitled() => {}
            Status::Unclaimed { due, .. } if !awaits_sync && uptime >= due => {
                claim_or_postpone(ownership, session, id);
            }
            Status::Abandoned { silent: Some(silent), .. }
                if membership.is_probably_alive(silent, uptime) =>
            {
                ownership.begin_simulating(id, Status::Provisional { silent }, clock.now());
            }
            Status::Abandoned { silent, since }
                if clock.since(since) >= membership.takeover_delay(&entry.attributes.owner, silent) =>
            {
                let _ = ownership.take_over(session, id);
            }
            Status::Provisional { silent } if !membership.is_probably_alive(silent, uptime) => {
                let _ = ownership.take_over(session, id);
            }
            _ => {}
        }
    }
}

/// A claim by timer that is refused leaves the entity to the other peers for one timeout.
fn claim_or_postpone(ownership: &mut Ownership, session: &mut Session, id: EntityId) {
    if ownership.claim_by_timer(session, id).is_err() && !ownership.table[id].has_had_owner() {
        let due = session.clock.uptime() + session.config.timeout;
        ownership.table.set_status(id, Status::Unclaimed { due, restoring: false });
    }
}

/// Rewrites the greetings, which hold a joiner back while some entity is between two owners.
pub fn update_greetings(ownership: &Ownership, session: &mut Session) {
    let table = &ownership.table;
    let is_entitled = session.is_entitled();
    let is_orphan = |id| match table[id].status {
        Status::Withdrawn { since, .. } | Status::Abandoned { since, .. } => {
            !table[id].record.transient && session.clock.since(since) < 2 * session.config.timeout
        }
        status => status.is_local(),
    };
    let has_orphans = || is_entitled && table.unsettled().any(is_orphan);
    let restoring = is_entitled && table.is_restoring();
    session.greetings.update(&session.membership, &mut session.publisher, restoring, has_orphans);
}
