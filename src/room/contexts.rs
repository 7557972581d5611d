//! Which entities a corrector should move on a tick, and with what context.

use std::time::Duration;

use super::config::Role;
use super::entities::{Entry, Status, Table};
use super::session::Session;
use crate::state::{NetworkApplyContext, Timestamp};

/// Sets the `context` of every entry for this tick.
pub fn update(table: &mut Table, session: &mut Session, now: Timestamp, dt: Duration) {
    for entry in table.entries_mut() {
        entry.context = None;
        entry.fields.set_playback(None);
    }
    let is_spoke = session.role() == Role::Spoke;
    for peer in session.membership.peers_mut() {
        let round_trip = is_spoke.then(|| peer.receiver.stats().round_trip).flatten();
        for (offer, mut context) in peer.receiver.tick(now, dt) {
            let Some(id) = table.find(offer.name()) else { continue };
            if table[id].status == (Status::Followed { peer: peer.id, offer: offer.id() }) {
                let is_relayed = table[id].attributes.owner != peer.name;
                if let Some(round_trip) = round_trip.filter(|_| is_relayed && table[id].state.is_at_rest()) {
                    allow_for_relay(&mut context, round_trip);
                }
                table[id].context = Some(context);
            }
        }
    }
    for entry in table.entries_mut() {
        if let (Status::Followed { peer, .. }, Some(_)) = (entry.status, session.config.stream.fields()) {
            entry
                .fields
                .set_playback(session.membership.get(peer).and_then(|it| it.receiver.local_playback()));
        }
        let snap = entry.announced.shown && entry.snap;
        if snap && entry.context.is_none() {
            entry.context = Some(NetworkApplyContext::new(Duration::ZERO, dt));
        }
        if let Some(context) = &mut entry.context {
            context.snap = snap;
            // A relay goes on talking when an owner falls silent, so only the body's own silence tells of that.
            if is_spoke && !entry.state.is_at_rest() && entry.attributes.parent.is_none() {
                context.since_received =
                    context.since_received.map(|silence| silence.max(now.since(entry.heard_at)));
            }
            context.tuning = entry.tuning.unwrap_or(session.config.stream.tuning);
            entry.snap &= !snap;
        }
        if !entry.announced.shown || entry.context.is_some_and(|context| runs_free(entry, &context)) {
            entry.context = None;
        }
    }
    date_children(table, now);
}

/// News that another spoke's resting body has set off takes two links, though the stream's figures may be those of
/// one. The other link is taken to be like this one. Playback goes by the same figures, so it has to be over first.
fn allow_for_relay(context: &mut NetworkApplyContext, round_trip: Duration) {
    let Some(cadence) = &mut context.cadence else { return };
    let lateness = round_trip.as_secs_f32() + 2.0 * cadence.interval;
    if context.age.as_secs_f32() > 2.0 * lateness {
        cadence.lateness = cadence.lateness.max(lateness);
    }
}

/// A child's state in the world is as fresh as the freshest of its own and its ancestors'.
fn date_children(table: &mut Table, now: Timestamp) {
    for id in table.attached() {
        let captured_at = table.placement(id).map(|placement| placement.captured_at);
        let entry = &mut table[id];
        entry.relative_context = entry.context;
        match (captured_at, &mut entry.context) {
            (Some(at), Some(context)) => {
                context.age = now.since(at);
                context.captured_at = Some(at);
            }
            (None, context) => entry.snap |= context.take().is_some_and(|context| context.snap),
            (Some(_), None) => {}
        }
    }
}

/// Whether a body has coasted for as long as it may. Correcting it further would pull it back to where its
/// silent owner last saw it, and it would be taken over hanging in the air.
fn runs_free(entry: &Entry, context: &NetworkApplyContext) -> bool {
    let coast_max = context.tuning.coast_max();
    let has_coasted =
        !coast_max.is_zero() && context.since_received.is_some_and(|silence| silence > coast_max);
    has_coasted && entry.is_body() && !context.snap && !entry.is_kinematic() && !entry.state.is_at_rest()
}
