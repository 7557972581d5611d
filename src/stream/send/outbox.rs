use bytes::Bytes;

use super::peer::Peer;
use super::shared::Shared;
use crate::state::PeerId;

/// One peer's packets for one poll, from [`Sender::outboxes`](crate::Sender::outboxes). The first call to `next`
/// encodes them, on the thread that makes the call.
#[derive(Debug)]
pub struct Outbox<'a> {
    pub(super) shared: &'a Shared,
    pub(super) peer: &'a mut Peer,
}

impl Outbox<'_> {
    /// The peer that the packets are for.
    pub fn peer(&self) -> PeerId {
        self.peer.id
    }
}

impl Iterator for Outbox<'_> {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        self.peer.run(self.shared);
        self.peer.connection.pop()
    }
}
