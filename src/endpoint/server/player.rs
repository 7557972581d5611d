use super::command_buffer::CommandBuffer;
use super::forwarding::Forwarding;
use super::mentions::Mentions;
use crate::endpoint::session::Session;
use crate::state::{EntityId, PeerId};

/// A client that has joined.
#[derive(Debug)]
pub(super) struct Player<A> {
    pub id: PeerId,
    pub address: A,
    /// What entities name it by, as their holder.
    pub number: u32,
    pub mtu: usize,
    pub session: Session,
    pub commands: CommandBuffer,
    pub mentions: Mentions,
    /// Those that it controls.
    pub entities: Vec<EntityId>,
    /// The last tick on which it was sent a datagram.
    pub sent_tick: u64,
    pub forwarding: Forwarding,
}
