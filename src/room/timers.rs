//! Runs what is due as time passes, once for each time that the caller polls at.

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

impl Timers {
    /// Notices silences, obeys vetoes and forgets old removals.
    pub fn run(
        &mut self,
        ownership: &mut Ownership,
        session: &mut Session,
        intake: &mut Intake,
        now: Timestamp,
    ) {
        session.clock.set_present(now);
        if self.ran_at.replace(now) == Some(now) {
            return;
        }
        let uptime = session.clock.uptime();
        session.membership.update_isolation(uptime);
        for peer in session.membership.timed_out(uptime) {
            takeover::lose_peer(ownership, session, peer, Presence::Silent);
        }
        ownership.review_sync(session);
        takeover::obey_vetoes(ownership, session);
        session.removals.expire(uptime, &session.membership, &mut session.publisher);
        intake.retry_backlogs(ownership, session);
    }

    /// Claims the entities that are due. This must not happen while packets are made: a takeover would then
    /// send the former owner's last state, before the application has set its own body's.
    pub fn run_claims(&mut self, ownership: &mut Ownership, session: &mut Session, now: Timestamp) {
        if self.claimed_at.replace(now) != Some(now) {
            takeover::settle(ownership, session);
            edits::place_children(ownership, session);
        }
    }
}
