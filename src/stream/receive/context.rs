//! Works out the context that each replica is corrected by.

use std::time::Duration;

use super::cadence::CadenceMeter;
use super::entity::Entity;
use crate::delivery::Inbound;
use crate::state::fields::Playback;
use crate::state::{Cadence, CorrectionTuning, NetworkApplyContext, Timestamp};
use crate::world::Replica;

/// Input goes neutral once its stream has been silent for this long.
const INPUT_TIMEOUT: Duration = Duration::from_millis(600);
/// gg-web-engine repeats an unchanged entity every 500 ms, so this is long enough to lose one repeat.
const FOREIGN_TIMEOUT: Duration = Duration::from_millis(1200);

#[inline]
pub(super) fn is_silent(inbound: &Inbound, now: Timestamp) -> bool {
    let timeout = if inbound.current.is_some() { INPUT_TIMEOUT } else { FOREIGN_TIMEOUT };
    inbound.heard_at.is_some_and(|heard_at| now > heard_at + timeout)
}

/// What all replicas share in one tick.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    now: Timestamp,
    /// The same time on the sender's clock.
    remote_now: Timestamp,
    dt: Duration,
    default_tuning: CorrectionTuning,
    /// The time since any state packet arrived.
    silence: Duration,
    is_silent: bool,
    is_foreign: bool,
    pub playback: Option<Playback>,
}

impl Moment {
    pub fn new(
        inbound: &Inbound,
        now: Timestamp,
        dt: Duration,
        default_tuning: CorrectionTuning,
        cadence: Option<Cadence>,
    ) -> Self {
        let remote_now = inbound.clock.to_remote(now);
        Self {
            now,
            remote_now,
            dt,
            default_tuning,
            silence: inbound.silence(now),
            is_silent: is_silent(inbound, now),
            is_foreign: inbound.current.is_none(),
            playback: cadence.map(|cadence| Playback::behind(remote_now, cadence)),
        }
    }

    /// Hands out the replica's snap, if it has one.
    pub fn visit<'a>(
        self,
        replica: &'a mut Replica,
        cadence: &mut CadenceMeter,
    ) -> (Entity<'a>, NetworkApplyContext) {
        let age = self.remote_now.since(replica.captured_at);
        cadence.observe(replica, age);
        let tuning = replica.details.tuning.unwrap_or(self.default_tuning);
        let context = NetworkApplyContext {
            age,
            since_received: Some(self.since_current(replica, &tuning)),
            dt: self.dt,
            snap: std::mem::take(&mut replica.snap),
            tuning,
            captured_at: Some(replica.captured_at),
            cadence: cadence.current(),
        };
        (Entity { replica, is_silent: self.is_silent, playback: self.playback }, context)
    }

    /// The time since a replica's state was known to be current, which tells three silences apart.
    fn since_current(&self, replica: &Replica, tuning: &CorrectionTuning) -> Duration {
        let own = self.now.since(replica.received_at);
        if self.is_foreign && own > FOREIGN_TIMEOUT {
            // Such a peer repeats all that it owns, so another has claimed this one.
            return own;
        }
        if replica.state.is_at_rest() {
            // Unchanged: each packet that leaves it out confirms it.
            return self.silence.min(own);
        }
        // A moving entity is resent before extrapolation runs out, unless it is starved. Then it coasts for
        // as long as the stream lives, rather than be pulled back to where extrapolation stopped.
        if self.silence <= tuning.coast_max() { own.min(tuning.coast_max()) } else { own }
    }
}
