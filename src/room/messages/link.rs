//! Agrees on a channel with each linked peer, and replaces the channels that fail.
//!
//! The agreement is made in notices, which the first release ignores, so that no peer is sent a packet that it
//! does not know. There is no notice until one end of the link has a message to send.

use std::collections::BTreeMap;
use std::time::Duration;

use super::channel::{Author, Channel};
use super::inbox::{Inbox, Undelivered};
use super::record::Record;
use crate::room::config::Role;
use crate::room::error::DeliveryFailure;
use crate::room::membership::Peer;
use crate::room::publisher::Notice;
use crate::room::session::Session;
use crate::room::wire::{self, Handshake, Name};
use crate::state::PeerId;

/// A peer's answer may be lost with all else in a longer silence, which therefore says nothing of its release.
const LIVELY: Duration = Duration::from_millis(500);

/// Times are the room's uptime.
#[derive(Debug)]
pub struct Link {
    pub channel: Channel,
    notice: Option<Notice>,
    posted: Option<Handshake>,
    /// For how long the peer has had the notice and been heard, without posting its own.
    unanswered: Duration,
    /// When the stream of the peer's that this was counted for began, and when it was last counted.
    stream_arrived_at: Duration,
    reviewed_at: Duration,
}

impl Link {
    /// Whether the peer reads the channel's packets.
    pub fn open_partner(&self, peer: &Peer) -> Option<u32> {
        self.channel.partner.filter(|&partner| peer.handshake.is_some_and(|theirs| theirs.token == partner))
    }

    fn is_unsupported(&self, peer: &Peer, timeout: Duration) -> bool {
        self.unanswered >= timeout && peer.handshake.is_none() && self.stream_arrived_at == peer.arrived_at
    }

    fn count_unanswered(&mut self, session: &Session, peer: &Peer) {
        let uptime = session.clock.uptime();
        let passed = uptime - std::mem::replace(&mut self.reviewed_at, uptime);
        let is_new_stream =
            std::mem::replace(&mut self.stream_arrived_at, peer.arrived_at) != peer.arrived_at;
        if is_new_stream || peer.handshake.is_some() {
            self.unanswered = Duration::ZERO;
        } else if peer.silence(uptime) < LIVELY
            && self.notice.is_some_and(|notice| session.publisher.is_delivered(peer.id, notice))
        {
            self.unanswered += passed;
        }
    }

    /// Why the channel cannot go on, if it cannot.
    fn fault(&self, session: &Session, peer: &Peer) -> Option<DeliveryFailure> {
        let (channel, timeout) = (&self.channel, session.config.timeout);
        let has_new_partner = channel.partner.zip(peer.handshake).is_some_and(|(old, new)| old != new.token);
        if channel.partner.is_none() && channel.is_idle() {
            None
        } else if !peer.is_expected() || has_new_partner {
            Some(DeliveryFailure::Disconnected)
        } else if self.is_unsupported(peer, timeout) {
            Some(DeliveryFailure::Unsupported)
        } else {
            let is_stalled = channel.stalled_since().is_some_and(|it| session.clock.since(it) >= 2 * timeout);
            is_stalled.then_some(DeliveryFailure::NotReading)
        }
    }

    fn shake_hands(&mut self, session: &mut Session, id: PeerId) {
        let (peer, token) = (&session.membership[id], self.channel.token);
        let theirs = peer.handshake.filter(|_| peer.is_heard());
        let echoed = theirs.filter(|theirs| theirs.echo == Some(token)).map(|theirs| theirs.token);
        self.channel.partner = self.channel.partner.or(echoed);
        let ours = Handshake { token, echo: self.channel.partner.or(theirs.map(|theirs| theirs.token)) };
        if self.posted == Some(ours) {
            return;
        }
        self.notice = self.notice.or_else(|| session.publisher.post_to(id, Name::Channel(&peer.name)).ok());
        if self.notice.is_some_and(|notice| session.publisher.write(notice, wire::write(&ours)).is_ok()) {
            self.posted = Some(ours);
        }
    }

