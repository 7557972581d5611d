//! Runs what is due as time passes.

use std::time::Duration;

use super::intake::Intake;
use super::membership::Presence;
use super::ownership::{Ownership, edits, takeover};
use super::session::Session;
use crate::state::Timestamp;

#[derive(Debug, Default)]
pub struct Timers {
    ran_at: Option<Timestamp>,
    claimed_at: Option<Timestamp>,
}

/// A call to `poll_event` or `poll_transmit`.
#[derive(Clone, Copy, Debug)]
pub struct Poll {
    pub now: Timestamp,
    /// The call before gave something, so the caller is in the middle of its loop.
    pub is_draining: bool,
}

impl Poll {
    /// Whether timers that last ran at `ran_at` should run again. Running them costs a walk over peers or
    /// entities, which a caller that reads its clock for every event or packet must not pay each time.
    fn take_turn(self, ran_at: &mut Option<Timestamp>, session: &Session) -> bool {
        let is_due = ran_at.is_none_or(|ran_at| match self.is_draining {
            true => self.now.distance(ran_at) >= Timers::period(session),
            false => self.now != ran_at,
        });
        if is_due {
            *ran_at = Some(self.now);
        }
        is_due
    }
}

impl Timers {
    /// How late a timer may run.
    fn period(session: &Session) -> Duration {
        session.config.timeout / 16
    }

    /// When the timers should run next, if they ever have.
    pub fn next_due(&self, session: &Session) -> Option<Timestamp> {
        self.ran_at.map(|ran_at| ran_at + Self::period(session))
    }

    /// Notices silences, obeys vetoes and forgets old removals.
    pub fn run(&mut self, ownership: &mut Ownership, session: &mut Session, intake: &mut Intake, poll: Poll) {
        if session.clock.set_present(poll.now) {
            // Capture times never go back, so those now in the future would stand still until it came.
            ownership
                .table
                .entries_mut()
                .for_each(|entry| entry.captured_at = entry.captured_at.min(poll.now));
        }
        if !poll.take_turn(&mut self.ran_at, session) {
            return;
        }
        let uptime = session.clock.uptime();
        session.membership.update_isolation(uptime);
        for peer in session.membership.timed_out(uptime) {
            if session.membership[peer].is_present() && session.membership.is_heard_by_another(peer, uptime) {
                session.set_presence(peer, Presence::Indirect);
            } else {
                takeover::lose_peer(ownership, session, peer, Presence::Silent);
            }
        }
        session.list_mesh_members();
        ownership.review_sync(session);
        takeover::obey_vetoes(ownership, session);
        session.removals.expire(uptime, &session.membership, &mut session.publisher);
        intake.retry_backlogs(ownership, session);
    }

    /// Claims the entities that are due. This must not happen while packets are made: a takeover would then
    /// send the former owner's last state, before the application has set its own body's.
    pub fn run_claims(&mut self, ownership: &mut Ownership, session: &mut Session, poll: Poll) {
        if poll.take_turn(&mut self.claimed_at, session) {
            takeover::settle(ownership, session);
            edits::place_children(ownership, session);
        }
    }
}
