//! Sorts what arrives at a server.

use std::hash::Hash;

use super::admission::Ticket;
use super::command_buffer::CommandBuffer;
use super::event::ServerEvent;
use super::facade::{Queued, Server};
use super::forwarding::Forwarding;
use super::mentions::Mentions;
use super::player::Player;
use crate::delivery::{Ack, Record};
use crate::endpoint::disconnect::DisconnectReason;
use crate::endpoint::error::DatagramError;
use crate::endpoint::session::Session;
use crate::format::PacketError;
use crate::format::datagram::{Down, Handshake, Hello, RecordKind, SessionKey, Up, VERSION, is_sealed};
use crate::state::limits::MAX_PACKET_BYTES;
use crate::state::{Message, PeerId, Timestamp};
use crate::stream::{ReceiveError, Sight};

/// Answers to hellos are dropped while this many datagrams wait for a poll. Their clients ask again.
const MAX_OUTBOX: usize = 4096;
/// A refusal quotes the client, and must not grow with what that says.
const MAX_REASON_BYTES: usize = 200;

impl<A: Clone + Eq + Hash> Server<A> {
    /// Takes a datagram that arrived at `now`. Datagrams may come in any order, twice or not at all.
    ///
    /// An error concerns only this datagram, so log it and carry on. Stray datagrams, and late ones from past
    /// sessions, cause errors too.
    pub fn receive(&mut self, from: A, now: Timestamp, datagram: &[u8]) -> Result<(), DatagramError> {
        let now = now.within_wire();
        self.now = now;
        if datagram.len() > MAX_PACKET_BYTES {
            return Err(ReceiveError::TooLong(datagram.len()).into());
        }
        if !is_sealed(datagram) {
            return self.hear_handshake(from, now, Handshake::read(datagram)?);
        }
        if let Some(player) = self.roster.find(&from) {
            return self.hear_player(player.id, now, datagram);
        }
        let closing = self.roster.closing.iter_mut().find(|(address, _)| *address == from);
        closing.ok_or(DatagramError::NotConnected)?.1.receive(now, datagram, &self.config)
    }

    fn hear_handshake(&mut self, from: A, now: Timestamp, handshake: Handshake) -> Result<(), DatagramError> {
        let (client_nonce, outcome) = match handshake {
            Handshake::Hello(hello) => (hello.client_nonce, self.hear_hello(&from, now, &hello)),
            Handshake::Foreign { client_nonce, version } => {
                let reason =
                    format!("the server speaks version {VERSION} of the protocol, and the client {version}");
                (client_nonce, Err(reason))
            }
            _ => return Err(ReceiveError::WrongRecipient.into()),
        };
        outcome.map_err(|mut reason| {
            reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
            self.answer(from, &Handshake::Refusal { client_nonce, reason: reason.clone() });
            DatagramError::Refused(reason)
        })
    }

    fn answer(&mut self, to: A, answer: &Handshake) {
        if self.outbox.len() < MAX_OUTBOX {
            self.outbox.push_back((to, answer.to_bytes().into()));
        }
    }

    /// The error is the reason for a refusal.
    fn hear_hello(&mut self, from: &A, now: Timestamp, hello: &Hello) -> Result<(), String> {
        if self.is_closing {
            return Err("the server is shutting down".to_owned());
        }
        let present = self.roster.find(from);
        if let Some(player) = present.filter(|player| player.session.key.client_nonce == hello.client_nonce) {
            let SessionKey { client_nonce, ticket, .. } = player.session.key;
            // A late answer may have given the client a void ticket, with which it can read nothing.
            if ![0, ticket].contains(&hello.ticket) {
                self.answer(from.clone(), &Handshake::Ticket { client_nonce, ticket, player: player.number });
            }
            return Ok(());
        }
        self.config.check_terms(&hello.terms)?;
        let (replaced, limit) = (present.map(|player| player.id), self.config.stream.max_peers);
        if self.roster.len() - usize::from(replaced.is_some()) + self.unread_departures >= limit {
            return Err(format!("the server is at its limit of {limit} clients"));
        }
        let ticket = self.admission.ticket_for(from, hello.client_nonce);
        if hello.ticket != ticket.number {
            let Ticket { client_nonce, number, player } = ticket;
            self.answer(from.clone(), &Handshake::Ticket { client_nonce, ticket: number, player });
            return Ok(());
        }
        replaced.into_iter().for_each(|peer| self.see_off(peer, DisconnectReason::Replaced));
        self.admit(from, now, ticket)
    }

