//! Queues the game's messages for its clients.

use std::hash::Hash;

use bytes::Bytes;

use super::facade::Server;
use super::mentions::Subject;
use crate::delivery::QueueFull;
use crate::format::datagram::RecordKind;
use crate::state::{Message, MessageError, PeerId};

/// A message that is coded once for all clients.
struct Letter {
    record: Bytes,
    is_reliable: bool,
    subject: Option<Subject>,
}

impl<A: Clone + Eq + Hash> Server<A> {
    /// Queues a message for one client. It goes with the next states.
    pub fn send(&mut self, peer: PeerId, message: &Message) -> Result<(), MessageError> {
        let letter = self.letter(message)?;
        self.post(peer, &letter)
    }

    /// Queues a message for every client, or if it is [about](Message::about) an entity, for those that see it.
    ///
    /// If a client's queue is full, the others still get the message. The error lists the clients that were left
    /// out.
    pub fn broadcast(&mut self, message: &Message) -> Result<(), MessageError> {
        let letter = self.letter(message)?;
        let mut full: Vec<_> = self.peers().collect();
        full.retain(|&peer| matches!(self.post(peer, &letter), Err(MessageError::QueueFull(_))));
        if full.is_empty() { Ok(()) } else { Err(MessageError::QueueFull(full)) }
    }

    fn letter(&self, message: &Message) -> Result<Letter, MessageError> {
        let subject = message.entity.map(|id| {
            let (tracked, name) =
                self.tracked(id).zip(self.sender.name(id)).ok_or(MessageError::UnknownEntity)?;
            Ok(Subject { id, serial: tracked.serial, name: name.into() })
        });
        let subject = subject.transpose()?;
        let serial = subject.as_ref().map(|subject| subject.serial);
        let kind =
            RecordKind::Message { serial, time: message.waits_for_playback.then_some(self.ticker.time) };
        Ok(Letter { record: kind.record(&message.bytes), is_reliable: message.is_reliable, subject })
    }

    fn post(&mut self, peer: PeerId, letter: &Letter) -> Result<(), MessageError> {
        let (player, carrier) =
            self.roster.get_mut(peer).zip(self.sender.carrier(peer)).ok_or(MessageError::NotConnected)?;
        if letter.subject.as_ref().is_some_and(|subject| !carrier.will_see(subject.id)) {
            return Err(MessageError::NotVisible);
        }
        let outgoing = &mut player.session.outgoing;
        if letter.is_reliable && !player.mentions.has_space(&letter.record, outgoing) {
            return Err(MessageError::QueueFull(vec![peer]));
        }
        outgoing
            .push(letter.record.clone(), letter.is_reliable)
            .map_err(|QueueFull| MessageError::QueueFull(vec![peer]))?;
        if let Some(subject) = letter.subject.as_ref().filter(|_| letter.is_reliable) {
            player.mentions.note(subject, &letter.record, outgoing);
        }
        Ok(())
    }
}
