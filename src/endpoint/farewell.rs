//! The end of a session, in which only the last messages and their acks still travel.

use std::time::Duration;

use bytes::Bytes;

use super::config::EndpointConfig;
use super::error::DatagramError;
use super::session::Session;
use crate::delivery::OutgoingMessages;
use crate::format::datagram::{Common, Down, RecordKind, Up};
use crate::state::Timestamp;

/// How long the end that heard a goodbye stays, to acknowledge it again if its ack was lost.
const LINGERING: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Farewell {
    pub session: Session,
    mtu: usize,
    /// Whether this end said goodbye.
    is_leaving: bool,
    began_at: Timestamp,
    /// When more of the messages were last known to have arrived.
    progressed_at: Timestamp,
}

impl Farewell {
    /// Says goodbye after the reliable messages that are queued.
    pub fn say(mut session: Session, mtu: usize, now: Timestamp) -> Self {
        session.outgoing.push_notice(RecordKind::Goodbye.record(&[]));
        Self { session, mtu, is_leaving: true, began_at: now, progressed_at: now }
    }

    /// Acknowledges the peer's goodbye.
    pub fn answer(mut session: Session, mtu: usize, now: Timestamp) -> Self {
        session.outgoing = OutgoingMessages::default();
        Self { session, mtu, is_leaving: false, began_at: now, progressed_at: now }
    }

    pub fn is_over(&self, now: Timestamp, config: &EndpointConfig) -> bool {
        let outgoing = &self.session.outgoing;
        match self.is_leaving {
            true => {
                outgoing.delivered() == outgoing.pushed() || now.distance(self.progressed_at) > config.timeout
            }
            false => now.distance(self.began_at) > LINGERING,
        }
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
        let delivered = self.session.outgoing.delivered();
        self.session.take_ack(now, &common)?;
        if self.session.outgoing.delivered() > delivered {
            self.progressed_at = now;
        }
        Ok(())
    }

    pub fn poll_transmit(&mut self, now: Timestamp, config: &EndpointConfig) -> Option<Bytes> {
        let (session, mtu) = (&mut self.session, self.mtu);
        session.outgoing.repair_losses(now, config.send_interval());
        let has_space = session.outgoing.refill_alone(mtu, session.bytes_sent());
        let (mut common, mut datagram) = (Common::default(), Vec::new());
        if !has_space || !session.load(&mut common, mtu - Down::OVERHEAD) {
            return None;
        }
        match session.key.is_from_server {
            true => Down { common, ..Down::default() }.write(&mut datagram, mtu),
            false => Up { common, ..Up::default() }.write(&mut datagram, mtu, &config.commands),
        }
        Some(session.seal(&mut datagram))
    }
}
