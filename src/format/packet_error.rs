use crate::state::{PayloadError, Profile};

/// Why a binary packet was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PacketError {
    /// It ends too early.
    #[error("the packet is truncated")]
    Truncated,
    /// It breaks the format in this way.
    #[error("the packet is malformed: {0}")]
    Malformed(&'static str),
    /// Its check is wrong, as when a bit was flipped on the way.
    #[error("the packet is damaged: its check is wrong")]
    Damaged,
    /// The peer speaks this other version of the format.
    #[error("the peer uses version {0} of the binary format, but this end reads only versions 1 and 2")]
    Version(u8),
    /// The peer quantises with another profile.
    #[error("the peer uses the profile {theirs}, but this end uses {ours}")]
    Profile {
        /// The peer's profile.
        theirs: Box<Profile>,
        /// This end's profile.
        ours: Box<Profile>,
    },
    /// It builds on a state that this end does not have.
    #[error("the packet builds on a state of entity number {0} that this end does not have")]
    MissingBaseline(u32),
    /// It refers to data or a description whose fragments this end does not have.
    #[error("the packet refers to a payload whose fragments this end does not have")]
    MissingPayload,
    /// It goes past a limit.
    #[error("the packet is over the limit of {limit} {what}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// It carries application data that is not valid.
    #[error(transparent)]
    Payload(#[from] PayloadError),
}

impl PacketError {
    /// Whether the packet builds on something that this end does not have.
    pub(crate) fn lacks_basis(&self) -> bool {
        matches!(self, Self::MissingBaseline(_) | Self::MissingPayload)
    }
}
