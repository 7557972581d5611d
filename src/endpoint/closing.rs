//! The end of a session, in which only the last messages and their acks still travel.

use std::time::Duration;

use bytes::Bytes;

use super::config::EndpointConfig;
use super::error::DatagramError;
use super::session::Session;
use crate::delivery::{OutgoingMessages, Piece};
use crate::format::datagram::{Common, Down, RecordKind, Up};
use crate::state::Timestamp;
use crate::stream::LastBudget;

/// How long the end that heard a goodbye stays, to acknowledge it again if its ack was lost.
const LINGERING: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Closing {
    pub session: Session,
    mtu: usize,
    budget: Option<LastBudget>,
    /// Whether this end said goodbye, and whether the peer has since said so too.
    is_leaving: bool,
    has_peer_left: bool,
    /// When it began, or more of this end's messages were last known to have arrived.
    progressed_at: Timestamp,
}

impl Closing {
    /// Says goodbye after the reliable messages that are queued.
    pub fn say(mut session: Session, mtu: usize, now: Timestamp) -> Self {
        session.outgoing.push_notice(RecordKind::Goodbye.record(&[]));
        Self { session, mtu, budget: None, is_leaving: true, has_peer_left: false, progressed_at: now }
    }

    /// Acknowledges the peer's goodbye.
    pub fn answer(mut session: Session, mtu: usize, now: Timestamp) -> Self {
        session.outgoing = OutgoingMessages::default();
        Self { session, mtu, budget: None, is_leaving: false, has_peer_left: false, progressed_at: now }
    }

    pub fn within(self, budget: Option<LastBudget>) -> Self {
        Self { budget, ..self }
    }

    pub fn is_over(&self, now: Timestamp, config: &EndpointConfig) -> bool {
        if !self.is_leaving {
            return now.distance(self.progressed_at) > LINGERING;
        }
        let outgoing = &self.session.outgoing;
        self.has_peer_left
            || outgoing.delivered() == outgoing.pushed()
            || now.distance(self.progressed_at) > config.timeout
    }

    pub fn receive(
        &mut self,
        now: Timestamp,
        datagram: &[u8],
        config: &EndpointConfig,
    ) -> Result<(), DatagramError> {
        if self.session.open(now, datagram)?.is_none() {
            return Ok(());
        }
        let common = match self.session.key.is_from_server {
            true => Up::read(datagram, &mut Vec::new(), &config.commands)?.common,
            false => Down::read(datagram, &mut Vec::new())?.common,
        };
        // Nothing that the game would never get may be acknowledged, and after a goodbye nothing is new.
        if !self.is_leaving {
            return self.session.take_records(&common).map(drop);
        }
        // A peer that has said goodbye as well acknowledges nothing more.
        self.has_peer_left |= common.messages.iter().flat_map(|frame| &frame.pieces).any(is_goodbye);
        let acknowledged = self.session.outgoing.acknowledged_bytes();
        self.session.take_ack(now, &common)?;
        if self.session.outgoing.acknowledged_bytes() > acknowledged {
            self.progressed_at = now;
        }
        Ok(())
    }

    pub fn poll_transmit(&mut self, now: Timestamp, config: &EndpointConfig) -> Option<Bytes> {
        let (session, mtu) = (&mut self.session, self.mtu);
        session.outgoing.repair_losses(now, config.send_interval());
        let has_space = session.outgoing.refill_alone(mtu, session.bytes_sent());
        let (mut common, mut datagram) = (Common::default(), Vec::new());
        let space = self.budget.as_mut().map_or(mtu, |budget| budget.space(now).min(mtu));
        if !has_space || !session.load(&mut common, space.saturating_sub(Down::OVERHEAD)) {
            return None;
        }
        match session.key.is_from_server {
            true => Down { common, ..Down::default() }.write(&mut datagram, mtu),
            false => Up { common, ..Up::default() }.write(&mut datagram, mtu, &config.commands),
        }
        self.budget.iter_mut().for_each(|budget| budget.spend(datagram.len()));
        Some(session.seal(&mut datagram))
    }
}

fn is_goodbye(piece: &Piece) -> bool {
    piece.is_whole() && RecordKind::read(&piece.bytes).is_ok_and(|(kind, _)| kind == RecordKind::Goodbye)
}
