//! Sorts what arrives at a client.

use super::event::ClientEvent;
use super::facade::{Client, Phase};
use super::inbox::{Held, Inbox};
use super::play::Play;
use crate::delivery::Record;
use crate::endpoint::closing::Closing;
use crate::endpoint::config::EndpointConfig;
use crate::endpoint::disconnect::DisconnectReason;
use crate::endpoint::error::DatagramError;
use crate::endpoint::session::Opened;
use crate::format::PacketError;
use crate::format::datagram::{CommandRun, Down, Forwarded, Handshake, RecordKind, is_sealed};
use crate::state::limits::{MAX_NAME_BYTES, MAX_PACKET_BYTES};
use crate::state::{Message, Timestamp};
use crate::stream::{ReceiveError, Receiver};

/// A client stops reading while this many events are unread or held back, besides four for each entity that it may have.
const SPARE_EVENTS: usize = 65_536;

impl Client {
    /// Takes a datagram from the server that arrived at `now`. Datagrams may come in any order, twice or not at all.
    ///
    /// An error concerns only this datagram, so log it and carry on. The end of the session is reported as an
    /// [event](ClientEvent::Left).
    pub fn receive(&mut self, now: Timestamp, datagram: &[u8]) -> Result<(), DatagramError> {
        let now = now.within_wire();
        if datagram.len() > MAX_PACKET_BYTES {
            return Err(ReceiveError::TooLong(datagram.len()).into());
        }
        if !is_sealed(datagram) {
            return self.hear_handshake(now, Handshake::read(datagram)?);
        }
        if self.inbox.len() > SPARE_EVENTS + 4 * self.config.stream.max_entities {
            return Err(DatagramError::TooManyUnread);
        }
        let session = match &mut self.phase {
            Phase::Joining(greeting) if greeting.has_ticket() => &mut greeting.session,
            Phase::Playing(play) => &mut play.session,
            Phase::Leaving(closing) | Phase::Over(Some(closing)) => {
                return closing.receive(now, datagram, &self.config);
            }
            Phase::Joining(_) | Phase::Over(None) => return Err(DatagramError::NotConnected),
        };
        let Some(opened) = session.open(now, datagram)? else { return Ok(()) };
        let down = Down::read(datagram, &mut self.scratch)?;
        let mut play = match self.phase.take() {
            Phase::Joining(greeting) => {
                self.inbox.push(ClientEvent::Joined);
                Box::new(Play::new(*greeting, now, down.tick, &self.config))
            }
            Phase::Playing(play) => play,
            Phase::Leaving(_) | Phase::Over(_) => unreachable!("only the two other phases open a datagram"),
        };
        let (receiver, inbox, config) = (&mut self.receiver, &mut self.inbox, &self.config);
        let mut intake =
            Intake { play: &mut play, receiver, inbox, config, now, fault: None, disconnect: None };
        intake.hear(down, opened);
        let Intake { fault, disconnect, .. } = intake;
        self.now = self.now.max(now);
        self.phase = match disconnect {
            None => Phase::Playing(play),
            Some(reason) => {
                let close =
                    if reason == DisconnectReason::ClosedByPeer { Closing::answer } else { Closing::say };
                self.end(&play.session, reason);
                Phase::Over(Some(Box::new(close(play.session, self.mtu, now))))
            }
        };
        self.hand_over();
        fault.map_or(Ok(()), Err)
    }

    fn hear_handshake(&mut self, now: Timestamp, handshake: Handshake) -> Result<(), DatagramError> {
        match (handshake, self.phase.take()) {
            (Handshake::Ticket { client_nonce, ticket, player }, Phase::Joining(mut greeting))
                if client_nonce == greeting.nonce =>
            {
                greeting.take_ticket(now, ticket, player);
                self.phase = Phase::Joining(greeting);
            }
            (Handshake::Refusal { client_nonce, reason }, Phase::Joining(greeting))
                if client_nonce == greeting.nonce =>
            {
                self.end(&greeting.session, DisconnectReason::Refused(reason));
            }
            (handshake, phase) => {
                self.phase = phase;
                if matches!(handshake, Handshake::Hello(_) | Handshake::Foreign { .. }) {
                    return Err(ReceiveError::WrongRecipient.into());
                }
            }
        }
        Ok(())
    }
}