    fn admit(&mut self, address: &A, now: Timestamp, ticket: Ticket) -> Result<(), String> {
        let id = self.sender.add_named_peer(&ticket.player.to_string()).map_err(|error| error.to_string())?;
        self.sender.carrier(id).into_iter().for_each(|mut carrier| carrier.set_framing(Down::OVERHEAD));
        self.admission.use_up(address);
        let key =
            SessionKey { client_nonce: ticket.client_nonce, ticket: ticket.number, is_from_server: true };
        self.roster.insert(Player {
            id,
            address: address.clone(),
            number: ticket.player,
            mtu: self.config.stream.mtu,
            session: Session::new(key, now),
            commands: CommandBuffer::default(),
            mentions: Mentions::default(),
            entities: Vec::new(),
            sent_tick: 0,
            forwarding: Forwarding::default(),
        });
        self.events.push_back(Queued { event: ServerEvent::Joined(id), record_bytes: 0 });
        Ok(())
    }

    /// Applies every part that is sound, and gives the first fault.
    fn hear_player(&mut self, peer: PeerId, now: Timestamp, datagram: &[u8]) -> Result<(), DatagramError> {
        let player = self.roster.get_mut(peer).ok_or(DatagramError::NotConnected)?;
        let Some(opened) = player.session.open(now, datagram)? else { return Ok(()) };
        let Up { ack, commands, common } = Up::read(datagram, &mut self.scratch, &self.config.commands)?;
        let (ack, commands) = if opened.is_recent { (ack, commands) } else { (None, None) };
        let mut outcome =
            commands.map_or(Ok(()), |run| player.commands.receive(run, now, &self.ticker, &self.config));
        outcome = outcome.and(player.session.take_ack(now, &common).map_err(Into::into));
        let records = player.session.take_records(&common);
        if let Some(ack) = ack {
            outcome = outcome.and(self.hear_ack(peer, now, ack).map_err(Into::into));
        }
        for packet in &common.packets {
            outcome = outcome.and(self.sender.receive(peer, now, packet).map_err(Into::into));
        }
        match records {
            Ok(records) => {
                records.into_iter().fold(outcome, |outcome, it| outcome.and(self.hear_record(peer, &it)))
            }
            Err(error) => outcome.and(Err(error)),
        }
    }

    /// The ack is for the latest packet whose number ends in its bits.
    fn hear_ack(&mut self, peer: PeerId, now: Timestamp, ack: Ack) -> Result<(), ReceiveError> {
        let last = self.sender.carrier(peer).ok_or(ReceiveError::UnknownPeer)?.next_sequence() - 1;
        let highest = last.checked_sub(last.wrapping_sub(ack.highest) % (1 << Up::ACK_BITS));
        let highest = highest.ok_or(ReceiveError::NeverSent(ack.highest))?;
        self.sender.receive_ack(peer, now, Ack { highest, ..ack })
    }

    fn hear_record(&mut self, peer: PeerId, record: &Record) -> Result<(), DatagramError> {
        let (player, carrier) =
            self.roster.get_mut(peer).zip(self.sender.carrier(peer)).ok_or(DatagramError::NotConnected)?;
        let read = RecordKind::read_arrival(record);
        if let Ok((RecordKind::Message { serial, .. }, bytes)) = read {
            let entity = serial.and_then(|serial| self.serials.get(&serial).copied());
            let entity = entity.filter(|&entity| carrier.sight(entity) != Sight::None);
            let message = Message { entity, ..Message::received(bytes, record.is_reliable) };
            let event = ServerEvent::Message { peer, message };
            self.events.push_back(Queued { event, record_bytes: record.bytes.len() });
            return Ok(());
        }
        player.session.incoming.release(record.bytes.len());
        if read?.0 != RecordKind::Goodbye {
            return Err(PacketError::Malformed("it has a notice that only a server sends").into());
        }
        self.see_off(peer, DisconnectReason::ClosedByPeer);
        Ok(())
    }
}
