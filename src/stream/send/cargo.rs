//! What a connection keeps for cargo: the bytes that a layer above sends along with its packets.

use super::shared::Pass;

#[derive(Debug, Default)]
pub(super) struct Hold {
    /// The most that is put around each packet, and the sum of that for those that are still to be charged for.
    pub framing: usize,
    pub reserved: usize,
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
