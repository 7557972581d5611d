//! Passes the spokes' messages on, and tells each spoke what became of its reliable ones.
//!
//! A spoke keeps a reliable message in its queue until the relay says that it is settled. So one that has to wait
//! here for a slow recipient is never dropped: it comes to fill its sender's queue, whose application is told.

use std::sync::Arc;

use super::channel::{Arrival, Author, Held, Origin, Outbound};
use super::inbox::{Inbox, awaits_entity};
use super::link::Links;
use super::record::{Letter, Record, Route};
use crate::room::entities::Table;
use crate::room::error::{DeliveryFailure, RoomError};
use crate::room::session::Session;
use crate::state::PeerId;

/// A spoke that leaves so many records unacknowledged has no more passed on, since each can cause receipts.
const MAX_UNACKNOWLEDGED: u64 = 16_384;

/// The parts of a relay's room that passing a message on involves.
pub struct Relay<'a> {
    pub links: &'a mut Links,
    pub inbox: &'a mut Inbox,
    pub session: &'a mut Session,
    pub table: &'a mut Table,
}

impl Relay<'_> {
    /// Takes a spoke's letter. An unreliable one does not wait, so a full queue is an error here.
    pub fn accept(&mut self, spoke: PeerId, arrival: Arrival) -> Result<(), RoomError> {
        // A relay that went on would never get to say goodbye. The spoke reports what was not settled.
        if self.session.membership.is_leaving {
            return Ok(());
        }
        let mention = arrival.letter.subject.as_ref().map(|subject| self.session.mentions.mention(subject));
        let held = Held { arrival, mention };
        if held.arrival.number.is_none() {
            let full = self.forward(spoke, held);
            return if full.is_empty() { Ok(()) } else { Err(RoomError::QueueFull(full)) };
        }
        let transit = &mut self.links.channel(self.session, spoke).transit;
        transit.held_bytes += held.arrival.cost;
        transit.held.push_back(held);
        Ok(())
    }

    /// Passes on the reliable letters that need wait no longer. The spokes take turns, the longest waiting first.
    pub fn forward_held(&mut self) {
        let links = self.links.by_peer.iter();
        let waiting =
            links.filter_map(|(&id, link)| Some((link.channel.transit.held.front()?.arrival.arrived_at, id)));
        let mut spokes: Vec<_> = waiting.collect();
        spokes.sort_unstable();
        while !spokes.is_empty() {
            spokes.retain(|&(_, spoke)| self.forward_next(spoke));
        }
    }

    /// Returns whether the spoke had a letter that could go.
    fn forward_next(&mut self, spoke: PeerId) -> bool {
        let channel = &self.links.by_peer[&spoke].channel;
        let Some(Held { arrival, .. }) = channel.transit.held.front() else { return false };
        let has_space = |id: &PeerId| self.links.by_peer.get(id).is_none_or(|link| link.channel.has_space());
        if channel.unacknowledged() >= MAX_UNACKNOWLEDGED
            || awaits_entity(arrival, self.table, self.session)
            || !self.recipients(spoke, &arrival.letter.route).iter().all(has_space)
        {
            return false;
        }
        let transit = &mut self.links.channel(self.session, spoke).transit;
        let held = transit.held.pop_front().expect("it was just looked at");
        transit.held_bytes -= held.arrival.cost;
        let full = self.forward(spoke, held);
        debug_assert!(full.is_empty(), "every recipient had space");
        true
    }

    /// The other spokes that a letter is for.
    fn recipients(&self, spoke: PeerId, route: &Route) -> Vec<PeerId> {
        let membership = &self.session.membership;
        match route {
            Route::Direct => Vec::new(),
            Route::Via(name) => membership.find(name).filter(|&id| id != spoke).into_iter().collect(),
            Route::All => membership.select(|peer| peer.id != spoke && !peer.is_gone()),
        }
    }

    /// Returns the names of the recipients whose queues were full.
    fn forward(&mut self, spoke: PeerId, Held { arrival, mention }: Held) -> Vec<String> {
        let Self { links, session, .. } = self;
        let channel = links.channel(session, spoke);
        let origin = arrival.number.map(|number| Arc::new(Origin { spoke, token: channel.token, number }));
        channel.transit.forwarded.extend(origin.clone());
        let (author, sender) = (origin.map(Author::Spoke), &session.membership[spoke]);
        let (name, letter) = (sender.name.clone(), &arrival.letter);
        let time = letter.time.map(|time| sender.receiver.to_local(time));

        let recipients = self.recipients(spoke, &letter.route);
        let mut full = Vec::new();
        if !recipients.is_empty() {
            let record = Letter { route: Route::Via(name.clone()), time, ..letter.clone() }.write();
            let outbound = Outbound { record, author, mention };
            full.extend(recipients.into_iter().filter_map(|id| self.push(id, &outbound)));
        } else if let (Route::Via(to), Some(author)) = (&letter.route, author) {
            self.links.report(self.inbox, author, to, DeliveryFailure::Disconnected);
        }
        if matches!(letter.route, Route::Direct | Route::All) {
            self.inbox.push(self.table, &name, spoke, arrival);
        }
        full
    }

    /// Gives the recipient's name if its queue is full.
    fn push(&mut self, recipient: PeerId, outbound: &Outbound) -> Option<String> {
        let Self { links, inbox, session, .. } = self;
        if let Some(reason) = links.obstacle(session, recipient) {
            links.report(inbox, outbound.author.clone()?, &session.membership[recipient].name, reason);
            return None;
        }
        let uptime = session.clock.uptime();
        links.channel(session, recipient).push(outbound, uptime).err()?;
        Some(session.membership[recipient].name.clone())
    }

    /// Tells each spoke how many of its reliable letters no recipient is waiting for any more.
    pub fn report_settled(&mut self) {
        for link in self.links.by_peer.values_mut() {
            let forwarded = &mut link.channel.transit.forwarded;
            let mut count = None;
            while let Some(origin) = forwarded.pop_front_if(|origin| Arc::strong_count(origin) == 1) {
                count = Some(origin.number + 1);
            }
            if let Some(count) = count {
                link.channel.outgoing.push_notice(Record::Settled { count }.write());
            }
        }
    }
}
