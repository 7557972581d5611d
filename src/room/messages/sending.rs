//! Queues this peer's own messages.

use super::channel::{Author, Outbound};
use super::inbox::{Inbox, Undelivered};
use super::link::Links;
use super::record::{Letter, Route};
use crate::room::config::Role;
use crate::room::entities::Table;
use crate::room::error::{DeliveryFailure, RoomError};
use crate::room::session::Session;
use crate::state::{Message, PeerId};

pub fn send(
    links: &mut Links,
    session: &mut Session,
    table: &Table,
    to: &str,
    message: &Message,
) -> Result<(), RoomError> {
    let membership = &session.membership;
    let (link, route) = match membership.find(to) {
        Some(id) => (Some(id), Route::Direct),
        None if membership.is_member(to) => (relay(session), Route::Via(to.to_owned())),
        None => (None, Route::Direct),
    };
    let outbound = prepare(session, table, route, message)?;
    let undeliverable = |reason| RoomError::Undeliverable { to: to.to_owned(), reason };
    let link = link.ok_or_else(|| undeliverable(DeliveryFailure::Disconnected))?;
    if let Some(reason) = links.obstacle(session, link) {
        return Err(undeliverable(reason));
    }
    let uptime = session.clock.uptime();
    links
        .channel(session, link)
        .push(&outbound, uptime)
        .map_err(|_| RoomError::QueueFull(vec![to.to_owned()]))
}

/// A peer that cannot be sent it is reported by an event, as a relay would report it, and not by an error.
pub fn broadcast(
    links: &mut Links,
    inbox: &mut Inbox,
    session: &mut Session,
    table: &Table,
    message: &Message,
) -> Result<(), RoomError> {
    let is_spoke = session.role() == Role::Spoke;
    let outbound = prepare(session, table, if is_spoke { Route::All } else { Route::Direct }, message)?;
    let mut report = |to: &str, reason| {
        if message.is_reliable {
            inbox.report(Undelivered { to: to.to_owned(), message: message.clone(), reason });
        }
    };
    if let Some(relay) = session.config.relay.as_ref().filter(|_| !session.membership.has_joined()) {
        report(relay, DeliveryFailure::Disconnected);
    }
    let (uptime, mut full) = (session.clock.uptime(), Vec::new());
    for id in session.membership.select(|peer| is_spoke || !peer.is_gone()) {
        if let Some(reason) = links.obstacle(session, id) {
            report(&session.membership[id].name, reason);
        } else if links.channel(session, id).push(&outbound, uptime).is_err() {
            full.push(session.membership[id].name.clone());
        }
    }
    if full.is_empty() { Ok(()) } else { Err(RoomError::QueueFull(full)) }
}

fn relay(session: &Session) -> Option<PeerId> {
    session.membership.find(session.config.relay.as_deref()?)
}

fn prepare(
    session: &mut Session,
    table: &Table,
    route: Route,
    message: &Message,
) -> Result<Outbound, RoomError> {
    if session.membership.is_leaving {
        return Err(RoomError::Left);
    }
    let identify = |id| table.get(id).map(|entry| entry.identity()).ok_or(RoomError::UnknownEntity);
    let subject = message.entity.map(identify).transpose()?;
    let mention = subject.as_ref().map(|subject| session.mentions.mention(subject));
    let behind_relay = if let Route::Via(name) = &route { Some(name.clone()) } else { None };
    let time = message.waits_for_playback.then(|| session.clock.now());
    Ok(Outbound {
        record: Letter { route, subject, time, bytes: message.bytes.clone() }.write(),
        author: message.is_reliable.then(|| Author::Local { message: message.clone(), behind_relay }),
        mention,
    })
}
