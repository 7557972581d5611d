use std::time::Duration;

use crate::delivery::FrameFault;
use crate::format::PacketError;
use crate::stream::ReceiveError;

/// What was wrong with a datagram. It concerns only its sender, and later datagrams are read as usual.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DatagramError {
    /// It is damaged or malformed, or belongs to an earlier session.
    #[error(transparent)]
    Packet(#[from] PacketError),
    /// The stream refused a packet in it. The rest was applied.
    #[error(transparent)]
    Stream(#[from] ReceiveError),
    /// There is no session with its sender.
    #[error("the datagram is from a peer that is not connected")]
    NotConnected,
    /// A client asked to join, and is refused for this reason.
    #[error("a client was refused: {0}")]
    Refused(String),
    /// It has a command for this tick, which is further ahead than a client may run. The rest was applied.
    #[error("the command for tick {0} is too far ahead")]
    TooEarly(u64),
    /// Too many messages are waiting for `poll_event`. The peer will send this datagram's reliable messages again.
    #[error("too many of the peer's messages or events are unread")]
    TooManyUnread,
}

impl From<FrameFault> for DatagramError {
    fn from(fault: FrameFault) -> Self {
        match fault {
            FrameFault::Malformed(reason) => PacketError::Malformed(reason).into(),
            FrameFault::InboxFull => Self::TooManyUnread,
        }
    }
}

/// Why [`Server::pose_at`](super::Server::pose_at) has no pose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RewindError {
    /// The entity was despawned.
    #[error("there is no such entity")]
    UnknownEntity,
    /// The time is further back than this limit.
    #[error("the time is more than the limit of {0:?} ago")]
    TooOld(Duration),
    /// The time is after the present tick.
    #[error("the time is in the future")]
    Future,
    /// The entity, or the parent that it had, had no pose then.
    #[error("the entity had no pose at that time")]
    NoPose,
}