    /// The channel, if a packet with this mark is of it. Such a packet is as good as the peer's echo.
    pub fn admit(&mut self, mark: u32) -> Option<&mut Channel> {
        let partner =
            self.channel.partner.or(self.posted.filter(|it| it.token == self.channel.token)?.echo)?;
        (mark == Channel::id(partner, self.channel.token)).then(|| {
            self.channel.partner = Some(partner);
            &mut self.channel
        })
    }
}

/// Only the peers that messages have been sent to or announced by have a link.
#[derive(Debug, Default)]
pub struct Links {
    pub by_peer: BTreeMap<PeerId, Link>,
}

impl Links {
    pub fn channel(&mut self, session: &mut Session, id: PeerId) -> &mut Channel {
        let link = self.by_peer.entry(id).or_insert_with(|| Link {
            channel: new_channel(session),
            notice: None,
            posted: None,
            unanswered: Duration::ZERO,
            stream_arrived_at: session.membership[id].arrived_at,
            reviewed_at: session.clock.uptime(),
        });
        &mut link.channel
    }

    /// Why no message can go over the link to a peer, if none can.
    pub fn obstacle(&self, session: &Session, id: PeerId) -> Option<DeliveryFailure> {
        let peer = &session.membership[id];
        if !peer.is_expected() {
            return Some(DeliveryFailure::Disconnected);
        }
        let is_unsupported = self.by_peer.get(&id)?.is_unsupported(peer, session.config.timeout);
        is_unsupported.then_some(DeliveryFailure::Unsupported)
    }

    /// Brings the link to a peer up to date with what its stream says, and with the time.
    pub fn review(&mut self, session: &mut Session, inbox: &mut Inbox, id: PeerId) {
        if session.membership[id].handshake.is_some() {
            self.channel(session, id);
        }
        let Some(link) = self.by_peer.get_mut(&id) else { return };
        link.count_unanswered(session, &session.membership[id]);
        let fault = link.fault(session, &session.membership[id]);
        let failed = fault.map(|_| std::mem::replace(&mut link.channel, new_channel(session)));
        link.shake_hands(session, id);
        let (uptime, timeout) = (session.clock.uptime(), session.config.timeout);
        link.channel.settle(uptime, timeout, |entity| session.publisher.is_coming(id, entity));
        if let Some((channel, reason)) = failed.zip(fault) {
            let to = &session.membership[id].name;
            channel.into_failures().for_each(|author| self.report(inbox, author, to, reason));
        }
    }

    pub fn remove(&mut self, session: &mut Session, inbox: &mut Inbox, id: PeerId) {
        let Some(Link { channel, notice, .. }) = self.by_peer.remove(&id) else { return };
        notice.into_iter().for_each(|notice| session.publisher.take_down(notice));
        let (to, reason) = (&session.membership[id].name, DeliveryFailure::Disconnected);
        channel.into_failures().for_each(|author| self.report(inbox, author, to, reason));
    }

    /// Tells its author that a reliable message may not have reached a peer.
    pub fn report(&mut self, inbox: &mut Inbox, author: Author, to: &str, reason: DeliveryFailure) {
        match author {
            Author::Local { message, behind_relay } => {
                inbox.report(Undelivered {
                    to: behind_relay.unwrap_or_else(|| to.to_owned()),
                    message,
                    reason,
                });
            }
            Author::Spoke(origin) => {
                // A spoke whose channel has ended reports all that was unsettled by itself.
                let channel = self.by_peer.get_mut(&origin.spoke).map(|link| &mut link.channel);
                if let Some(channel) = channel.filter(|channel| channel.token == origin.token) {
                    let failed = Record::Failed { number: origin.number, to: to.to_owned(), reason };
                    channel.outgoing.push_notice(failed.write());
                }
            }
        }
    }
}

/// The time is mixed into the token for a peer that returns with a fixed nonce, and would draw the same again.
fn new_channel(session: &mut Session) -> Channel {
    let token = session.random.u32(..) ^ session.clock.now().as_micros() as u32;
    Channel::new(token, session.role() == Role::Spoke, session.clock.uptime())
}
