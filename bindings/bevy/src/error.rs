//! What can go wrong.

use bevy::prelude::*;
use snapwire::endpoint::DatagramError;

use crate::packets::Address;

/// A Bevy message about something that went wrong. The app goes on.
///
/// Each is also logged: as a warning if this app is at fault, and at the debug level if a peer may be.
#[derive(Message, Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NetError {
    /// A session could not begin, for this reason. The [`Role`](crate::Role) is `Offline` again.
    #[error("the session cannot begin: {0}")]
    Setup(String),
    /// The [`Udp`](crate::Udp) socket failed to send or to receive.
    #[error("the socket failed in {0}")]
    Socket(String),
    /// A packet was refused. Strays and late packets of a past session cause this too.
    #[error("a packet from {from} was refused: {error}")]
    BadPacket {
        /// Its sender.
        from: Address,
        /// What was wrong with it.
        error: DatagramError,
    },
    /// Something arrived that this app cannot use: a field, command or message that differs from what it has
    /// registered, or a 3D body in a 2D app or the reverse.
    #[error("{what} could not be read: {reason}")]
    Unreadable {
        /// The name of its type, if that is known.
        what: String,
        /// On a server, the [`Peer`](crate::Peer) that sent it.
        peer: Option<Entity>,
        /// Why.
        reason: String,
    },
    /// Something of this app's was not sent. All else still goes out.
    #[error("{what} was not sent: {reason}")]
    Unsent {
        /// The name of its type.
        what: String,
        /// Why.
        reason: String,
    },
}

impl NetError {
    pub(crate) fn report(self, world: &mut World) {
        world.write_message(self);
    }

    pub(crate) fn unreadable<T>(peer: Option<Entity>, reason: impl ToString) -> Self {
        Self::Unreadable { what: ShortName::of::<T>().to_string(), peer, reason: reason.to_string() }
    }

    pub(crate) fn unsent<T>(reason: impl ToString) -> Self {
        Self::Unsent { what: ShortName::of::<T>().to_string(), reason: reason.to_string() }
    }
}

pub(crate) fn log_errors(mut errors: MessageReader<NetError>) {
    for error in errors.read() {
        match error {
            // A stranger must not be able to fill a server's log.
            NetError::BadPacket { .. } | NetError::Unreadable { peer: Some(_), .. } => debug!("{error}"),
            _ => warn!("{error}"),
        }
    }
}