/// One datagram on its way in. Every part that is sound is applied.
struct Intake<'a> {
    play: &'a mut Play,
    receiver: &'a mut Receiver,
    inbox: &'a mut Inbox,
    config: &'a EndpointConfig,
    now: Timestamp,
    /// The first.
    fault: Option<DatagramError>,
    disconnect: Option<DisconnectReason>,
}

impl Intake<'_> {
    fn note<T>(&mut self, outcome: Result<T, impl Into<DatagramError>>) -> Option<T> {
        outcome.map_err(|error| self.fault.get_or_insert(error.into())).ok()
    }

    fn hear(&mut self, down: Down, opened: Opened) {
        if opened.is_newest {
            self.play.hear_tick(down.tick, self.now, self.receiver.stats().round_trip, self.config);
        }
        if let Some(report) = down.report {
            self.play.hear_report(down.tick, report, self.config);
        }
        for forwarded in &down.forwarded {
            let outcome = self.hear_forwarded(forwarded);
            self.note(outcome);
        }
        for packet in &down.common.packets {
            let outcome = self.hear_packet(packet, down.tick, down.fence.unwrap_or(0));
            self.note(outcome);
        }
        let outcome = self.play.session.take_ack(self.now, &down.common);
        self.note(outcome);
        let records = self.play.session.take_records(&down.common);
        for record in self.note(records).unwrap_or_default() {
            let outcome = self.hear_record(&record);
            if self.note(outcome) != Some(true) {
                self.play.session.incoming.release(record.bytes.len());
            }
        }
    }

    fn hear_forwarded(&mut self, forwarded: &Forwarded) -> Result<(), PacketError> {
        let run = CommandRun::from_bytes(&forwarded.run, &self.config.commands)?;
        self.play.others.add(forwarded.player, run, &self.config.commands, self.config.stream.max_peers);
        Ok(())
    }

    fn hear_packet(&mut self, packet: &[u8], tick: u64, fence: u64) -> Result<(), ReceiveError> {
        let received = self.receiver.receive(self.now, packet).inspect_err(|error| {
            // No later packet could be read either.
            if matches!(error, ReceiveError::Schema(_) | ReceiveError::Binary(PacketError::Profile { .. })) {
                self.disconnect = Some(DisconnectReason::Refused(error.to_string()));
            }
        })?;
        let ticks = &mut self.play.state_ticks;
        for index in received.updated().map(|entity| entity.id().index()) {
            ticks.resize(ticks.len().max(index + 1), 0);
            ticks[index] = tick;
        }
        for event in received.events().to_vec() {
            self.inbox.hear(event, fence, self.receiver);
        }
        Ok(())
    }

    /// Returns whether the record is kept for the game to read.
    fn hear_record(&mut self, record: &Record) -> Result<bool, PacketError> {
        let (kind, bytes) = RecordKind::read_arrival(record)?;
        match kind {
            RecordKind::Message { serial, time } => {
                let message = Message::received(bytes, record.is_reliable);
                let held =
                    Held { message, serial, time, arrived_at: self.now, record_bytes: record.bytes.len() };
                return Ok(self.inbox.hold(held));
            }
            RecordKind::Unseen { serial } => {
                let name = str::from_utf8(&bytes).ok().filter(|name| name.len() <= MAX_NAME_BYTES);
                let name =
                    name.ok_or(PacketError::Malformed("an entity's name is too long, or is not UTF-8"))?;
                self.inbox.hear_unseen(serial, name.to_owned(), self.receiver);
            }
            RecordKind::Goodbye => self.disconnect = Some(DisconnectReason::ClosedByPeer),
        }
        Ok(false)
    }
}
