//! A client's half of the handshake.

use std::time::Duration;

use bytes::Bytes;

use crate::endpoint::config::EndpointConfig;
use crate::endpoint::session::Session;
use crate::format::datagram::{Handshake, Hello, SessionKey};
use crate::state::Timestamp;

const RETRY: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Greeting {
    pub nonce: u32,
    /// It has the ticket once there is one, and queues the messages that are sent before then.
    pub session: Session,
    pub player: u32,
    /// When the first hello went, and the last.
    began_at: Option<Timestamp>,
    said_at: Option<Timestamp>,
    /// When the ticket came.
    answered_at: Option<Timestamp>,
}

impl Greeting {
    pub fn new(nonce: u32) -> Self {
        let key = SessionKey { client_nonce: nonce, ticket: 0, is_from_server: false };
        let session = Session::new(key, Timestamp::ZERO);
        Self { nonce, session, player: 0, began_at: None, said_at: None, answered_at: None }
    }

    pub fn has_timed_out(&self, now: Timestamp, config: &EndpointConfig) -> bool {
        self.answered_at.or(self.began_at).is_some_and(|since| now.since(since) > config.timeout)
    }

    pub fn has_ticket(&self) -> bool {
        self.answered_at.is_some()
    }

    pub fn take_ticket(&mut self, now: Timestamp, ticket: u32, player: u32) {
        if std::mem::replace(&mut self.session.key.ticket, ticket) != ticket {
            self.player = player;
            self.said_at = None;
            self.answered_at.get_or_insert(now);
        }
    }

    /// The shorter of the two exchanges, as the first datagram of the session arrives. Losses make it too long.
    pub fn round_trip(&self, now: Timestamp) -> Duration {
        let times = self.began_at.zip(self.answered_at);
        times.map_or(RETRY, |(began_at, answered_at)| answered_at.since(began_at).min(now.since(answered_at)))
    }

    pub fn poll_transmit(&mut self, now: Timestamp, config: &EndpointConfig) -> Option<Bytes> {
        if self.said_at.is_some_and(|said_at| now.distance(said_at) < RETRY) {
            return None;
        }
        self.began_at.get_or_insert(now);
        self.said_at = Some(now);
        let hello =
            Hello { client_nonce: self.nonce, ticket: self.session.key.ticket, terms: config.terms() };
        Some(Handshake::Hello(hello).to_bytes().into())
    }
}
