//! Puts a client's datagrams together.

use std::time::Duration;

use bytes::Bytes;

use super::facade::{Client, Phase};
use crate::endpoint::disconnect::DisconnectReason;
use crate::format::datagram::{Common, Up};
use crate::state::Timestamp;

/// A client that has nothing to say says so this often.
const KEEP_ALIVE: Duration = Duration::from_millis(200);
/// Acks, pings and messages wait for the next command for at most this long after the last datagram.
const MAX_HOLD: Duration = Duration::from_millis(34);
/// The longest bitmap of an ack is this share of the MTU, as commands may take half.
const BITMAP_SHARE: usize = 4;

impl Client {
    /// The next datagram to send. Call it after each frame's ticks until it gives none.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<Bytes> {
        self.now = now.within_wire();
        self.end_if_over();
        match &mut self.phase {
            Phase::Joining(greeting) => greeting.poll_transmit(self.now, &self.config),
            Phase::Playing(_) => self.next_in_play(),
            Phase::Leaving(closing) | Phase::Over(Some(closing)) => {
                closing.poll_transmit(self.now, &self.config)
            }
            Phase::Over(None) => None,
        }
    }

    fn end_if_over(&mut self) {
        let now = self.now;
        match self.phase.take() {
            Phase::Joining(it) if it.has_timed_out(now, &self.config) => {
                self.end(&it.session, DisconnectReason::TimedOut)
            }
            Phase::Playing(it) if it.session.silence(now) > self.config.timeout => {
                self.end(&it.session, DisconnectReason::TimedOut);
            }
            Phase::Leaving(it) if it.is_over(now, &self.config) => {
                self.end(&it.session, DisconnectReason::ClosedLocally)
            }
            Phase::Over(Some(it)) if it.is_over(now, &self.config) => {}
            phase => self.phase = phase,
        }
    }

    fn next_in_play(&mut self) -> Option<Bytes> {
        let Self { phase: Phase::Playing(play), receiver, config, scratch, .. } = self else { return None };
        let (now, mtu, schema, session) = (self.now, self.mtu, &config.commands, &mut play.session);
        session.outgoing.repair_losses(now, config.send_interval() + config.tick_length());
        let has_space =
            !session.outgoing.is_waiting() || session.outgoing.refill_alone(mtu, session.bytes_sent());
        // An ack goes even when the link is too full for messages, or the server would take its own for lost.
        let has_frame = has_space && session.outgoing.has_frame(mtu / 4);
        let has_load = has_frame || session.incoming.owes_ack();
        let is_pressed = session.incoming.owes_ack_now() || has_frame && session.outgoing.has_backlog();
        play.lead.is_link_loaded = session.outgoing.has_backlog();

        let has_commands = !schema.fields().is_empty();
        let pause = play.sent_at.map_or(Duration::MAX, |sent_at| now.distance(sent_at));
        let has_feedback = receiver.poll_timeout().is_some_and(|due| due <= now);
        let is_due = has_commands && play.own.has_unsent()
            || is_pressed
            || (has_load || has_feedback) && (!has_commands || pause >= MAX_HOLD)
            || pause >= KEEP_ALIVE;
        if !is_due {
            return None;
        }
        let ack = receiver.take_ack(mtu.min(2048) / BITMAP_SHARE);
        let commands = has_commands.then(|| play.own.take_run(now, &play.lead, schema, mtu / 2)).flatten();
        let packets = std::iter::from_fn(|| receiver.poll_transmit(now)).collect();
        let mut up = Up { ack, commands, common: Common { packets, ..Common::default() } };
        up.write(scratch, mtu, schema);
        let space = session.load_ack(&mut up.common, mtu.saturating_sub(scratch.len()));
        up.common.messages = has_space.then(|| session.outgoing.take_frame(space)).flatten();
        if up.common.has_load() {
            up.write(scratch, mtu, schema);
        }
        debug_assert!(scratch.len() <= mtu);
        play.sent_at = Some(now);
        Some(session.seal(scratch))
    }
}
