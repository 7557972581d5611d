//! Applies JSON messages, from snapwire or from a peer that knows nothing of streams.

use std::time::Duration;

use super::foreign::ForeignPeer;
use super::items::{apply_item, check_limits, has_changed, removable};
use crate::delivery::{Arrival, Feedback, Pong, Relation, Stream};
use crate::format::interface::Decoder;
use crate::format::json::{
    Kind, Message, Reader, StateMessage, StreamHeader, kind, write_feedback, write_ping,
};
use crate::format::receive_error::ReceiveError;
use crate::format::target::{Outcome, PacketKind, Target};
use crate::state::Timestamp;
use crate::world::RemovalReason;

/// How long a receiver that is full waits for lost removals before it reports its limit.
const REPAIR_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct JsonDecoder {
    reader: Reader,
    foreign: ForeignPeer,
    /// Since when messages have had more entities than there is space for.
    full_since: Option<Timestamp>,
}

impl Decoder for JsonDecoder {
    fn read(&mut self, packet: &[u8], target: &mut Target) -> Result<Outcome, ReceiveError> {
        match self.reader.read(packet)? {
            Message::State(message) => {
                let (outcome, is_read) = match (&message.stream, message.number()) {
                    (Some(header), Some(sequence)) => {
                        let outcome = apply(message, header, sequence, &mut self.full_since, target)?;
                        (outcome, outcome.kind == PacketKind::State)
                    }
                    (_, number) => (Outcome::of_states(self.foreign.apply(message, target)?, number), true),
                };
                if is_read {
                    target.refused.extend_from_slice(message.refused());
                }
                Ok(outcome)
            }
            Message::Pong { t0, t1, t2 } => {
                if let [Some(received), Some(replied)] = [t1, t2].map(Timestamp::from_millis_f64) {
                    let answers = |_, sent: Timestamp| sent.as_millis_f64() == t0;
                    target.inbound.hear_pong(target.now, answers, Pong { received, replied });
                }
                Ok(Outcome::unnumbered(PacketKind::Pong))
            }
            Message::Other if kind(packet) != Kind::Feedback => {
                Ok(Outcome::unnumbered(PacketKind::Application))
            }
            _ => Err(ReceiveError::WrongRecipient),
        }
    }

    fn write_feedback(&self, feedback: &Feedback, out: &mut Vec<u8>) {
        write_feedback(out, feedback);
    }

    fn write_ping(&self, _: u8, now: Timestamp, out: &mut Vec<u8>) {
        write_ping(out, now.as_millis_f64());
    }

    fn on_forgotten(&mut self, name: &str, target: &Target) {
        self.foreign.forget(name, target);
    }
}

/// Applies a message of a snapwire sender.
fn apply(
    message: &StateMessage,
    header: &StreamHeader,
    sequence: u64,
    full_since: &mut Option<Timestamp>,
    target: &mut Target,
) -> Result<Outcome, ReceiveError> {
    let relation = target.inbound.relate_nonce(header.nonce, None, header.opening);
    if relation == Relation::Unknown {
        target.inbound.request_reset(header.nonce, sequence);
        return Ok(Outcome::unnumbered(PacketKind::Stale));
    }
    let arrival = match target.inbound.classify(relation, sequence) {
        Arrival::Late if target.tombstones.is_below_floor(sequence) => Arrival::TooOld,
        arrival => arrival,
    };
    if let Some(outcome) = target.turn_away(arrival, header.nonce, sequence) {
        return outcome;
    }
    match check_limits(target, message, sequence, relation == Relation::New) {
        // The removals that make space may have been lost. They are sent again, and then so is this.
        Err(ReceiveError::TooManyEntities(_))
            if relation == Relation::Current
                && target.inbound.window.has_gap_before(sequence)
                && target.now.distance(*full_since.get_or_insert(target.now)) < REPAIR_TIME =>
        {
            return Ok(Outcome::numbered(PacketKind::Stale, sequence));
        }
        Ok(()) if !message.items().is_empty() => *full_since = None,
        outcome => outcome?,
    }
    if relation == Relation::New {
        let stream =
            Stream { nonce: header.nonce, sender: header.sender.clone().unwrap_or_default(), version: None };
        if !target.admits(&stream, sequence, header.time)? {
            return Ok(Outcome::unnumbered(PacketKind::Stale));
        }
        target.open(stream);
    }
    target.inbound.accept(target.now, arrival, sequence, header.time);

    let reason = if header.is_out_of_range { RemovalReason::OutOfRange } else { RemovalReason::Despawned };
    for name in message.removed() {
        target.tombstones.add(name, sequence, target.now);
        if let Some(id) = removable(&target.replicas, name, sequence) {
            target.replicas.remove(id, reason);
        }
    }
    for item in message.items() {
        match target.replicas.find(&item.name) {
            Some(known) if known.sequence >= sequence => {}
            Some(known) if known.details.incarnation == item.incarnation => {
                apply_item(target, Some(known.id), item, sequence, header.time);
            }
            _ if target.tombstones.buries(&item.name, sequence) => {}
            _ => apply_item(target, None, item, sequence, header.time),
        }
    }
    Ok(Outcome::of_states(arrival == Arrival::Newest || has_changed(&target.replicas), Some(sequence)))
}
