use std::fmt;

/// Why a session ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// The peer said goodbye, after all of its reliable messages.
    ClosedByPeer,
    /// This end said goodbye.
    ClosedLocally,
    /// The peer was silent for the timeout.
    TimedOut,
    /// A new client has joined from the same address.
    Replaced,
    /// The two ends cannot play together, for this reason.
    Refused(String),
}

impl fmt::Display for DisconnectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClosedByPeer => f.write_str("the peer said goodbye"),
            Self::ClosedLocally => f.write_str("this end said goodbye"),
            Self::TimedOut => f.write_str("the peer timed out"),
            Self::Replaced => f.write_str("a new client has the peer's address"),
            Self::Refused(reason) => write!(f, "refused: {}", reason.replace(char::is_control, "\u{fffd}")),
        }
    }
}
