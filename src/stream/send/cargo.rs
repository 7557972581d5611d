//! What a connection keeps for cargo: the bytes that a layer above sends along with its packets.

use std::time::Duration;

use super::shared::Pass;
use crate::delivery::{Budget, SteadyClock};
use crate::state::Timestamp;

#[derive(Debug, Default)]
pub(super) struct Hold {
    /// The most that is put around each packet, and the sum of that for those that are still to be charged for.
    pub framing: usize,
    pub reserved: usize,
    /// The bytes of the budget that only cargo may use.
    pub kept: usize,
    /// Whether the next pass should leave a chance.
    pub is_wanted: bool,
    pub chance: Option<Chance>,
}

/// A pass in which cargo may be sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chance {
    pub pass: Pass,
    /// The count of bytes sent that cargo may take the peer up to. It is fixed before states are sent, which
    /// could otherwise use up every chance.
    pub byte_limit: u64,
}

/// The budget of a stream that has ended, with what was spent in its last second.
#[derive(Debug)]
pub(crate) struct LastBudget {
    pub(super) budget: Budget,
    pub(super) clock: SteadyClock,
}

impl LastBudget {
    /// The most bytes that may be sent at this time of the caller's.
    pub fn space(&mut self, now: Timestamp) -> usize {
        self.clock.advance(now);
        self.budget.refill(&self.clock, Duration::ZERO);
        self.budget.most()
    }

    pub fn spend(&mut self, bytes: usize) {
        self.budget.spend(bytes);
    }
}
